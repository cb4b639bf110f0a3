// Jobs of operators that cannot run here. Each test installs bare definitions, and creates and
// deletes pods as the operator's source does.
#include <atomic>

#include "base/json_writer.h"
#include "tests/e2e/jobs_fixture.h"

namespace weft {
namespace {

class Operators : public JobsFixture {
 protected:
  void SetUp() override { start(); }

  void create_pod(const std::string& name, int gpus, const Labels& keys) {
    Manifest pod = Manifest::pod(name, gpus);
    for (const auto& [key, value] : keys) pod.label(key, value);
    create(pod);
  }
  void create_ray_pod(const std::string& name, int gpus, const std::string& group) {
    create_pod(name, gpus, {{"ray.io/cluster", "ray"}, {"ray.io/group", group}});
  }
  void create_ray(const std::string& groups, bool scales = false) {
    install("ray.io", "v1", "RayCluster");
    create(object(
        "ray.io/v1", "RayCluster", "ray",
        fmt::format("enableInTreeAutoscaling: {}, headGroupSpec: {{template: {{spec: "
                    "{{POD(0)}}}}}}, workerGroupSpecs: [{}]",
                    scales, replaced(groups, "WEFT", "template: {spec: {schedulerName: weft}}"))));
    create_ray_pod("ray-head", 0, "headgroup");
  }
  void install_volcano() {
    install("scheduling.volcano.sh", "v1beta1", "PodGroup");
    install("batch.volcano.sh", "v1alpha1", "Job");
  }
};

TEST_F(Operators, ALeaderWorkerSetThatIsScaledDownFreesItsGpusAtOnce) {
  create_nodes({"r", "r"});
  install("leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet");
  const Manifest set =
      object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve",
             "replicas: 2, leaderWorkerTemplate: {size: 2, workerTemplate: {spec: {POD(4)}}}");
  create(set);
  for (const std::string index : {"0-0", "0-1", "1-0", "1-1"}) {
    create_pod("serve-" + index, 4,
               {{"leaderworkerset.sigs.k8s.io/name", "serve"},
                {"leaderworkerset.sigs.k8s.io/group-index", index.substr(0, 1)},
                {"leaderworkerset.sigs.k8s.io/worker-index", index.substr(2)}});
  }
  nodes_of("serve-", 4);
  for (const int groups : {1, 0}) {
    const std::string next = fmt::format("next-{}", groups);
    create(Manifest::pod(next, 8));
    waits(next, "NoRoom");
    patch(set.path(), fmt::format(R"({{"spec":{{"replicas":{}}}}})", groups));
    for (const int index : {0, 1}) remove(pod_path(fmt::format("serve-{}-{}", groups, index)));
    placed(next);
  }
}

TEST_F(Operators, SmallRayWorkersDoNotStandInForALargeOne) {
  create_nodes({"r"}, 4);
  create_ray(
      "{groupName: small, replicas: 3, minReplicas: 1, WEFT}, {groupName: large, replicas: 1, "
      "minReplicas: 1, WEFT}",
      /*scales=*/true);
  for (const char* name : {"ray-s1", "ray-s2", "ray-s3"}) create_ray_pod(name, 1, "small");
  await([&](auto&) { return mentions(waits("ray-s3", "GangIncomplete"), "needs role large"); });
  create_ray_pod("ray-large", 8, "large");
  waits("ray-s3", "NeverFits");
  EXPECT_EQ(count_bound("ray-"), 0);
  create(Manifest::node("big", 8));
  nodes_of("ray-", 5);
}

TEST_F(Operators, AFixedSizeRayClusterIsAGangWithoutItsSuspendedGroup) {
  create_nodes({"r"});
  create_ray(
      "{groupName: busy, replicas: 2, minReplicas: 0, WEFT}, {groupName: idle, replicas: 4, "
      "suspend: true, WEFT}");
  create_ray_pod("ray-a", 1, "busy");
  create_pod("cleanup", 0,
             {{"ray.io/cluster", "ray"},
              {"ray.io/group", "headgroup"},
              {"ray.io/node-type", "redis-cleanup"}});
  placed("cleanup");
  await([&](auto&) { return mentions(waits("ray-a", "GangIncomplete"), "needs 3 members"); });
  create_ray_pod("ray-b", 1, "busy");
  nodes_of("ray-", 3);
}

TEST_F(Operators, AVolcanoJobIsAdmittedAndItsMasterFollowsItsWorkers) {
  create_nodes({"r"});
  install_volcano();
  const auto create_job = [&](const std::string& name, const std::string& scheduler) {
    const Manifest job = object("batch.volcano.sh/v1alpha1", "Job", name,
                                "minAvailable: 3, schedulerName: " + scheduler +
                                    ", tasks: [{name: master, replicas: 1, dependsOn: {name: "
                                    "[worker]}}, {name: worker, replicas: 2}]");
    create(job);
    const JsonValue owner = {{"apiVersion", "batch.volcano.sh/v1alpha1"},
                             {"kind", "Job"},
                             {"name", name},
                             {"uid", field(job, "metadata.uid")},
                             {"controller", true}};
    Manifest group = object("scheduling.volcano.sh/v1beta1", "PodGroup", name,
                            "minMember: 3, minTaskMember: {master: 1, worker: 2}");
    create(group.merge(to_text({{"metadata", {{"ownerReferences", JsonValue::array({owner})}}}})));
    return group;
  };
  const Manifest theirs = create_job("other", "volcano");
  await_field(create_job("mpi", "weft"), "status.phase", "Inqueue");
  EXPECT_EQ(field(theirs, "status.phase"), "");

  const auto create_task = [&](const std::string& name, const std::string& task) {
    create_pod(name, 2,
               {{"volcano.sh/job-name", "mpi"},
                {"volcano.sh/task-spec", task},
                {"scheduling.k8s.io/group-name", "mpi"}});
  };
  create_task("mpi-worker-0", "worker");
  waits("mpi-worker-0", "GangIncomplete");
  create_task("mpi-worker-1", "worker");
  nodes_of("mpi-", 2);
  create_task("mpi-master-0", "master");
  nodes_of("mpi-", 3);
}

TEST_F(Operators, APodGroupsPriorityClassCounts) {
  create_nodes({"r"});
  create_high_priority_class();
  install_volcano();
  create(Manifest::pod("low", 8));
  placed("low");
  create(object("scheduling.volcano.sh/v1beta1", "PodGroup", "pair",
                "minMember: 2, priorityClassName: high"));
  for (const char* name : {"pair-0", "pair-1"}) {
    create_pod(name, 4, {{"scheduling.k8s.io/group-name", "pair"}});
  }
  EXPECT_TRUE(mentions(event_on("low", "Preempted"), "has priority 9"));
  nodes_of("pair-", 2);
}

TEST_F(Operators, EachOfKueuesPodSetsGetsARack) {
  create_nodes({"r1", "r2", "r1", "r2"});
  for (const std::string name : {"a-0", "a-1", "b-0", "b-1"}) {
    create(Manifest::pod("job-" + name, 8)
               .label("kueue.x-k8s.io/pod-group-name", "job")
               .label("kueue.x-k8s.io/podset", name.substr(0, 1))
               .annotate("kueue.x-k8s.io/pod-group-total-count", "4")
               .annotate("kueue.x-k8s.io/podset-required-topology", kRackLabel));
  }
  EXPECT_EQ(nodes_of("job-", 4), "n1 n3 n2 n4");
}

TEST_F(Operators, ALeaderGetsTheOnlyNodeThatSuitsIt) {
  for (const std::string name : {"n1", "n2", "n3"}) {
    create(Manifest::node(name, 8).offer("cpu", 32));
  }
  for (const char* name : {"g-1", "g-2"}) {
    create(Manifest::pod(name, 8).request("cpu", "30").in_gang("g", 3));
  }
  create(Manifest::pod("g-0", 0).request("cpu", "8").select(kHostnameLabel, "n1").in_gang("g", 3));
  EXPECT_EQ(nodes_of("g-", 3), "n1 n2 n3");
}

TEST_F(Operators, AnInvalidRoleTreeNamesTheFieldAndHoldsNothing) {
  create_nodes({"r"});
  install("scheduling.run.ai", "v2alpha2", "PodGroup");
  const Manifest group = object("scheduling.run.ai/v2alpha2", "PodGroup", "llm",
                                "subGroups: [{name: a, parent: b}, {name: b, parent: a}]");
  create(group);
  create_pod("member", 8, {{"pod-group-name", "llm"}, {"kai.scheduler/subgroup-name", "a"}});
  EXPECT_TRUE(
      mentions(waits("member", "Invalid"), "spec.subGroups[0].parent: the roles form a cycle"));
  EXPECT_EQ(metric("weft_free_gpus"), 8);
  patch(group.path(), R"({"spec":{"subGroups":[{"name":"a","minMember":1}]}})");
  placed("member");
}

TEST_F(Operators, AKubeflowJobIsSuspendedWhileItIsEvictedEvenAcrossACrash) {
  create_nodes({"r"});
  create_high_priority_class();
  install("kubeflow.org", "v1", "TFJob");
  const Manifest job =
      object("kubeflow.org/v1", "TFJob", "tf", "tfReplicaSpecs: {Worker: {replicas: 2}}");
  create(job);
  for (const char* name : {"tf-0", "tf-1"}) {
    create(Manifest::pod(name, 4)
               .label("training.kubeflow.org/job-name", "tf")
               .label("training.kubeflow.org/operator-name", "tfjob-controller")
               .label("training.kubeflow.org/replica-type", "worker")
               .annotate(sim::kStopSeconds, "1000"));
    if (name == std::string("tf-0")) waits(name, "GangIncomplete");
  }
  nodes_of("tf-", 2);
  create(urgent("urgent", 8));
  for (const char* name : {"tf", "tf-0", "tf-1"}) event_on(name, "Preempted");
  EXPECT_EQ(field(job, "spec.runPolicy.suspend"), "true");

  plane().kill("weft");
  for (const char* name : {"tf-0", "tf-1"}) remove(pod_path(name));
  std::atomic<int> refusals = 1;
  proxy().set_fault([&](const kube::Call& call) {
    const bool is_refused = call.method == "PATCH" && call.path.ends_with("/tf") && refusals-- > 0;
    return is_refused ? std::optional(403) : std::nullopt;
  });
  start_weft();
  await_field(job, "spec.runPolicy.suspend", "false");
  proxy().set_fault([](auto&) { return std::nullopt; });
  EXPECT_FALSE(mentions(field(job, "metadata.labels"), "suspended"));
}

}  // namespace
}  // namespace weft
