// What a pod's owners say about its roles, its stage and its gang's minimum.
#include <fmt/core.h>

#include "base/text.h"
#include "codec/k8s/pod.h"
#include "codec/stored/overruns.h"
#include "codec/workloads/membership.h"
#include "codec/yaml/to_json.h"
#include "demo/manifest.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

struct RoleCase {
  std::string
      keys;  // The pod's, as "key=value" separated by spaces. "owner" is its controller's kind.
  std::string expected;
};

std::string describe_roles(const PodSpec& pod) {
  const Membership& gang = pod.membership;
  if (!pod.invalid.empty()) return pod.invalid;
  if (gang.gang.empty()) return "alone";
  std::string text = fmt::format("of {}", gang.minimum);
  if (gang.stage > 0) text += " later";
  if (gang.controller.empty() && !gang.made_by.empty()) text += " retired";
  if (gang.owner->completed > 0) text += fmt::format(" done {}", gang.owner->completed);
  if (gang.layout->required) text += " in " + gang.layout->required.name;
  for (const Role& role : *gang.roles) {
    text += " /" + role.name;
    if (role.minimum > 0) text += fmt::format(" min {}", role.minimum);
    if (role.min_sub_roles > 0) text += fmt::format(" roles {}", role.min_sub_roles);
    if (role.required) text += " in " + role.required.name;
    if (!role.domain_group.empty()) text += " with " + role.domain_group;
  }
  for (const FutureMembers& later : *gang.later) {
    text += fmt::format(" then {}{}", later.count,
                        later.roles.empty() ? "" : ' ' + later.roles.back().name);
  }
  return text;
}

// `objects` are in YAML by a part of their collection's path. Each is called "x", and WEFT stands
// for a pod template that names weft.
void check_roles(const std::map<std::string, std::string>& objects, const std::string& shared_keys,
                 const std::vector<RoleCase>& cases) {
  std::map<const Kind*, Owner> owners;
  for (const auto& [path, yaml] : objects) {
    const Kind& kind = *std::ranges::find_if(kinds(), [&, &part = path](const Kind& each) {
      return static_cast<bool>(mentions(each.collections.front(), part));
    });
    const std::string text = replaced(yaml, "WEFT", "template: {spec: {schedulerName: weft}}");
    owners[&kind] = decode_owner(
        read_manifest_objects("{metadata: {name: x, uid: u}, " + text + '}').at(0).json.root(),
        kind);
  }
  for (const RoleCase& each : cases) {
    sim::Manifest manifest = sim::Manifest::pod("pod", 1);
    const std::string keys = shared_keys + ' ' + each.keys;
    for (const std::string_view entry : split(trim(keys), ' ')) {
      const std::vector<std::string_view> sides = split(entry, '=');
      manifest.annotate(sides.at(0), sides.at(1));
      if (sides[0] != "owner") continue;
      manifest.merge(fmt::format(
          R"({{"metadata":{{"ownerReferences":[{{"controller":true,"kind":"{}","name":"x"}}]}}}})",
          sides[1]));
    }
    const JsonDocument json(manifest.json());
    PodSpec pod = decode_pod(json.root(), "weft");
    resolve_membership(pod, decode_hints(json.root()), [&](const Kind& kind, const std::string&) {
      return owners.contains(&kind) ? Lookup{Lookup::found, &owners.at(&kind)}
                                    : Lookup{Lookup::unavailable};
    });
    EXPECT_EQ(describe_roles(pod), each.expected) << keys;
  }
}

