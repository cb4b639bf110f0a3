// Pods whose volumes are provisioned between `filter` and `bind`. The tests play kube-scheduler.
#include <gtest/gtest.h>

#include "tests/support/builders.h"
#include "tests/support/world.h"

namespace weft {
namespace {

struct VolumesAtFirstUse : testing::Test, World {
  VolumesAtFirstUse() {
    kube_scheduler_runs = false;
    for (const char* name : {"n1", "n2"}) add(MakeNode(name, 8));
    MakePod pod("a", 8);
    pod.membership.binds_volumes = true;
    add(pod);
    run();
  }
  std::string filter() {
    const FilterCall call{.uid = "a", .offered = {"n1", "n2"}};
    return scheduler().filter(call, now()).value_or(Verdict()).node;
  }
};

TEST_F(VolumesAtFirstUse, ASlowProvisionerNeverCostsTheHold) {
  for (int attempt = 0; attempt < 6; ++attempt) {
    ASSERT_EQ(filter(), "n1");
    pass(10min);
  }
  EXPECT_EQ(scheduler().stats().free_gpus, 8);
}

TEST_F(VolumesAtFirstUse, AFailingProvisionerLeadsToAnotherNode) {
  ASSERT_EQ(filter(), "n1");
  std::string node;
  for (int attempt = 0; attempt < 20 && node != "n2"; ++attempt) {
    run(5s);
    node = filter();
  }
  EXPECT_EQ(node, "n2");
}

}  // namespace
}  // namespace weft
