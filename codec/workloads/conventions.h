// Tables that map other schedulers' and controllers' conventions to weft's own keys. Each foreign
// key is an alias of one of weft's, and each kind of object is described by paths into its JSON.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "placement/model/rules.h"

namespace weft {

// weft's own keys, without their prefix.
namespace word {
inline constexpr std::string_view kGang = "gang";
inline constexpr std::string_view kSize = "gang-size";
inline constexpr std::string_view kQueue = "queue";
inline constexpr std::string_view kRank = "rank";
inline constexpr std::string_view kRequire = "require-topology";
inline constexpr std::string_view kPrefer = "prefer-topology";
inline constexpr std::string_view kSegmentSize = "segment-size";
inline constexpr std::string_view kSegmentLevel = "segment-topology";
inline constexpr std::string_view kParallelism = "parallelism";
inline constexpr std::string_view kClass = "class";
inline constexpr std::string_view kSpot = "spot";
inline constexpr std::string_view kPreemptible = "preemptible";
inline constexpr std::string_view kMaxRuntime = "max-runtime";
inline constexpr std::string_view kExpectedRuntime = "expected-runtime";
inline constexpr std::string_view kTopologyWait = "topology-wait";
inline constexpr std::string_view kMovable = "movable";
inline constexpr std::string_view kCostCenter = "cost-center";
inline constexpr std::string_view kIsolation = "isolation";
inline constexpr std::string_view kRestartOnGpuFailure = "restart-on-gpu-failure";
}  // namespace word

// Others' keys that are more than an alias.
namespace convention {
// A topology under a key that starts so is meant for the pod's pod set, and not for its gang.
inline constexpr std::string_view kPodSetKeys = "kueue.x-k8s.io/podset-";
inline constexpr std::string_view kPodSet = "kueue.x-k8s.io/podset|kueue.x-k8s.io/role-hash";
inline constexpr std::string_view kPodSetRequiredTopology =
    "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view kPodSetGroup = "kueue.x-k8s.io/podset-group-name";
// Kueue has admitted the pod, and meets those topologies itself by node selectors.
inline constexpr std::string_view kAdmittedByKueue = "kueue.x-k8s.io/workload";
inline constexpr std::string_view kSubgroupTopology =
    "leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology";
inline constexpr std::string_view kSubgroupIndex = "leaderworkerset.sigs.k8s.io/subgroup-index";
inline constexpr std::string_view kSubgroupPolicy =
    "leaderworkerset.sigs.k8s.io/subgroup-policy-type";
inline constexpr std::string_view kCompletionIndex = "batch.kubernetes.io/job-completion-index";
inline constexpr std::string_view kTrainingOperator = "training.kubeflow.org/operator-name";
// The Deployment controller puts these on each ReplicaSet.
inline constexpr std::string_view kRevision = "deployment.kubernetes.io/revision";
inline constexpr std::string_view kDesiredReplicas = "deployment.kubernetes.io/desired-replicas";
inline constexpr std::string_view kMaxReplicas = "deployment.kubernetes.io/max-replicas";
}  // namespace convention

// The key under which a pod's or its owner's activeDeadlineSeconds is stored, alongside its labels
// and annotations.
inline constexpr std::string_view kDeadlineKey = "spec.activeDeadlineSeconds";
// The same for a PodGroup's priority class.
inline constexpr std::string_view kPriorityClassKey = "spec.priorityClassName";

struct Alias {
  std::string_view word;
  std::string_view key;
  // Converts a value that cannot simply be copied. It gets the object's other keys too, and may
  // throw BadInput.
  std::optional<std::string> (*read)(const std::string& value, const Labels& keys) = nullptr;
};

// In order of precedence.
std::span<const Alias> aliases();

// Paths are dotted, "a|b" selects the first of those paths that exists, and "." is the value
// itself. An empty path leads nowhere.

// Each key, with the path to its value.
using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

// One item of an object, or a list or a map of them.
struct Items {
  std::string_view path;
  enum Form : std::uint8_t { one, list, map } form = one;
  std::string_view name;  // In a list, the path to each item's name. For one item, the name itself.
};

// Where a kind of object describes the pods that it creates. The paths start at each item.
struct PodSets {
  Items items;
  std::string_view groups;      // The number of groups of pods. Defaults to 1.
  std::string_view min_groups;  // `groups` is kept within these two.
  std::string_view max_groups;
  std::string_view suspend;      // If it is true, there are no groups.
  std::string_view each;         // The number of pods in each group. Defaults to 1.
  std::string_view completions;  // How many must complete in each group. It limits `each`.
  std::string_view minimum;      // How many pods it needs to start. Defaults to all.
  std::string_view pod;          // Its pod template.
  std::string_view leader_pod;   // The template of the first pod of each group, if that differs.
  std::string_view waits_for;    // The pod sets that are created before it.
  // The pods of one replica start together. These give their number and their topology.
  std::string_view replica_size;
  Fields replica_fields;
  // These start at the object, and tell what will never run again.
  std::string_view completed_pods;
  std::string_view failed_indexes;
  std::string_view completed_groups;  // A list of {name, succeeded}.
};

// Where a PodGroup declares roles. The paths start at each item.
struct SubRoles {
  Items items;
  std::string_view named_by;  // The pod key that names the role, or the pod set that it lies in.
  std::string_view minimum;
  std::string_view parent;
  std::string_view min_sub_roles;  // With `parent`, the object's spec may have it too.
  // With these, the item is a policy. It selects pods, and splits them into sub-roles by the values
  // of some labels. `minimum` and `fields` are then those of each sub-role.
  std::string_view selector;
  std::string_view split_by;
  Fields fields;
};

// A path or a key, and a value that it has.
using Condition = std::pair<std::string_view, std::string_view>;

// A rule that detects a controller that creates some members only after others are running.
struct Staging {
  enum Order : std::uint8_t { together, roles_in_turn, launcher_last, leader_first, one_by_one };

