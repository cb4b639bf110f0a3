#include "codec/stored/gang_recovery.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

GangRecovery save_and_read(const GangRecovery& recovery) {
  const JsonDocument config_map(encode_gang_recovery(recovery, "name"));
  return decode_gang_recovery(config_map.root());
}

TEST(StoredGangRecovery, KeepsTheGangsThatWereScaledUp) {
  const GangRecovery recovery{.partial_binds = {"uid"}, .grown_gangs = {{"ml/\"train\"", 2}}};
  const GangRecovery read = save_and_read(recovery);
  EXPECT_EQ(read.partial_binds, recovery.partial_binds);
  EXPECT_EQ(read.grown_gangs, recovery.grown_gangs);
}

TEST(StoredGangRecovery, KeepsTheReplacementsOfIdlePods) {
  const GangRecovery recovery{.idle_replacements = {{"uid", Time() + 1h}}};
  EXPECT_EQ(save_and_read(recovery).idle_replacements, recovery.idle_replacements);
}

TEST(StoredGangRecovery, IsCutToWhatAConfigMapHolds) {
  GangRecovery recovery;
  for (int i = 0; i < 20'000; ++i) {
    recovery.grown_gangs[std::string(90, 'g') + std::to_string(i)] = 1;
  }
  const std::size_t kept = save_and_read(recovery).grown_gangs.size();
  EXPECT_GT(kept, 9'000);
  EXPECT_LT(kept, 10'500);
}

}  // namespace
}  // namespace weft
