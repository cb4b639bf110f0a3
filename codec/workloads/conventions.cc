#include "codec/workloads/conventions.h"

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/text.h"

namespace weft {
namespace {

using Value = std::optional<std::string>;

Value value_of(const Labels& keys, std::string_view key) {
  const auto found = keys.find(key);
  return found == keys.end() ? Value() : found->second;
}

// Kueue can name the label that holds the rank.
Value by_that_label(const std::string& label, const Labels& keys) { return value_of(keys, label); }

// Returns the minimum of an elastic job's range, such as 2 for "2:8".
Value lower_bound(const std::string& range, const Labels& /*keys*/) {
  return range.substr(0, range.find(':'));
}

// YuniKorn's application is a gang only if it has task groups. Spark's driver creates its executors
// once it runs, so they cannot start together.
Value if_task_groups(const std::string& application, const Labels& keys) {
  return keys.contains("yunikorn.apache.org/task-group-name") && !keys.contains("spark-role")
             ? application
             : Value();
}

Value sum_of_task_groups(const std::string& json, const Labels& keys) {
  const JsonDocument groups(json);
  std::int64_t sum = 0;
  for (const Json group : groups.root().items()) {
    sum += std::clamp<std::int64_t>(group["minMember"].integer(), 0, 1 << 30);
  }
  return keys.contains("spark-role") ? Value() : std::to_string(sum);
}

// Returns the leaf of a queue path, such as "vision" for "root.research.vision".
Value last_of_path(const std::string& path, const Labels& /*keys*/) {
  return path.starts_with("root.") ? path.substr(path.rfind('.') + 1) : path;
}

Value in_seconds(const std::string& number, const Labels& /*keys*/) { return number + 's'; }

Value kai_preemptibility(const std::string& value, const Labels& /*keys*/) {
  return value == "non-preemptible" ? Value("false") : std::nullopt;
}

template <bool Hard>
Value volcano_level(const std::string& level, const Labels& keys) {
  if ((value_of(keys, "volcano.sh/network-topology-mode") == "soft") == Hard) return std::nullopt;
  return parse_integer(level) ? '#' + level : level;
}

// Returns the narrowest of Koordinator's topology layers whose rule satisfies `Matches`.
template <bool (*Matches)(Json), bool WantsSize = false>
Value koordinator_layer(const std::string& json, const Labels& /*keys*/) {
  const JsonDocument spec(json);
  Value found;
  for (const Json rule : spec.root()["gatherStrategy"].items()) {
    if (!Matches(rule)) continue;
    std::string layer = to_lower(rule["layer"].text());
    for (const std::string_view suffix : {"layer", "topology"}) {
      if (layer.ends_with(suffix)) layer.resize(layer.size() - suffix.size());
    }
    found = WantsSize ? rule["podCountMultiple"].dump() : layer;
  }
  return found;
}
bool must_gather(Json rule) { return rule["strategy"].text() == "MustGather"; }
bool prefer_gather(Json rule) { return rule["strategy"].text() == "PreferGather"; }
bool has_multiple(Json rule) { return rule["podCountMultiple"].integer() > 1; }

// Returns the size or the topology level of the innermost of Kueue's nested slices.
template <bool WantsSize>
Value kueue_slice(const std::string& json, const Labels& /*keys*/) {
  const JsonDocument slices(json);
  const std::vector<Json> all = slices.root().items();
  if (all.empty()) return std::nullopt;
  return WantsSize ? all.back()["size"].dump() : all.back()["topology"].string();
}

using namespace word;

constexpr auto kAliases = std::to_array<Alias>({
    // scheduler-plugins, without a PodGroup
    {kGang, "pod-group.scheduling.sigs.k8s.io/name"},
    {kSize, "pod-group.scheduling.sigs.k8s.io/min-available"},
    {kGang, "pod-group.scheduling.x-k8s.io/name"},
    {kSize, "pod-group.scheduling.x-k8s.io/min-available"},
    // Volcano
    {kSize, "scheduling.volcano.sh/group-min-member"},
    {kQueue, "scheduling.volcano.sh/queue-name"},
    {kQueue, "volcano.sh/queue-name"},
    {kRequire, "volcano.sh/network-topology-highest-tier", volcano_level<true>},
    {kPrefer, "volcano.sh/network-topology-highest-tier", volcano_level<false>},
    // Kueue
    {kGang, "kueue.x-k8s.io/pod-group-name"},
    {kSize, "kueue.x-k8s.io/pod-group-total-count"},
    {kSize, "kueue.x-k8s.io/job-min-parallelism"},
    {kQueue, "kueue.x-k8s.io/queue-name"},
    {kMaxRuntime, "kueue.x-k8s.io/max-exec-time-seconds", in_seconds},
    {kRank, "kueue.x-k8s.io/pod-group-pod-index-label", by_that_label},
    {kRank, "kueue.x-k8s.io/pod-group-pod-index"},
    {kRequire, "kueue.x-k8s.io/podset-required-topology"},
    {kPrefer, "kueue.x-k8s.io/podset-preferred-topology"},
    {kSegmentSize, "kueue.x-k8s.io/podset-slice-size"},
    {kSegmentLevel, "kueue.x-k8s.io/podset-slice-required-topology"},
    {kSegmentSize, "kueue.x-k8s.io/podset-slice-required-topology-constraints", kueue_slice<true>},
    {kSegmentLevel, "kueue.x-k8s.io/podset-slice-required-topology-constraints",
     kueue_slice<false>},
    // KAI
    {kSize, "kai.scheduler/batch-min-member"},
    {kQueue, "kai.scheduler/queue"},
    {kPreemptible, "kai.scheduler/preemptibility", kai_preemptibility},
    {kRequire, "kai.scheduler/topology-required-placement"},
    {kPrefer, "kai.scheduler/topology-preferred-placement"},
    {kSegmentSize, "kai.scheduler/segment-size"},
    {kSegmentLevel, "kai.scheduler/segment-topology-required-placement"},
    // Koordinator
    {kGang, "gang.scheduling.koordinator.sh/name"},
    {kSize, "gang.scheduling.koordinator.sh/min-available"},
    {kQueue, "quota.scheduling.koordinator.sh/name"},
    {kRank, "gang.scheduling.koordinator.sh/network-topology-index"},
    {kRequire, "gang.scheduling.koordinator.sh/network-topology-spec",
     koordinator_layer<must_gather>},
    {kPrefer, "gang.scheduling.koordinator.sh/network-topology-spec",
     koordinator_layer<prefer_gather>},
    {kSegmentSize, "gang.scheduling.koordinator.sh/network-topology-spec",
     koordinator_layer<has_multiple, true>},
    {kSegmentLevel, "gang.scheduling.koordinator.sh/network-topology-spec",
     koordinator_layer<has_multiple>},
    // YuniKorn
    {kGang, "yunikorn.apache.org/app-id", if_task_groups},
    {kGang, "applicationId", if_task_groups},
    {kSize, "yunikorn.apache.org/task-groups", sum_of_task_groups},
    {kQueue, "yunikorn.apache.org/queue", last_of_path},
    // Controllers
    {kSize, "leaderworkerset.sigs.k8s.io/size"},
    {kRequire, "leaderworkerset.sigs.k8s.io/exclusive-topology"},
    {kSegmentSize, "leaderworkerset.sigs.k8s.io/subgroup-size"},
    {kSegmentLevel, "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"},
    {kRequire, "alpha.jobset.sigs.k8s.io/exclusive-topology"},
    {"size-if-no-owner", "env PET_NNODES", lower_bound},
    {kRank, "leaderworkerset.sigs.k8s.io/worker-index"},
    {kRank, "training.kubeflow.org/replica-index"},
    {kRank, "batch.kubernetes.io/job-completion-index"},
    {kRank, "volcano.sh/task-index"},
    {kRank, "ray.io/replica-host-index"},
    {kRank, "apps.kubernetes.io/pod-index"},
});

std::vector<Kind> make_kinds() {
  constexpr std::string_view kTrainingJob = "training.kubeflow.org/job-name";
  const std::pair<std::string_view, std::string_view> training_queue = {
      "volcano.sh/queue-name", "spec.runPolicy.schedulingPolicy.queue"};
  const std::vector<std::pair<std::string_view, std::string_view>> volcano_fields = {
      {"weft.scheduler/gang-size", "spec.minMember|spec.minAvailable"},
      {"volcano.sh/queue-name", "spec.queue"},
      {"volcano.sh/network-topology-mode", "spec.networkTopology.mode"},
      {"volcano.sh/network-topology-highest-tier",
       "spec.networkTopology.highestTierName|spec.networkTopology.highestTierAllowed"}};
  return {
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.k8s.io/v1beta1/podgroups",
                       "/apis/scheduling.k8s.io/v1alpha2/podgroups"},
       .named_by = "spec.schedulingGroup.podGroupName",
       .is_group = true,
       .fields = {{"weft.scheduler/gang-size", "spec.schedulingPolicy.gang.minCount"},
                  {"weft.scheduler/require-topology",
                   "spec.schedulingConstraints.topology.0.key"}}},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.x-k8s.io/v1alpha1/podgroups",
                       "/apis/scheduling.sigs.k8s.io/v1alpha1/podgroups"},
       .named_by = "scheduling.x-k8s.io/pod-group|pod-group.scheduling.sigs.k8s.io",
       .is_group = true,
       .fields = {{"weft.scheduler/gang-size", "spec.minMember"}}},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.volcano.sh/v1beta1/podgroups"},
       .named_by = "scheduling.k8s.io/group-name|scheduling.volcano.sh/group-name",
       .is_group = true,
       .role_key = "volcano.sh/task-spec",
       .fields = volcano_fields},
      {.name = "PodGroup",
       .collections = {"/apis/scheduling.run.ai/v2alpha2/podgroups"},
       .named_by = "pod-group-name",
       .is_group = true,
       .fields = {{"weft.scheduler/gang-size", "spec.minMember"},
                  {"kai.scheduler/queue", "spec.queue"},
                  {"kai.scheduler/topology-required-placement",
                   "spec.topologyConstraint.requiredTopologyLevel"},
                  {"kai.scheduler/topology-preferred-placement",
                   "spec.topologyConstraint.preferredTopologyLevel"}}},
      {.name = "VolcanoJob",
       .collections = {"/apis/batch.volcano.sh/v1alpha1/jobs"},
       .named_by = "volcano.sh/job-name",
       .role_key = "volcano.sh/task-spec",
       .fields = volcano_fields,
       .roles = {{.path = "spec.tasks",
                  .form = Roles::list,
                  .name = "name",
                  .each = "replicas",
                  .pod = "template"}}},
      {.name = "LeaderWorkerSet",
       .collections = {"/apis/leaderworkerset.x-k8s.io/v1/leaderworkersets"},
       .named_by = "leaderworkerset.sigs.k8s.io/name",
       .split_by = "leaderworkerset.sigs.k8s.io/group-index|leaderworkerset.sigs.k8s.io/group-key",
       .roles = {{.path = "spec.leaderWorkerTemplate", .each = "size", .pod = "workerTemplate"}},
       .staging = {{"spec.startupPolicy", "LeaderReady", Staging::leader_first},
                   {"key leaderworkerset.sigs.k8s.io/exclusive-topology", "*",
                    Staging::leader_first}}},
      {.name = "PyTorchJob",
       .collections = {"/apis/kubeflow.org/v1/pytorchjobs"},
       .named_by = kTrainingJob,
       .role_key = "training.kubeflow.org/replica-type",
       .fields = {{"weft.scheduler/gang-size",
                   "spec.runPolicy.schedulingPolicy.minAvailable|spec.elasticPolicy.minReplicas"},
                  training_queue},
       .roles = {{.path = "spec.pytorchReplicaSpecs",
                  .form = Roles::map,
                  .each = "replicas",
                  .pod = "template"}}},
      {.name = "MPIJob",
       .collections = {"/apis/kubeflow.org/v2beta1/mpijobs", "/apis/kubeflow.org/v1/mpijobs"},
       .named_by = kTrainingJob,
       .role_key = "training.kubeflow.org/job-role|training.kubeflow.org/replica-type",
       .fields = {{"weft.scheduler/gang-size", "spec.runPolicy.schedulingPolicy.minAvailable"},
                  training_queue},
       .roles = {{.path = "spec.mpiReplicaSpecs",
                  .form = Roles::map,
                  .each = "replicas",
                  .pod = "template"}},
       .staging = {{"spec.launcherCreationPolicy", "WaitForWorkersReady", Staging::launcher_last},
                   {"apiVersion", "kubeflow.org/v1", Staging::launcher_last}}},
      {.name = "JobSet",
       .collections = {"/apis/jobset.x-k8s.io/v1alpha2/jobsets"},
       .named_by = "jobset.sigs.k8s.io/jobset-name",
       .role_key = "jobset.sigs.k8s.io/replicatedjob-name",
       .group_key = "jobset.sigs.k8s.io/job-index",
       .roles = {{.path = "spec.replicatedJobs",
                  .form = Roles::list,
                  .name = "name",
                  .groups = "replicas",
                  .each = "template.spec.parallelism",
                  .at_most = "template.spec.completions",
                  .pod = "template.spec.template",
                  .waits_for = "dependsOn"}},
       .staging = {{"key alpha.jobset.sigs.k8s.io/exclusive-topology", "*", Staging::leader_first},
                   {"spec.startupPolicy.startupPolicyOrder", "InOrder", Staging::roles_in_turn}}},
      {.name = "RayCluster",
       .collections = {"/apis/ray.io/v1/rayclusters"},
       .named_by = "ray.io/cluster",
       .role_key = "ray.io/group",
       .group_key = "ray.io/worker-group-replica-index",
       .roles = {{.path = "spec.headGroupSpec", .pod = "template"},
                 {.path = "spec.workerGroupSpecs",
                  .form = Roles::list,
                  .name = "groupName",
                  .groups = "minReplicas|replicas",
                  .each = "numOfHosts",
                  .pod = "template"}}},
      {.name = "Job",
       .collections = {"/apis/batch/v1/jobs"},
       .makes_a_gang = false,
       .fields = {{kDeadlineKey, kDeadlineKey}},
       .roles =
           {{.path = "spec", .each = "parallelism", .at_most = "completions", .pod = "template"}}},
      {.name = "StatefulSet",
       .collections = {"/apis/apps/v1/statefulsets"},
       .makes_a_gang = false,
       .fields = {{"first rank", "spec.ordinals.start"}},
       .roles = {{.path = "spec", .each = "replicas", .pod = "template"}},
       .staging = {{"spec.podManagementPolicy", "!Parallel", Staging::one_by_one}}},
  };
}

}  // namespace