TEST(RolesOfOwners, Ray) {
  const std::string groups =
      "workerGroupSpecs: [{groupName: a, replicas: 9, minReplicas: 1, maxReplicas: 3, WEFT}, "
      "{groupName: off, replicas: 2, suspend: true, WEFT}, {groupName: b, replicas: 2, "
      "minReplicas: 0, WEFT HOSTS}]}";
  const auto ray = [&](const std::string& head, const std::string& hosts) {
    return std::map<std::string, std::string>{
        {"rayclusters", "spec: {" + head + ", " + replaced(groups, " HOSTS", hosts)}};
  };
  check_roles(ray("headGroupSpec: {WEFT}", ""), "ray.io/cluster=x",
              {{"ray.io/group=a", "of 6"},
               {"ray.io/node-type=head", "of 6"},
               {"ray.io/group=removed", "alone"},
               {"owner=Job", "alone"},
               {"ray.io/group=headgroup ray.io/node-type=redis-cleanup", "alone"}});
  check_roles(ray("headGroupSpec: {}", ""), "ray.io/cluster=x", {{"ray.io/group=a", "of 5"}});
  check_roles(
      ray("enableInTreeAutoscaling: true, headGroupSpec: {WEFT}", ", numOfHosts: 4"),
      "ray.io/cluster=x",
      {{"ray.io/group=a", "of 2 / roles 2 /a min 1"},
       {"ray.io/group=b ray.io/worker-group-replica-name=r1", "of 2 / roles 2 /b /r1 min 4"}});
}

TEST(RolesOfOwners, Kai) {
  check_roles(
      {{"run.ai",
        "spec: {minSubGroup: 1, subGroups: [{name: p1, parent: p, minMember: 2}, {name: p2, "
        "parent: p, minMember: 3}, "
        "{name: p, minSubGroup: 1, topologyConstraint: {requiredTopologyLevel: rack}}, {name: d, "
        "minMember: 4}]}"}},
      "pod-group-name=x",
      {{"kai.scheduler/subgroup-name=p2", "of 2 / roles 1 /p roles 1 in rack /p2 min 3"},
       {"kai.scheduler/subgroup-name=p",
        R"(kai.scheduler/subgroup-name: "p" is not an innermost sub-group of the pod's PodGroup)"},
       {"", "kai.scheduler/subgroup-name: it is missing, but the pod's PodGroup has sub-groups"}});
}

TEST(RolesOfOwners, Volcano) {
  const std::string group = "scheduling.k8s.io/group-name=x";
  check_roles({{"scheduling.volcano.sh",
                "spec: {minMember: 5, minTaskMember: {ps: 1, w: 4}, subGroupPolicy: [{name: w, "
                "subGroupSize: 2, minSubGroups: 2, "
                "labelSelector: {matchLabels: {volcano.sh/task-spec: w}}, matchLabelKeys: [part], "
                "networkTopology: {mode: hard, highestTierAllowed: 1}}]}"}},
              group,
              {{"volcano.sh/task-spec=ps", "of 5 / roles 2 /ps min 1"},
               {"volcano.sh/task-spec=w part=7",
                "of 5 / roles 2 /w min 4 roles 1 /w roles 2 /7 min 2 in #1"}});
  check_roles({{"scheduling.volcano.sh", "spec: {minMember: 2, minTaskMember: {w: 4}}"}}, group,
              {{"volcano.sh/task-spec=w", "of 2 / /w"}});
  check_roles({{"scheduling.volcano.sh", "spec: {minMember: 3, minTaskMember: {master: 1, w: 2}}"},
               {"batch.volcano.sh",
                "spec: {minAvailable: 3, tasks: [{name: master, replicas: 1, dependsOn: {name: "
                "[w]}}, {name: w, replicas: 5, minAvailable: 2}]}"}},
              group + " volcano.sh/job-name=x",
              {{"volcano.sh/task-spec=w", "of 2 / roles 1 /w min 2 then 1"},
               {"volcano.sh/task-spec=master", "of 1 later / roles 1 /master min 1"}});
  check_roles({{"batch.volcano.sh",
                "spec: {tasks: [{name: w, replicas: 2}]}, status: {state: {phase: Aborted}}"}},
              "volcano.sh/job-name=x", {{"volcano.sh/task-spec=w", "of 2 retired"}});
}

