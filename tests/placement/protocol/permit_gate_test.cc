#include "placement/protocol/permit_gate.h"

#include <gtest/gtest.h>

namespace weft {
namespace {

using Uids = std::vector<std::string>;

TEST(PermitGate, OpensAtTheMinimumAndBindsOneMemberLast) {
  PermitGate gate;
  gate.arrive("a");
  gate.arrive("gone");
  EXPECT_FALSE(gate.leave("gone"));
  gate.arrive("b");
  EXPECT_EQ(gate.admit(3), Uids());
  gate.arrive("c");
  EXPECT_EQ(gate.admit(3), (Uids{"a", "b"}));
  EXPECT_EQ(gate.start_id(), "c");

  gate.arrive("elastic");
  gate.bound("a");
  EXPECT_EQ(gate.admit(1), Uids());
  gate.bound("b");
  EXPECT_EQ(gate.admit(1), Uids{"c"});
  EXPECT_EQ(gate.admit(0), Uids());
  gate.bound("c");
  EXPECT_EQ(gate.admit(0), Uids{"elastic"});
}

TEST(PermitGate, AFailedBindingClosesItWithTheLastMemberStillThere) {
  PermitGate gate;
  for (const std::string uid : {"a", "b", "c"}) gate.arrive(uid);
  EXPECT_EQ(gate.admit(3), (Uids{"a", "b"}));
  gate.bound("a");
  EXPECT_TRUE(gate.leave("b"));
  EXPECT_EQ(gate.admit(2), Uids());
  gate.arrive("b");
  EXPECT_EQ(gate.admit(2), Uids{"b"});
  EXPECT_EQ(gate.start_id(), "c");
}

}  // namespace
}  // namespace weft