std::span<const Alias> aliases() { return kAliases; }

std::span<const Kind> kinds() {
  static const std::vector<Kind> all = make_kinds();
  return all;
}

const Kind& replica_set_kind() {
  static const Kind kind{.name = "ReplicaSet",
                         .collections = {"/apis/apps/v1/replicasets"},
                         .roles = {{.path = "spec", .each = "replicas"}}};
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

const Kind& device_claim_kind() {
  static const Kind kind{.name = "ResourceClaim",
                         .collections = {"/apis/resource.k8s.io/v1/resourceclaims"}};
  return kind;
}

bool is_spot_node(const Labels& labels) {
  constexpr auto kMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"cloud.google.com/gke-spot", "true"},
      {"cloud.google.com/gke-preemptible", "true"},
      {"cloud.google.com/gke-provisioning", "spot"},
      {"eks.amazonaws.com/capacityType", "spot"},
      {"karpenter.sh/capacity-type", "spot"},
      {"kubernetes.azure.com/scalesetpriority", "spot"},
      {"kubernetes.azure.com/priority", "spot"},
      {"oci.oraclecloud.com/oke-is-preemptible", "true"},
      {"nebius.com/preemptible", "true"},
  });
  return std::ranges::any_of(kMarks, [&](const auto& mark) {
    return equal_ignoring_case(value_of(labels, mark.first).value_or(""), mark.second);
  });
}

}  // namespace weft
