// What `weft plan` says about moving pods.
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Plans a pod of 8 GPUs, for which a movable pod of that owner must leave n2 for n1.
v1::Workload plan_beside(const std::string& api_version, const std::string& kind) {
  const Manifest movable = Manifest::pod("web", 1)
                               .key("movable", "true")
                               .merge(fmt::format(
                                   R"({{"metadata": {{"ownerReferences": [
        {{"controller": true, "apiVersion": "{}", "kind": "{}", "name": "web", "uid": "u"}}]}}}})",
                                   api_version, kind));
  const OfflineService queries = {Manifest::node("n1", 8), Manifest::node("n2", 8),
                                  running(Manifest::pod("fixed", 7), "n1", "0,1,2,3,4,5,6"),
                                  running(movable, "n2", "0")};
  return queries.plan(Manifest::pod("big", 8).json()).workloads(0);
}

TEST(Moves, AreShownInAPlan) {
  const v1::Workload plan = plan_beside("apps/v1", "ReplicaSet");
  ASSERT_EQ(plan.blockers_size(), 1);
  const v1::Blocker& moved = plan.blockers(0);
  EXPECT_EQ(moved.pod().name() + ' ' + moved.node() + ' ' + moved.moves_to(), "web n2 n1");
  EXPECT_FALSE(mentions(plan.outlook(), "marked as movable"));
}

TEST(Moves, AreExplainedIfTheyCannotBeMade) {
  const v1::Workload plan = plan_beside("example.com/v1", "Job");
  EXPECT_EQ(plan.reason(), "NoRoom");
  EXPECT_TRUE(mentions(plan.outlook(), "is marked as movable, but weft moves only a lone"));
}

}  // namespace
}  // namespace weft