TEST(RolesOfOwners, Kueue) {
  check_roles({},
              "kueue.x-k8s.io/pod-group-name=g kueue.x-k8s.io/pod-group-total-count=4 "
              "kueue.x-k8s.io/podset-required-topology=rack",
              {{"", "of 4 in rack"},
               {"kueue.x-k8s.io/podset=a", "of 4 / /a in rack"},
               {"kueue.x-k8s.io/role-hash=1f kueue.x-k8s.io/podset-group-name=both",
                "of 4 / /1f in rack with both"},
               {"kueue.x-k8s.io/podset=a kueue.x-k8s.io/podset-slice-size=2 "
                "kueue.x-k8s.io/pod-group-pod-index=3 "
                "kueue.x-k8s.io/podset-slice-required-topology=node",
                "of 4 / /a in rack /segment-1 in node"},
               {"kueue.x-k8s.io/podset=a kueue.x-k8s.io/workload=w", "of 4"}});
}

TEST(RolesOfOwners, LeaderWorkerSet) {
  const std::string key = "leaderworkerset.sigs.k8s.io/";
  const std::string shared =
      replaced("@name=x @subgroup-size=2 @subgroup-exclusive-topology=rack", "@", key);
  const auto in_group = [&](const std::string& keys) { return replaced(keys, "@", key); };
  check_roles(
      {{"leaderworkersets", "spec: {replicas: 1, leaderWorkerTemplate: {size: 5}}"}}, shared,
      {{in_group("@group-index=0 @worker-index=2"), "of 5 / /segment-0 in rack"},
       {in_group("@group-index=0 @worker-index=3"), "of 5 / /segment-1 in rack"},
       {in_group("@group-index=0 @worker-index=3 @subgroup-index=9"), "of 5 / /segment-9 in rack"},
       {in_group("@group-index=0 @worker-index=0 @subgroup-policy-type=LeaderExcluded"), "of 5"},
       {in_group("@group-index=1 @worker-index=0"), "of 5 retired / /segment-0 in rack"},
       {in_group("@group-index=0 @worker-index=0 @exclusive-topology=block"),
        "of 1 in block / /segment-0 in rack then 2 segment-0 then 2 segment-1"}});
}

TEST(RolesOfOwners, KubeflowsKindsHaveOneShape) {
  for (const auto& [name, specs] : std::map<std::string, std::string>{{"tf", "tf"},
                                                                      {"jax", "jax"},
                                                                      {"xgboost", "xgb"},
                                                                      {"paddle", "paddle"},
                                                                      {"pytorch", "pytorch"}}) {
    check_roles(
        {{name + "jobs", "spec: {" + specs + "ReplicaSpecs: {Master: {}, Worker: {replicas: 3}}}"}},
        "training.kubeflow.org/job-name=x training.kubeflow.org/operator-name=" + name +
            "job-controller",
        {{"training.kubeflow.org/replica-type=worker", "of 4"}});
  }
  check_roles({{"mpijobs",
                "spec: {runPolicy: {schedulingPolicy: {minAvailable: 3}}, mpiReplicaSpecs: "
                "{Launcher: {}, Worker: {replicas: 2, WEFT}}}"}},
              "training.kubeflow.org/job-name=x owner=MPIJob",
              {{"training.kubeflow.org/job-role=worker", "of 2"},
               // It came to weft by an admission policy, and must not stand in for a worker.
               {"training.kubeflow.org/job-role=launcher", "alone"}});
}

TEST(RolesOfOwners, ElasticWorkersDoNotStandInForTheirMaster) {
  check_roles({{"pytorchjobs",
                "spec: {elasticPolicy: {minReplicas: 3}, pytorchReplicaSpecs: {Master: {}, Worker: "
                "{replicas: 8}}}"}},
              "training.kubeflow.org/job-name=x owner=PyTorchJob",
              {{"training.kubeflow.org/replica-type=worker", "of 3 / roles 2 /worker min 2"}});
}

TEST(RolesOfOwners, ALeaderOrItsWorkersMayHaveAnotherScheduler) {
  const std::string ours = "{spec: {schedulerName: weft}}";
  for (const auto& [leader, workers, expected] : {std::array<std::string, 3>{"{}", ours, "of 3"},
                                                  {ours, "{}", "of 1"},
                                                  {"{}", "{}", "of 4"}}) {
    check_roles(
        {{"leaderworkersets",
          fmt::format(
              "spec: {{leaderWorkerTemplate: {{size: 4, leaderTemplate: {}, workerTemplate: {}}}}}",
              leader, workers)}},
        "leaderworkerset.sigs.k8s.io/name=x", {{"leaderworkerset.sigs.k8s.io/size=4", expected}});
  }
}

