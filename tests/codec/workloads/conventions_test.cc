#include "base/text.h"
#include "codec/k8s/pod.h"
#include "codec/workloads/gang_keys.h"
#include "codec/workloads/workloads.h"
#include "demo/manifest.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct Case {
  std::string keys;  // "key=value", separated by spaces. "owner=Kind" is the pod's controller.
  std::string collection;  // Where the object called "x" is.
  std::string object;
  std::string expected;
};

std::string summary(const PodSpec& pod) {
  const Membership& gang = pod.membership;
  if (!pod.invalid.empty() || !gang.awaits.empty()) return pod.invalid + gang.awaits;
  if (gang.gang.empty()) return "alone";
  std::string text = fmt::format("{} of {}", gang.gang, gang.minimum);
  if (gang.stage > 0) text += fmt::format(" stage {}", gang.stage);
  if (gang.rank.index > 0) text += fmt::format(" rank {}", gang.rank.index);
  if (!gang.queue.name.empty()) text += " queue " + gang.queue.name;
  if (gang.layout->required) text += " in " + gang.layout->required.name;
  if (gang.layout->preferred) text += " best in " + gang.layout->preferred.name;
  if (gang.layout->segment_size > 0) {
    text +=
        fmt::format(" by {} per {}", gang.layout->segment_size, gang.layout->segment_level.name);
  }
  for (const FutureMembers& later : *gang.later) text += fmt::format(" then {}", later.count);
  return text;
}

// The pod comes first, as it may.
std::string resolve(const Case& each) {
  sim::Manifest manifest = sim::Manifest::pod("pod", 1);
  for (const std::string_view entry : split(each.keys, ' ')) {
    const std::string_view key = entry.substr(0, entry.find('='));
    const std::string_view value = entry.substr(key.size() + 1);
    if (key == "owner") {
      manifest.merge(fmt::format(
          R"({{"metadata":{{"ownerReferences":[{{"controller":true,"kind":"{}","name":"x"}}]}}}})",
          value));
    }
    key == "patch" ? manifest.merge(value) : manifest.annotate(key, value);
  }
  const JsonDocument pod(manifest.json());
  Workloads workloads;
  const Workloads::Changes first =
      workloads.upsert_pod(decode_pod(pod.root(), "weft"), decode_hints(pod.root()));
  std::string latest = summary(first.pods.at(0));
  const auto take = [&](const Workloads::Changes& changes) {
    latest = changes.pods.empty() ? latest : summary(changes.pods.back());
  };
  for (const Kind* kind : first.kinds_to_watch) {
    for (const std::string_view collection : kind->collections) {
      const bool served = !each.collection.empty() && mentions(collection, each.collection);
      if (served && !each.object.empty()) {
        const JsonDocument object(each.object);
        take(workloads.upsert_owner(*kind, "default", "x", decode_owner(object.root(), *kind)));
      }
      take(workloads.settle(*kind, collection, served));
    }
  }
  return latest;
}

void check(const std::vector<Case>& cases) {
  for (const Case& each : cases) EXPECT_EQ(resolve(each), each.expected) << each.keys;
}

TEST(Conventions, OfOtherSchedulers) {
  check({
      {"scheduling.x-k8s.io/pod-group=x", "scheduling.x-k8s.io", R"({"spec":{"minMember":3}})",
       "x of 3"},
      {"pod-group.scheduling.sigs.k8s.io=x", "scheduling.sigs.k8s.io",
       R"({"spec":{"minMember":3}})", "x of 3"},
      {"pod-group.scheduling.sigs.k8s.io/name=x pod-group.scheduling.sigs.k8s.io/min-available=2",
       "", "", "x of 2"},
      {"scheduling.k8s.io/group-name=x", "volcano",
       R"({"spec":{"minMember":4,"queue":"q","networkTopology":{"mode":"soft","highestTierAllowed":2}}})",
       "x of 4 queue q best in #2"},
      {"scheduling.k8s.io/group-name=x", "volcano", "", R"(Waits for its PodGroup "x".)"},
      {"volcano.sh/job-name=x volcano.sh/task-index=1", "batch.volcano.sh",
       R"({"spec":{"tasks":[{"replicas":2},{"replicas":3}]}})", "volcanojob/x of 5 rank 1"},
      {"kueue.x-k8s.io/pod-group-name=x kueue.x-k8s.io/pod-group-total-count=8 "
       "kueue.x-k8s.io/pod-group-pod-index-label=i i=5 kueue.x-k8s.io/queue-name=q "
       R"(kueue.x-k8s.io/podset-required-topology=block kueue.x-k8s.io/podset-slice-required-topology-constraints=[{"topology":"rack","size":4}])",
       "", "", "x of 8 rank 5 queue q in block by 4 per rack"},
      {"pod-group-name=x", "run.ai",
       R"({"spec":{"minMember":2,"queue":"q","topologyConstraint":{"requiredTopologyLevel":"rack"}}})",
       "x of 2 queue q in rack"},
      {"owner=Job", "batch/v1",
       R"({"metadata":{"annotations":{"kai.scheduler/batch-min-member":"3"}},"spec":{"parallelism":8}})",
       "job/x of 3"},
      {"owner=Job kueue.x-k8s.io/podset-required-topology=rack kueue.x-k8s.io/workload=w",
       "batch/v1", R"({"spec":{"parallelism":8}})", "job/x of 8"},
      {"gang.scheduling.koordinator.sh/name=x gang.scheduling.koordinator.sh/min-available=4 "
       "gang.scheduling.koordinator.sh/network-topology-spec="
       R"({"gatherStrategy":[{"layer":"SpineLayer","strategy":"MustGather"},{"layer":"BlockLayer","strategy":"PreferGather","podCountMultiple":2}]})",
       "", "", "x of 4 in spine best in block by 2 per block"},
      {R"(applicationId=x yunikorn.apache.org/task-group-name=a yunikorn.apache.org/task-groups=[{"minMember":1},{"minMember":4}])",
       "", "", "x of 5"},
      {"applicationId=x", "", "", "alone"},
      {R"(patch={"spec":{"schedulingGroup":{"podGroupName":"x"}}})", "v1alpha2",
       R"({"spec":{"schedulingPolicy":{"gang":{"minCount":2}},"schedulingConstraints":{"topology":[{"key":"rack"}]}}})",
       "x of 2 in rack"},
  });
}

