// The table of the kinds of object that pods refer to. conventions.h describes its columns.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "codec/workloads/conventions.h"

namespace weft {
namespace {

constexpr std::string_view kSizeKey = "weft.scheduler/gang-size";
constexpr std::string_view kVolcanoTask = "volcano.sh/task-spec";
constexpr std::string_view kVolcanoQueue = "volcano.sh/queue-name";
constexpr std::string_view kVolcanoMode = "volcano.sh/network-topology-mode";
constexpr std::string_view kVolcanoTier = "volcano.sh/network-topology-highest-tier";
constexpr std::string_view kKaiRequired = "kai.scheduler/topology-required-placement";
constexpr std::string_view kKaiPreferred = "kai.scheduler/topology-preferred-placement";

Fields volcano_fields() {
  return {{kSizeKey, "spec.minMember|spec.minAvailable"},
          {kVolcanoQueue, "spec.queue"},
          {kPriorityClassKey, kPriorityClassKey},
          {kVolcanoMode, "spec.networkTopology.mode"},
          {kVolcanoTier,
           "spec.networkTopology.highestTierName|spec.networkTopology.highestTierAllowed"}};
}

// The kinds of Kubeflow's training operator differ only in their names.
Kind training_kind(std::string_view name, std::string_view collection,
                   std::string_view operator_name, std::string_view replica_specs,
                   std::string_view minimum = "spec.runPolicy.schedulingPolicy.minAvailable") {
  return {
      .name = name,
      .collections = {collection},
      .named_by = "training.kubeflow.org/job-name",
      .operator_name = operator_name,
      .role_key = "training.kubeflow.org/replica-type",
      .elastic_set = "worker",
      .suspend_to_evict = "spec.runPolicy.suspend",
      .fields = {{kSizeKey, minimum}, {kVolcanoQueue, "spec.runPolicy.schedulingPolicy.queue"}},
      .pod_sets = {{.items = {replica_specs, Items::map}, .each = "replicas", .pod = "template"}}};
}

std::vector<Kind> make_group_kinds() {
  return {
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.k8s.io/v1beta1/podgroups",
                       "/apis/scheduling.k8s.io/v1alpha2/podgroups"},
       .named_by = "spec.schedulingGroup.podGroupName",
       .is_group = true,
       .is_void = "spec.schedulingPolicy.basic",
       .fields = {{kSizeKey, "spec.schedulingPolicy.gang.minCount"},
                  {"weft.scheduler/require-topology",
                   "spec.schedulingConstraints.topology.0.key"}}},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.x-k8s.io/v1alpha1/podgroups",
                       "/apis/scheduling.sigs.k8s.io/v1alpha1/podgroups"},
       .named_by = "scheduling.x-k8s.io/pod-group|pod-group.scheduling.sigs.k8s.io",
       .is_group = true,
       .fields = {{kSizeKey, "spec.minMember"}}},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.volcano.sh/v1beta1/podgroups"},
       .named_by = "scheduling.k8s.io/group-name|scheduling.volcano.sh/group-name",
       .is_group = true,
       .role_key = kVolcanoTask,
       .admission_phase = "status.phase",
       .fields = volcano_fields(),
       .sub_roles =
           {{.items = {"spec.minTaskMember", Items::map}, .named_by = kVolcanoTask, .minimum = "."},
            {.items = {"spec.subGroupPolicy", Items::list, "name"},
             .named_by = kVolcanoTask,
             .minimum = "subGroupSize",
             .min_sub_roles = "minSubGroups",
             .selector = "labelSelector",
             .split_by = "matchLabelKeys",
             .fields = {{kVolcanoMode, "networkTopology.mode"},
                        {kVolcanoTier,
                         "networkTopology.highestTierName|networkTopology.highestTierAllowed"}}}}},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.run.ai/v2alpha2/podgroups"},
       .named_by = "pod-group-name",
       .is_group = true,
       .fields = {{kSizeKey, "spec.minMember"},
                  {"kai.scheduler/queue", "spec.queue"},
                  {kPriorityClassKey, kPriorityClassKey},
                  {kKaiRequired, "spec.topologyConstraint.requiredTopologyLevel"},
                  {kKaiPreferred, "spec.topologyConstraint.preferredTopologyLevel"}},
       .sub_roles = {{.items = {"spec.subGroups", Items::list, "name"},
                      .named_by = "kai.scheduler/subgroup-name",
                      .minimum = "minMember",
                      .parent = "parent",
                      .min_sub_roles = "minSubGroup",
                      .fields = {{kKaiRequired, "topologyConstraint.requiredTopologyLevel"},
                                 {kKaiPreferred, "topologyConstraint.preferredTopologyLevel"}}}}},
  };
}