  std::string_view path;
  std::string_view equals;  // "*" for any value; "!x" for anything but x.
  Order order;
};

// A kind of object that carries information about a pod's gang.
struct Kind {
  std::string_view name;
  std::vector<std::string_view> collections;  // The API paths that may serve it.
  bool is_namespaced = true;
  // The pod keys that name the object. If empty, the pod's controller reference names it.
  std::string_view named_by;
  // If several kinds have that key, this must be part of the pod's operator name or controller
  // kind.
  std::string_view operator_name;
  std::vector<Condition> outsiders;  // Pods with one of these keys are no members of the gang.
  bool is_group = false;             // It exists to make a gang, as a PodGroup does.
  std::string_view is_void;          // A group that has this path says nothing about its pods.
  bool makes_a_gang = true;          // Its pods form a gang even if `gang` is not set.
  std::string_view split_by;         // A pod key: one gang for each of its values.
  std::string_view gangs;            // The path to the number of those gangs.
  std::string_view surge;            // How many more an update may add, perhaps as a percentage.
  // These pod keys give a member's pod set, its group and its replica.
  std::string_view role_key;
  std::string_view group_key;
  std::string_view replica_key;
  Fields role_aliases;  // Other values of `role_key`, each with the pod set that it means.
  // A minimum that the object states is at the cost of this pod set only, if that is enough.
  std::string_view elastic_set;
  std::string_view scheduler;   // The path to the schedulerName for templates that have none.
  std::string_view is_elastic;  // If it is true, each pod set needs only its `min_groups`.
  std::string_view ending;      // With one of kEndingPhases there, it replaces no pod.
  // The pods' owner creates them only once a scheduler has moved this phase on from Pending.
  std::string_view admission_phase;
  // Its operator may fail the job over an evicted pod, unless this flag is set first.
  std::string_view suspend_to_evict;
  Fields fields;
  std::vector<PodSets> pod_sets;
  std::vector<SubRoles> sub_roles;
  std::vector<Staging> staging;

  bool is(std::string_view api_version, std::string_view kind) const;
};

inline constexpr auto kEndingPhases = std::to_array<std::string_view>(
    {"Aborting", "Aborted", "Completing", "Completed", "Terminating", "Terminated", "Failed"});

// In order of precedence.
std::span<const Kind> kinds();
// A ReplicaSet never forms a gang. weft reads it to learn its revision, and that it will not
// replace a lost pod.
const Kind& replica_set_kind();
// weft reads only whether its rollout is paused.
const Kind& deployment_kind();
const Kind& priority_class_kind();
const Kind& claim_kind();
const Kind& volume_kind();
const Kind& storage_class_kind();

// The kind that an owner reference points to, or null.
const Kind* find_kind(std::string_view api_version, std::string_view kind);

bool is_spot_node(const Labels& labels);

}  // namespace weft