TEST(Conventions, OfControllers) {
  const std::string lws =
      "leaderworkerset.sigs.k8s.io/name=x leaderworkerset.sigs.k8s.io/group-index=1 "
      "leaderworkerset.sigs.k8s.io/size=4 "
      "owner=StatefulSet leaderworkerset.sigs.k8s.io/worker-index=";
  const std::string mpi =
      "training.kubeflow.org/job-name=x training.kubeflow.org/operator-name=mpi-operator "
      "training.kubeflow.org/job-role=";
  const std::string mpi_job =
      R"({"spec":{"launcherCreationPolicy":"WaitForWorkersReady","mpiReplicaSpecs":{"Launcher":{},"Worker":{"replicas":4}}}})";
  const std::string jobset =
      "owner=Job jobset.sigs.k8s.io/jobset-name=x jobset.sigs.k8s.io/job-index=0 "
      "jobset.sigs.k8s.io/replicatedjob-name=";
  const std::string jobs =
      R"({"spec":{"replicatedJobs":[{"name":"a"},{"name":"b","replicas":2,"template":{"spec":{"parallelism":3}}WAITS}]}})";
  const auto waiting = [&](const std::string& status) {
    return replaced(jobs, "WAITS", R"(,"dependsOn":[{"name":"a","status":")" + status + "\"}]");
  };
  check({
      {"owner=ReplicaSet", "", "", "alone"},
      {"owner=Job", "batch/v1", R"({"spec":{"parallelism":4}})", "alone"},
      {"owner=Job weft.scheduler/gang=g batch.kubernetes.io/job-completion-index=2", "batch/v1",
       R"({"spec":{"parallelism":8,"completions":3}})", "g/x of 3 rank 2"},
      {"owner=StatefulSet weft.scheduler/gang=g", "statefulsets",
       R"({"spec":{"replicas":3,"podManagementPolicy":"Parallel"}})", "g/x of 3"},
      {"owner=StatefulSet weft.scheduler/gang=g", "statefulsets", R"({"spec":{"replicas":3}})",
       "g/x of 1 then 2"},
      {"owner=StatefulSet weft.scheduler/gang=x apps.kubernetes.io/pod-index=1", "statefulsets",
       R"({"spec":{"replicas":3,"ordinals":{"start":1}}})", "x of 1 rank 1 then 2"},
      {lws + "2", "", "", "leaderworkerset/x/1 of 4 rank 2"},
      {lws + "0 weft.scheduler/gang=none", "", "", "alone"},
      {lws + "0", "leaderworkersets", R"({"spec":{"startupPolicy":"LeaderReady"}})",
       "leaderworkerset/x/1 of 1 then 3"},
      {lws + "1 leaderworkerset.sigs.k8s.io/exclusive-topology=rack", "", "",
       "leaderworkerset/x/1 of 3 stage 1 rank 1 in rack"},
      {"training.kubeflow.org/job-name=x owner=PyTorchJob", "pytorchjobs",
       R"({"spec":{"pytorchReplicaSpecs":{"Master":{},"Worker":{"replicas":3}}}})",
       "pytorchjob/x of 4"},
      {R"(training.kubeflow.org/job-name=x owner=PyTorchJob patch={"spec":{"containers":[{"env":[{"name":"PET_NNODES","value":"2:8"}]}]}})",
       "", "", "pytorchjob/x of 2"},
      {"training.kubeflow.org/job-name=x owner=MXJob", "", "", "alone"},
      {mpi + "worker", "v2beta1", replaced(mpi_job, "WaitForWorkersReady", "AtStartup"),
       "mpijob/x of 5"},
      {mpi + "worker", "v2beta1", mpi_job, "mpijob/x of 4 then 1"},
      {mpi + "launcher owner=Job", "v2beta1", mpi_job, "mpijob/x of 1 stage 1"},
      {jobset + "b", "jobsets", replaced(jobs, "WAITS", ""), "jobset/x of 7"},
      {jobset + "a", "jobsets", waiting("Ready"), "jobset/x of 1 then 6"},
      {jobset + "a", "jobsets", waiting("Complete"), "jobset/x of 1"},
      {jobset + "b", "jobsets", waiting("Complete"), "jobset/x of 6 stage 1"},
      {jobset + "b alpha.jobset.sigs.k8s.io/exclusive-topology=rack", "jobsets",
       replaced(jobs, "WAITS", ""), "jobset/x/b-0 of 1 in rack then 2"},
      {"ray.io/cluster=x ray.io/group=headgroup", "rayclusters",
       R"({"spec":{"enableInTreeAutoscaling":true,"headGroupSpec":{},"workerGroupSpecs":[{"replicas":9,"minReplicas":2,"numOfHosts":4}]}})",
       "raycluster/x of 9"},
  });
}

