#include "topology/mig.h"

#include <gtest/gtest.h>

#include "topology/mig_cards.h"

namespace weft {
namespace {

TEST(Mig, ProfilesAndResourcesNameEachOther) {
  for (const std::string profile :
       {"1g.10gb", "1g.10gb+me", "1g.24gb+gfx", "2g.48gb+me.all", "1g.24gb-me"}) {
    EXPECT_EQ(mig_profile_of(mig_resource(profile)), profile);
    EXPECT_EQ(mig_profile_of(mig_resource(profile) + ".shared"), profile);
  }
}

TEST(Mig, EachKnownCardHasItsOwnProfiles) {
  struct Case {
    std::string product;
    std::int64_t memory_mib = 0;
    std::string profile;
    int most = 0;  // -1 for a card that is not known.
  };
  for (const Case& each : std::initializer_list<Case>{
           {"NVIDIA-A100-SXM4-40GB", 40'960, "1g.10gb", 4},
           {"NVIDIA-A100-SXM4-80GB", 0, "1g.10gb", 7},
           {"NVIDIA A100 PCIe", 81'920, "1g.10gb", 7},
           {"nvidia-h100-mega-80gb", 0, "3g.40gb", 2},
           {"NVIDIA-H100-80GB-HBM3", 81'559, "1g.10gb+me", 1},
           {"NVIDIA-H100-80GB-HBM3", 81'559, "3g.40gb+me", 0},
           {"NVIDIA-H100-NVL", 95'830, "3g.47gb", 2},
           {"NVIDIA-H100", 97'871, "3g.48gb", 2},
           {"NVIDIA-GH200-480GB", 97'871, "3g.48gb", 2},
           {"NVIDIA-GH200-144G-HBM3e", 0, "3g.72gb", 2},
           {"NVIDIA-GB200", 189'471, "3g.93gb", 2},
           {"NVIDIA-GB200", 189'471, "3g.90gb", 0},
           {"NVIDIA-GB300", 284'208, "1g.35gb", 7},
           {"NVIDIA-B300-SXM6-AC", 275'040, "1g.67gb", 4},
           {"NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition", 97'887, "1g.24gb+gfx", 4},
           {"NVIDIA-H20-3e", 143'771, "1g.12gb", -1},
           {"NVIDIA-L4", 0, "1g.6gb", -1}}) {
    const SharedGeometry geometry = find_mig_geometry(each.product, each.memory_mib, {});
    EXPECT_EQ(geometry ? geometry->most_of(each.profile) : -1, each.most)
        << each.product << ' ' << each.profile;
  }
}

}  // namespace
}  // namespace weft
