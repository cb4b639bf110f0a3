// Time slices, MIG, shares and DRA claims, through the real kube-scheduler.

#include "base/clock.h"
#include "base/text.h"
#include "placement/model/slices.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr std::string_view kSmall = "nvidia.com/mig-1g.5gb";
constexpr std::string_view kLarge = "nvidia.com/mig-7g.40gb";

class Sharing : public RealCluster {
 protected:
  Sharing() { shares_cards_ = true; }

  static Manifest part(const std::string& name, std::string_view resource, int count) {
    return Manifest::pod(name, 0).request(resource, std::to_string(count));
  }

  static Manifest one_shared_card(int mib) {
    return Manifest::node("n1", 1)
        .offer(kGpuPercent, 100)
        .offer(kGpuMemoryGib, mib / 1024)
        .key("topology",
             fmt::format(
                 R"({{"mode":"allocate","gpus":[{{"index":0,"memoryMiB":{}}}],"links":[["X"]]}})",
                 mib));
  }

  static Manifest cut_a100() {
    return Manifest::node("n1", 0)
        .label("nvidia.com/gpu.product", "A100-SXM4-40GB")
        .label("nvidia.com/mig.strategy", "mixed")
        .offer(kSmall, 7);
  }

  std::string metadata_of(const std::string& path, std::string_view field, std::string_view key) {
    const JsonDocument object = get(path);
    return object.root()["metadata"][field][key].string();
  }
};

TEST_F(Sharing, TwoTimeSlicesGoOnDistinctCards) {
  create(Manifest::node("n1", 0)
             .offer("nvidia.com/gpu.shared", 8)
             .label("nvidia.com/gpu.replicas", "4"));
  for (int i = 0; i < 6; ++i) create(part(fmt::format("one-{}", i), "nvidia.com/gpu.shared", 1));
  start();
  EXPECT_EQ(placed("one-3") + placed("one-4") + placed("one-5"), "n1:0n1:1n1:1");
  create(part("two", "nvidia.com/gpu.shared", 2));
  EXPECT_TRUE(mentions(waits("two", "NoRoom"), "no GPU with enough free capacity"));
  finish("one-0");
  EXPECT_EQ(placed("two"), "n1:0,1");
}

