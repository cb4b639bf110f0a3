#include "base/files.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

std::string deployment(const std::string& replicas, const std::string& more = "") {
  return fmt::format(R"(apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: {}
  template:
    spec:
      schedulerName: weft
      containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: 2, cpu: 0.5}}}}}}]
      {}
)",
                     replicas, more);
}

TEST(Plan, EstimatesAStartAndNamesABadHint) {
  const OfflineService queries = {
      Manifest::node("n1", 8),
      running(Manifest::pod("r", 8).key("expected-runtime", "3h"), "n1", "0,1,2,3,4,5,6,7")};
  const v1::Workload waiting = queries.plan(Manifest::pod("next", 8).json()).workloads(0);
  EXPECT_FALSE(waiting.has_expected_start());
  EXPECT_TRUE(mentions(waiting.outlook(), "the estimate is 2026-03-10T14:00:02Z"));
  EXPECT_EQ(waiting.predicted_runtime_seconds(), 3600);
  EXPECT_TRUE(mentions(waiting.prediction_source(), "no job has ended yet"));

  const OfflineService behind_another_scheduler = {
      Manifest::node("n1", 8),
      Manifest::pod("r", 8).merge(R"({"spec": {"schedulerName": "other", "nodeName": "n1"}})")};
  EXPECT_FALSE(behind_another_scheduler.plan(Manifest::pod("next", 8).json())
                   .workloads(0)
                   .has_estimated_start());

  const std::map<std::string, std::string> refusals = {
      {"expected-runtime", "weft.scheduler/expected-runtime: \"soon\" is not a duration"},
      {"topology-wait", "weft.scheduler/topology-wait: \"soon\" is not a duration"},
      {"movable", "weft.scheduler/movable: \"soon\" is not understood"},
      {"moveable", "did you mean weft.scheduler/movable?"}};
  for (const auto& [key, message] : refusals) {
    const v1::PlanResponse plan = queries.plan(Manifest::pod("p", 1).key(key, "soon").json());
    EXPECT_TRUE(mentions(plan.workloads(0).message(), message));
  }
}

TEST(Plan, EstimatesNoStartOnNodesWhoseWiringCannotServe) {
  const OfflineService queries = {Manifest::node("unlinked", 4),
                                  running(Manifest::pod("r", 4), "unlinked", "0,1,2,3")};
  const auto has_estimate = [&](const Manifest& pod) {
    return queries.plan(pod.json()).workloads(0).has_estimated_start();
  };
  EXPECT_TRUE(has_estimate(Manifest::pod("any", 2)));
  EXPECT_FALSE(has_estimate(Manifest::pod("linked", 2).key("require-locality", "nvlink")));
}

TEST(Plan, MakesThePodsOfEveryExample) {
  OfflineService queries = {};
  for (int i = 0; i < 8; ++i) {
    queries.add(
        Manifest::node(fmt::format("n{}", i), 8).label("network.topology.nvidia.com/leaf", "r1"));
  }
  const std::map<std::string, std::string> sizes = {{"indexed-job", "2"},
                                                    {"jobset", "4"},
                                                    {"leaderworkerset", "2 2"},
                                                    {"mpijob", "3"},
                                                    {"podgroup", "2"},
                                                    {"pods", "2"},
                                                    {"pytorchjob", "3"},
                                                    {"raycluster", "4"},
                                                    {"statefulset", "2"},
                                                    {"inference-deployment", "1 1"},
                                                    {"disaggregated-inference", "7"}};
  for (const auto& [example, expected] : sizes) {
    const v1::PlanResponse plan =
        queries.plan(read_file(source_directory() / "deploy/examples" / (example + ".yaml")));
    std::string found;
    for (const v1::Workload& each : plan.workloads()) {
      found += fmt::format(" {}", each.members_size());
    }
    EXPECT_EQ(found.substr(1), expected) << example;
    EXPECT_TRUE(plan.starts()) << plan.DebugString();
    EXPECT_FALSE(mentions(plan.DebugString(), "does not know the field"));
  }
}

