// What an eviction does to a Job, under the real Job controller.
#include <atomic>

#include "codec/k8s/keys.h"
#include "tests/e2e/jobs_fixture.h"

namespace weft {
namespace {

class EvictedJobs : public JobsFixture {
 protected:
  void SetUp() override { create_high_priority_class(); }

  void start_with_controllers() {
    start();
    plane().start_controller_manager();
  }
  static Manifest job(int pods, int gpus, const std::string& annotations,
                      const std::string& more = "") {
    return object("batch/v1", "Job", "train",
                  fmt::format("completionMode: Indexed, completions: {0}, parallelism: {0}, {1} "
                              "template: {{metadata: {{annotations: {{{2}}}}}, spec: "
                              "{{restartPolicy: Never, POD({3})}}}}",
                              pods, more, annotations, gpus));
  }
  bool is_tracked(const std::string& pod) {
    return mentions(field(Manifest::pod(pod, 0), "metadata.finalizers"), keys::kJobTracking);
  }

  static constexpr const char* kGang = "weft.scheduler/gang: train";
};

TEST_F(EvictedJobs, AJobOfEightWaitsAndRunsAgain) {
  start_with_controllers();
  create_nodes({"r1"});
  const Manifest train = job(8, 1, kGang);
  create(train);
  nodes_of("train-", 8);
  create(urgent("urgent", 8));
  placed("urgent");
  EXPECT_TRUE(mentions(event_on("train", "Preempted"), "with the rest of its gang"));
  all_wait("train-", 8, "NoRoom");
  finish("urgent");
  nodes_of("train-", 8);
  EXPECT_EQ(field(train, "status.failed"), "");
  EXPECT_EQ(field(train, "spec.backoffLimit"), "6");
}

TEST_F(EvictedJobs, ALimitForEachIndexIsNotSpentButOwnFailuresCount) {
  start_with_controllers();
  create_nodes({"r1"});
  const Manifest train = job(1, 8, "", "backoffLimitPerIndex: 0,");
  create(train);
  nodes_of("train-", 1);
  create(urgent("urgent", 8));
  placed("urgent");
  all_wait("train-", 1, "NoRoom");
  finish("urgent");
  nodes_of("train-", 1);
  remove(pod_path(first_pod("train-")));
  await_field(train, "status.failedIndexes", "0");
}

TEST_F(EvictedJobs, WithoutJobEditsAnEvictionCostsARetry) {
  start_weft({"--no-job-edits"});
  plane().start_scheduler({});
  plane().wait_for_weft();
  plane().start_controller_manager();
  create_nodes({"r1"});
  const Manifest train = job(1, 8, "");
  create(train);
  nodes_of("train-", 1);
  create(urgent("urgent", 8));
  placed("urgent");
  await_field(train, "status.failed", "1");
}

TEST_F(EvictedJobs, APodThatIsNotEvictedAfterAllStillCompletesItsJob) {
  std::atomic<bool> is_untracked = false;
  proxy().set_fault([&](const kube::Call& call) -> std::optional<int> {
    if (!call.path.ends_with("/eviction")) return std::nullopt;
    is_untracked = true;
    return 503;
  });
  start_with_controllers();
  create_nodes({"r1"});
  const Manifest train = job(1, 8, "");
  create(train);
  nodes_of("train-", 1);
  const std::string pod = first_pod("train-");
  placed(pod);
  create(urgent("urgent", 8));
  await([&](auto&) { return is_untracked.load(); });
  plane().kill("weft");
  proxy().set_fault([](auto&) { return std::nullopt; });
  ASSERT_FALSE(is_tracked(pod));

  remove(pod_path("urgent"));
  finish(pod);
  start_weft();
  await_field(train, "status.succeeded", "1");
}

TEST_F(EvictedJobs, ADisruptionBudgetHolds) {
  start_with_controllers();
  create_nodes({"r1"});
  create_for_this_test(object("policy/v1", "PodDisruptionBudget", "all",
                              "minAvailable: 1, selector: {matchLabels: {job-name: train}}"));
  create(job(1, 8, "weft.scheduler/max-runtime: 2s"));
  const std::string pod = first_pod("train-");
  event_on(pod, "EvictionRefused");
  EXPECT_TRUE(is_tracked(pod));
  EXPECT_EQ(status(pod).phase, "Running");
}

TEST_F(EvictedJobs, AnIndexThatPassesItsRuntimeLimitIsGivenUpAndTheOthersRun) {
  start_with_controllers();
  create_nodes({"r1"});
  Manifest train = job(2, 8, "weft.scheduler/max-runtime: 3s", "backoffLimitPerIndex: 1,");
  create(train.merge(R"({"spec":{"parallelism":1}})"));
  event_on("train", "RuntimeExceeded");
  const std::string other = first_pod("train-1");
  placed(other);
  finish(other);
  await_field(train, "status.failedIndexes", "0");
  await_field(train, "status.completedIndexes", "1");
  EXPECT_EQ(metric(R"(weft_api_writes_total{kind="binding",result="done"})"), 2);
}

TEST_F(EvictedJobs, AGangThatLostANodeRestartsInTheOtherRack) {
  create(Manifest::settings("settings", "restartHold: 2s"));
  start_with_controllers();
  create_nodes({"r1", "r1", "r2", "r2"});
  create(job(2, 8, "weft.scheduler/require-topology: rack"));
  EXPECT_EQ(nodes_of("train-", 2), "n1 n2");
  patch("/api/v1/nodes/n1", R"({"spec":{"unschedulable":true}})");
  remove(pod_path(first_pod("train-0")));
  EXPECT_TRUE(mentions(event_on("train", "GangRestarted"), "found no place beside the others"));
  await([&](auto&) { return nodes_of("train-", 2) == "n3 n4"; });
}

TEST_F(EvictedJobs, AResumedJobStartsTheIndexesThatAreLeft) {
  start_with_controllers();
  create_nodes({"r1"});
  const Manifest train = job(4, 2, kGang);
  create(train);
  nodes_of("train-", 4);
  const std::vector<std::string> done = {first_pod("train-0"), first_pod("train-1")};
  for (const std::string& pod : done) {
    placed(pod);
    finish(pod);
  }
  await_field(train, "status.succeeded", "2");
  patch(train.path(), R"({"spec":{"suspend":true}})");
  for (const std::string& pod : done) remove(pod_path(pod));
  await([](const sim::PodStatuses& pods) { return pods.empty(); });

  // With room for one, neither starts.
  create(Manifest::pod("filler", 6));
  placed("filler");
  patch(train.path(), R"({"spec":{"suspend":false}})");
  all_wait("train-", 2, "NoRoom");
  finish("filler");
  nodes_of("train-", 2);
}

}  // namespace
}  // namespace weft