TEST(Conventions, BadValuesNameTheKeyAsItWasWritten) {
  const std::map<std::string, std::string> cases = {
      {"weft.scheduler/gang=g weft.scheduler/gang-size=0",
       R"(weft.scheduler/gang-size: "0" is not a whole number from 1)"},
      {"kueue.x-k8s.io/pod-group-name=g kueue.x-k8s.io/pod-group-total-count=two",
       R"(kueue.x-k8s.io/pod-group-total-count: "two")"},
      {"weft.scheduler/gang-size=2", "names no gang"},
      {"weft.scheduler/gang=g weft.scheduler/rank=-1", "weft.scheduler/rank"},
      {"weft.scheduler/segment-topology=rack", "needs weft.scheduler/segment-size"},
      {"weft.scheduler/parallelism=tp=8,dp=4,ep=3", "must divide dp"},
      {"weft.scheduler/parallelism=8x4", "weft.scheduler/parallelism: \"8x4\" is not of the form"},
      {"weft.scheduler/class=inferense", R"(did you mean "inference"?)"},
      {"weft.scheduler/require-localty=nvlink", "did you mean weft.scheduler/require-locality?"},
      {"weft.sheduler/queue=vision", "did you mean weft.scheduler/queue?"},
      {"weft-scheduler/gang-sise=2", "did you mean weft.scheduler/gang-size?"},
      {"yunikorn.apache.org/task-groups=[", "yunikorn.apache.org/task-groups: not valid JSON"},
      {"scheduling.k8s.io/group-name=x", "does not serve /apis/scheduling.volcano.sh"}};
  for (const auto& [keys, message] : cases) EXPECT_TRUE(mentions(resolve({keys}), message));
}

TEST(Conventions, AShareThatWouldGetNoGpuIsRefused) {
  const auto limits = [](std::string_view entries) {
    return fmt::format(
        R"(patch={{"spec":{{"containers":[{{"name":"main","resources":{{"limits":{{{}}}}}}}]}}}})",
        entries);
  };
  const std::map<std::string, std::string> cases = {
      {limits("") + " weft.scheduler/gpu-percent=30", "under a container's resources.limits"},
      {limits("") + " weft.scheduler/gpu-memory-gb=8", "under a container's resources.limits"},
      {limits("") + " gpu-fraction=0.5", "gpu-fraction: an annotation or label"},
      {limits(R"("weft.scheduler/gpu-precent":30)"), "did you mean weft.scheduler/gpu-percent?"},
      {limits(R"("weft.scheduler/gpu-memory-gib":"24Gi")"), "not 24Gi"},
      {limits(R"("weft.scheduler/gpu-percent":50)") + " gpu-fraction=0.5", "alone"},
      {"gpu-memory=high other.scheduler/queue=q", "alone"}};
  for (const auto& [keys, message] : cases) EXPECT_TRUE(mentions(resolve({keys}), message));
}

TEST(Conventions, ExpertsAreCarvedOutOfDataParallelism) {
  EXPECT_EQ(parse_parallelism("TP=8, cp=2, dp=16, pp=2, ep=4"),
            (std::vector<std::int64_t>{8, 16, 64, 256, 512}));
}

}  // namespace
}  // namespace weft