TEST_F(Sharing, ABurstDoesNotOverfillACard) {
  create(one_shared_card(46'068));
  start();
  for (int i = 0; i < 24; ++i) create(part(fmt::format("p{:02}", i), kGpuMemoryGib, 2));
  waits("p22", "NoRoom");
  waits("p23", "NoRoom");
  nodes_of("p", 22);
}

TEST_F(Sharing, InitContainersAreChargedThePeak) {
  create(one_shared_card(16'384));
  const std::string limits =
      R"("image":"i","resources":{"limits":{"weft.scheduler/gpu-memory-gib":"10"}})";
  create(
      part("p", kGpuMemoryGib, 10)
          .merge(fmt::format(
              R"({{"spec":{{"initContainers":[{{"name":"a",{0}}},{{"name":"b",{0}}},{{"name":"c",{0}}}]}}}})",
              limits)));
  create(part("rest", kGpuMemoryGib, 6));
  create(part("too-much", kGpuPercent, 101));
  create(part("mixed", kGpuPercent, 1)
             .merge(fmt::format(R"({{"spec":{{"initContainers":[{{"name":"a",{}}}]}}}})", limits)));
  start();
  EXPECT_EQ(placed("p") + placed("rest"), "n1:0n1:0");
  EXPECT_TRUE(mentions(waits("too-much", "Invalid"), "gpu-percent: a share must fit on one GPU"));
  EXPECT_TRUE(mentions(waits("mixed", "Invalid"), "must request both"));
  create(part("one-more", kGpuMemoryGib, 1));
  waits("one-more", "NoRoom");
}

TEST_F(Sharing, TwoInstancesOfOneCardLeaveFive) {
  create(cut_a100());
  create(part("two", kSmall, 2));
  start();
  EXPECT_EQ(placed("two"), "n1:0");
  EXPECT_EQ(metadata_of(pod_path("two"), "annotations", "weft.scheduler/slices"),
            "nvidia.com/mig-1g.5gb=0,0");
  for (int i = 0; i < 6; ++i) create(part(fmt::format("one-{}", i), kSmall, 1));
  waits("one-5", "NoRoom");
  nodes_of("one", 5);
}

TEST_F(Sharing, ACardIsRecutOnlyWhenIdleAndAllowed) {
  // Long enough for several reviews, each of which would have cut it.
  const auto layout_after_a_while = [&] {
    sleep_for(4s);
    return metadata_of("/api/v1/nodes/n1", "labels", "nvidia.com/mig.config");
  };
  create(cut_a100());
  create(part("large", kLarge, 1));
  start();
  waits("large", "NeverFits");
  EXPECT_EQ(layout_after_a_while(), "");
  create(part("small", kSmall, 1));
  placed("small");
  create(Manifest::settings("mig", "recut: [{nodeSelector: {}}]"));
  EXPECT_EQ(layout_after_a_while(), "");
  finish("small");
  await([&](auto&) {
    return metadata_of("/api/v1/nodes/n1", "labels", "nvidia.com/mig.config") == "all-7g.40gb";
  });

  // As the MIG manager and the device plugin would.
  const std::string sizes = fmt::format(R"({{"{}":"0","{}":"1"}})", kSmall, kLarge);
  patch("/api/v1/nodes/n1/status",
        fmt::format(R"({{"status":{{"capacity":{0},"allocatable":{0}}}}})", sizes));
  EXPECT_EQ(placed("large"), "n1:0");
}

TEST_F(Sharing, GpusHeldThroughClaimsAreTakenAndCharged) {
  if (mentions(plane().version(), "1.33.")) GTEST_SKIP() << "resource.k8s.io/v1 came with 1.34";
  const std::string api = R"("apiVersion":"resource.k8s.io/v1")";
  create_for_this_test(Manifest(
      '{' + api + R"(,"kind":"DeviceClass","metadata":{"name":"gpu.nvidia.com"},"spec":{}})"));
  create_for_this_test(Manifest(
      '{' + api +
      R"(,"kind":"ResourceSlice","metadata":{"name":"n1"},"spec":{"driver":"gpu.nvidia.com",
      "nodeName":"n1","pool":{"name":"n1","generation":1,"resourceSliceCount":1},
      "devices":[{"name":"gpu-0"},{"name":"gpu-1"},{"name":"gpu-2"},{"name":"gpu-3"}]}})"));
  const auto claiming = [&](const std::string& name) {
    create_for_this_test(Manifest(
        fmt::format(R"({{{},"kind":"ResourceClaim","metadata":{{"name":"{}","namespace":"default"}},
        "spec":{{"devices":{{"requests":[{{"name":"r","exactly":{{"deviceClassName":"gpu.nvidia.com","count":2}}}}]}}}}}})",
                    api, name)));
    return Manifest::pod(name, 0).merge(fmt::format(
        R"({{"spec":{{"resourceClaims":[{{"name":"c","resourceClaimName":"{}"}}]}}}})", name));
  };
  create(Manifest::node("n1", 4));
  create(Manifest::settings("quotas", "queues: [{name: q, limit: {gpu: 3}}]"));
  create(claiming("first").key("queue", "q"));
  start();
  EXPECT_EQ(placed("first"), "n1:0,1");
  create(claiming("second").key("queue", "q"));
  EXPECT_TRUE(mentions(waits("second", "OverQuota"), "has a limit of 3 GPUs, and uses 2 GPUs"));
  create(Manifest::pod("plain", 2));
  EXPECT_EQ(placed("plain"), "n1:2,3");
  create(Manifest::pod("late", 1));
  waits("late", "NoRoom");
}

}  // namespace
}  // namespace weft