std::vector<Kind> make_controller_kinds() {
  return {
      {.name = "VolcanoJob",
       .collections = {"/apis/batch.volcano.sh/v1alpha1/jobs"},
       .named_by = "volcano.sh/job-name",
       .role_key = kVolcanoTask,
       .replica_key = "volcano.sh/partition-id",
       .scheduler = "spec.schedulerName",
       .ending = "status.state.phase",
       .fields = volcano_fields(),
       .pod_sets = {{.items = {"spec.tasks", Items::list, "name"},
                     .each = "replicas",
                     .minimum = "minAvailable",
                     .pod = "template",
                     .waits_for = "dependsOn",
                     .replica_size = "partitionPolicy.partitionSize",
                     .replica_fields = {{kVolcanoMode, "partitionPolicy.networkTopology.mode"},
                                        {kVolcanoTier,
                                         "partitionPolicy.networkTopology.highestTierName|"
                                         "partitionPolicy.networkTopology.highestTierAllowed"}}}}},
      {.name = "LeaderWorkerSet",
       .collections = {"/apis/leaderworkerset.x-k8s.io/v1/leaderworkersets"},
       .named_by = "leaderworkerset.sigs.k8s.io/name",
       .split_by = "leaderworkerset.sigs.k8s.io/group-index|leaderworkerset.sigs.k8s.io/group-key",
       .gangs = "spec.replicas",
       .surge = "spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge",
       .fields = {{"leaderworkerset.sigs.k8s.io/subgroup-size",
                   "spec.leaderWorkerTemplate.subGroupPolicy.subGroupSize"}},
       .pod_sets = {{.items = {"spec.leaderWorkerTemplate"},
                     .each = "size",
                     .pod = "workerTemplate",
                     .leader_pod = "leaderTemplate"}},
       .staging = {{"spec.startupPolicy", "LeaderReady", Staging::leader_first},
                   {"key leaderworkerset.sigs.k8s.io/exclusive-topology", "*",
                    Staging::leader_first}}},
      training_kind("PyTorchJob", "/apis/kubeflow.org/v1/pytorchjobs", "pytorch",
                    "spec.pytorchReplicaSpecs",
                    "spec.runPolicy.schedulingPolicy.minAvailable|spec.elasticPolicy.minReplicas"),
      training_kind("TFJob", "/apis/kubeflow.org/v1/tfjobs", "tfjob", "spec.tfReplicaSpecs"),
      training_kind("JAXJob", "/apis/kubeflow.org/v1/jaxjobs", "jax", "spec.jaxReplicaSpecs"),
      training_kind("XGBoostJob", "/apis/kubeflow.org/v1/xgboostjobs", "xgboost",
                    "spec.xgbReplicaSpecs"),
      training_kind("PaddleJob", "/apis/kubeflow.org/v1/paddlejobs", "paddle",
                    "spec.paddleReplicaSpecs"),
      {.name = "MPIJob",
       .collections = {"/apis/kubeflow.org/v2beta1/mpijobs", "/apis/kubeflow.org/v1/mpijobs"},
       .named_by = "training.kubeflow.org/job-name",
       .operator_name = "mpi",
       .role_key = "training.kubeflow.org/replica-type|training.kubeflow.org/job-role",
       .elastic_set = "worker",
       .suspend_to_evict = "spec.runPolicy.suspend",
       .fields = {{kSizeKey, "spec.runPolicy.schedulingPolicy.minAvailable"},
                  {kVolcanoQueue, "spec.runPolicy.schedulingPolicy.queue"}},
       .pod_sets = {{.items = {"spec.mpiReplicaSpecs", Items::map},
                     .each = "replicas",
                     .pod = "template"}},
       .staging = {{"spec.launcherCreationPolicy", "WaitForWorkersReady", Staging::launcher_last},
                   {"apiVersion", "kubeflow.org/v1", Staging::launcher_last}}},
      {.name = "JobSet",
       .collections = {"/apis/jobset.x-k8s.io/v1alpha2/jobsets"},
       .named_by = "jobset.sigs.k8s.io/jobset-name",
       .role_key = "jobset.sigs.k8s.io/replicatedjob-name",
       .group_key = "jobset.sigs.k8s.io/job-index",
       .pod_sets = {{.items = {"spec.replicatedJobs", Items::list, "name"},
                     .groups = "replicas",
                     .each = "template.spec.parallelism",
                     .completions = "template.spec.completions",
                     .pod = "template.spec.template",
                     .waits_for = "dependsOn",
                     .completed_groups = "status.replicatedJobsStatus"}},
       .staging = {{"key alpha.jobset.sigs.k8s.io/exclusive-topology", "*", Staging::leader_first},
                   {"spec.startupPolicy.startupPolicyOrder", "InOrder", Staging::roles_in_turn}}},
      {.name = "RayCluster",
       .collections = {"/apis/ray.io/v1/rayclusters"},
       .named_by = "ray.io/cluster",
       .outsiders = {{"ray.io/node-type", "redis-cleanup"}},
       .role_key = "ray.io/group|ray.io/node-type",
       .group_key = "ray.io/worker-group-replica-index",
       .replica_key = "ray.io/worker-group-replica-name|ray.io/worker-group-replica-index",
       .role_aliases = {{"head", "headgroup"}},
       .is_elastic = "spec.enableInTreeAutoscaling",
       .pod_sets = {{.items = {"spec.headGroupSpec", Items::one, "headgroup"}, .pod = "template"},
                    {.items = {"spec.workerGroupSpecs", Items::list, "groupName"},
                     .groups = "replicas",
                     .min_groups = "minReplicas",
                     .max_groups = "maxReplicas",
                     .suspend = "suspend",
                     .each = "numOfHosts",
                     .pod = "template",
                     .replica_size = "numOfHosts"}}},
      {.name = "Job",
       .collections = {"/apis/batch/v1/jobs"},
       .makes_a_gang = false,
       .fields = {{kDeadlineKey, kDeadlineKey}},
       .pod_sets = {{.items = {"spec"},
                     .each = "parallelism",
                     .completions = "completions",
                     .pod = "template",
                     .completed_pods = "status.succeeded",
                     .failed_indexes = "status.failedIndexes"}}},
      {.name = "StatefulSet",
       .collections = {"/apis/apps/v1/statefulsets"},
       .makes_a_gang = false,
       .fields = {{"first rank", "spec.ordinals.start"}},
       .pod_sets = {{.items = {"spec"}, .each = "replicas", .pod = "template"}},
       .staging = {{"spec.podManagementPolicy", "!Parallel", Staging::one_by_one}}},
  };
}