TEST(RolesOfOwners, Jobs) {
  check_roles(
      {{"batch/v1",
        "spec: {parallelism: 8, completions: 8}, status: {succeeded: 2, failedIndexes: '1,3-5'}"},
       {"scheduling.k8s.io", "spec: {schedulingPolicy: {basic: {}}}"}},
      "owner=Job weft.scheduler/gang=g",
      {{"", "of 8 done 6"}, {"spec.schedulingGroup.podGroupName=x", "of 8 done 6"}});
  check_roles(
      {{"jobsets",
        "spec: {replicatedJobs: [{name: a, replicas: 3, template: {spec: {parallelism: 2}}}]}, "
        "status: {replicatedJobsStatus: [{name: a, succeeded: 2}]}"}},
      "jobset.sigs.k8s.io/jobset-name=x",
      {{"jobset.sigs.k8s.io/replicatedjob-name=a", "of 6 done 4"}});
}

TEST(RolesOfOwners, ABadTreeNamesTheField) {
  const std::map<std::string, std::string> kai = {
      {"subGroups: [{name: a, parent: a}]", "spec.subGroups[0].parent: the roles form a cycle"},
      {"subGroups: [{name: a, parent: b}, {name: b, parent: c}, {name: c, parent: b}]",
       "spec.subGroups[1].parent: the roles form a cycle"},
      {"subGroups: [{name: a, parent: b}]", R"(spec.subGroups[0].parent: there is no role "b")"},
      {"subGroups: [{name: a}, {name: a}]", R"(spec.subGroups[1].name: "a" is given twice)"},
      {"subGroups: [{name: a, minMember: -1}]", "spec.subGroups[0].minMember: it is negative"},
      {"subGroups: [{name: a, minMember: 20000}]",
       "spec: the minimums of its roles are over the limit of 16384 pods"},
      {"minSubGroup: 2, subGroups: [{name: a}]",
       "spec.minSubGroup: it is 2, but the role has only 1 sub-role"}};
  for (const auto& [spec, message] : kai) {
    check_roles({{"run.ai", "spec: {" + spec + '}'}}, "pod-group-name=x",
                {{"", R"(PodGroup "x": )" + message}});
  }
  const std::map<std::string, std::string> volcano = {
      {"minAvailable: 3, tasks: [{name: a, replicas: 2}]",
       "spec.minAvailable: it is 3, but there will be only 2 pods"},
      {"tasks: [{name: a, replicas: 1, minAvailable: 2}]",
       "spec.tasks[0].minAvailable: it is 2, but there will be only 1 pod"},
      {"tasks: [{name: a, dependsOn: {name: [b]}}]",
       R"(spec.tasks[0].dependsOn: there is no role "b")"},
      {"tasks: [{name: a, dependsOn: {name: [b]}}, {name: b, dependsOn: {name: [a]}}]",
       "spec.tasks[0].dependsOn: the roles wait for each other in a cycle"}};
  for (const auto& [spec, message] : volcano) {
    check_roles({{"batch.volcano.sh", "kind: Job, spec: {" + spec + '}'}}, "volcano.sh/job-name=x",
                {{"volcano.sh/task-spec=a", R"(Job "x": )" + message}});
  }
}

TEST(Overruns, NameTasksOrTheWholeJob) {
  const std::string two = add_overrun(add_overrun("", "3"), "5");
  EXPECT_TRUE(has_overrun(two, "3") && has_overrun(two, "5"));
  EXPECT_FALSE(has_overrun(two, "4") || has_overrun("", "4"));
  EXPECT_TRUE(has_overrun(add_overrun(two, ""), "4"));
  EXPECT_TRUE(has_overrun("not JSON", "4") && has_overrun(R"({"version":2,"tasks":["3"]})", "4"));
}

}  // namespace
}  // namespace weft
