#include "tests/faults/digest.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

std::string digest_of(const Effect& effect, Time now = Time(1h)) {
  Digest digest;
  digest.add(now, effect);
  return digest.text();
}

TEST(ADigest, CoversDecisionsAndTheirTimes) {
  const Notice event{.uid = "a", .reason = "NoRoom"};
  EXPECT_NE(digest_of(event), digest_of(event, Time(2h)));
  EXPECT_NE(digest_of(event), digest_of(Notice{.uid = "b", .reason = "NoRoom"}));
  EXPECT_NE(digest_of(event), digest_of(Notice{.uid = "a", .reason = "Reserved"}));
  EXPECT_NE(digest_of(BindAnswer{}), digest_of(BindAnswer{.error = "failed"}));
  EXPECT_NE(digest_of(PodWrite{.action = PodWrite::Nominate{"n1"}}),
            digest_of(PodWrite{.action = PodWrite::Nominate{"n2"}}));
}

TEST(ADigest, LeavesOutTextsForPeople) {
  EXPECT_EQ(digest_of(Notice{.text = "one"}), digest_of(Notice{.text = "another"}));
  EXPECT_EQ(digest_of(BindAnswer{.error = "one"}), digest_of(BindAnswer{.error = "another"}));
}

}  // namespace
}  // namespace weft