std::vector<Kind> make_kinds() {
  std::vector<Kind> all = make_group_kinds();
  std::ranges::move(make_controller_kinds(), std::back_inserter(all));
  return all;
}

}  // namespace

std::span<const Kind> kinds() {
  static const std::vector<Kind> all = make_kinds();
  return all;
}

const Kind& replica_set_kind() {
  static const Kind kind{.name = "ReplicaSet",
                         .collections = {"/apis/apps/v1/replicasets"},
                         .fields = {{"spec.minReadySeconds", "spec.minReadySeconds"}},
                         .pod_sets = {{.items = {"spec"}, .each = "replicas"}}};
  return kind;
}

const Kind& deployment_kind() {
  static const Kind kind{.name = "Deployment",
                         .collections = {"/apis/apps/v1/deployments"},
                         .fields = {{"spec.paused", "spec.paused"}}};
  return kind;
}

const Kind& priority_class_kind() {
  static const Kind kind{.name = "PriorityClass",
                         .collections = {"/apis/scheduling.k8s.io/v1/priorityclasses"},
                         .is_namespaced = false,
                         .fields = {{"value", "value"}, {"preemptionPolicy", "preemptionPolicy"}}};
  return kind;
}

const Kind& claim_kind() {
  static const Kind kind{.name = "PersistentVolumeClaim",
                         .collections = {"/api/v1/persistentvolumeclaims"}};
  return kind;
}

const Kind& volume_kind() {
  static const Kind kind{.name = "PersistentVolume",
                         .collections = {"/api/v1/persistentvolumes"},
                         .is_namespaced = false};
  return kind;
}

const Kind& storage_class_kind() {
  static const Kind kind{.name = "StorageClass",
                         .collections = {"/apis/storage.k8s.io/v1/storageclasses"},
                         .is_namespaced = false};
  return kind;
}

// It compares the API group and the plural name, and ignores the version.
bool Kind::is(std::string_view api_version, std::string_view kind) const {
  const std::string group = fmt::format("/apis/{}/", api_version.substr(0, api_version.find('/')));
  const std::string plural = fmt::format("/{}s", to_lower(kind));
  return std::ranges::any_of(collections, [&](std::string_view collection) {
    return collection.starts_with(group) && collection.ends_with(plural);
  });
}

const Kind* find_kind(std::string_view api_version, std::string_view kind) {
  const auto found =
      std::ranges::find_if(kinds(), [&](const Kind& each) { return each.is(api_version, kind); });
  return found == kinds().end() ? nullptr : &*found;
}

}  // namespace weft