TEST(Plan, NamesTheVictimsOfEachWorkload) {
  const OfflineService queries = {
      Manifest::node("n1", 6), running(Manifest::pod("a", 2), "n1", "0,1"),
      running(Manifest::pod("b", 2), "n1", "2,3"),
      Manifest(
          R"({"apiVersion":"scheduling.k8s.io/v1","kind":"PriorityClass","metadata":{"name":"high"},"value":9})")};
  EXPECT_TRUE(queries.plan(deployment("1")).starts());
  EXPECT_FALSE(queries.plan(deployment("2")).starts());
  EXPECT_FALSE(queries.plan(deployment("4", "priorityClassName: high")).starts());

  const v1::PlanResponse plan = queries.plan(deployment("3", "priorityClassName: high"));
  EXPECT_TRUE(plan.starts());
  std::multiset<std::string> victims;
  for (const v1::Workload& workload : plan.workloads()) {
    EXPECT_EQ(workload.members(0).node(), "n1");
    for (const v1::Blocker& each : workload.blockers()) {
      if (each.evicted()) victims.insert(each.pod().name());
    }
  }
  EXPECT_EQ(victims, std::multiset<std::string>({"a", "b"}));
}

TEST(Plan, ACopyOfWhatRunsDoesNotJoinItsGang) {
  const Manifest member = Manifest::pod("g-0", 1).in_gang("g", 2);
  const OfflineService queries = {Manifest::node("n1", 3), running(member, "n1", "0"),
                                  running(Manifest::pod("g-1", 1).in_gang("g", 2), "n1", "1")};
  EXPECT_EQ(queries.plan(member.json()).workloads(0).reason(), "GangIncomplete");
}

TEST(Plan, RefusesBadManifestsByTheirLine) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  const std::map<std::string, std::string> cases = {
      {"", "the manifests would create no pods"},
      {"kind: [", "line 1: not valid YAML"},
      {"just words", "expected keys with values"},
      {"# title\nkind: Pod", "line 2: it needs a kind and an apiVersion"},
      {"{apiVersion: v1, kind: Pod, metadata: {name: p}}", "no spec.containers"},
      {"{apiVersion: v1, kind: Service, metadata: {name: p}}", R"(kind "Service" are ignored)"},
      {deployment("1", "priorityClassName: hihg"), R"(priorityClassName: "hihg" does not exist)"},
      {replaced(deployment("1"), "limits", "limit"), R"("limit" is not limits)"},
      {replaced(deployment("1"), "gpu: 2", "gpu: -1"), "it is negative"},
      {replaced(deployment("1"), "gpu: 2", "gpu: 1.5"), "not a whole number"},
      {replaced(deployment("1"), "gpu: 2", "gpu: null"), "it has no amount"},
      {deployment("two"), "replicas"},
      {replaced(deployment("1"), "resources", "resource"),
       "line 1: spec.template.spec.containers[0].resource: unknown field"},
      {deployment("1", "nodeselector: {a: b}"), R"(did you mean "nodeSelector"?)"},
      {"{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}}", "needs spec.jobTemplate.spec"},
      {deployment("16000") + "---\n" + deployment("16000"), "the limit is 20000 pods"},
      {replaced(deployment("1"), "name: web", "name: web, namespace: other"),
       R"(in namespace "other")"},
      {"a: &a [*a]", "an alias contains itself"},
      {bomb, "with any aliases written out"}};
  const OfflineService queries = {Manifest::node("n1", 8)};
  for (const auto& [text, complaint] : cases) {
    EXPECT_TRUE(mentions(refusal_of([&, &text = text] { queries.plan(text); }), complaint));
  }
  EXPECT_TRUE(queries.plan("\xEF\xBB\xBF" + replaced(deployment("1"), "\n", "\r\n")).starts());
}

TEST(Plan, RunsOneJobOfACronJobWithItsTemplatesKeys) {
  const std::string cron_job = R"(apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    metadata: {annotations: {weft.scheduler/gang-size: "3"}}
    spec:
      parallelism: 3
      template:
        spec:
          schedulerName: weft
          containers: [{name: c, resources: {limits: {nvidia.com/gpu: 2}}}]
)";
  const v1::PlanResponse plan = OfflineService({Manifest::node("n1", 6)}).plan(cron_job);
  EXPECT_TRUE(plan.starts());
  ASSERT_EQ(plan.workloads_size(), 1);
  EXPECT_EQ(plan.workloads(0).minimum(), 3);
  EXPECT_FALSE(OfflineService({Manifest::node("n1", 4)}).plan(cron_job).starts());
}

}  // namespace
}  // namespace weft
