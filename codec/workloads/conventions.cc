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
    {kRequire, convention::kPodSetRequiredTopology},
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
    {kSegmentLevel, convention::kSubgroupTopology},
    {kRequire, "alpha.jobset.sigs.k8s.io/exclusive-topology"},
    {"size-if-no-owner", "env PET_NNODES", lower_bound},
    {kRank, "leaderworkerset.sigs.k8s.io/worker-index"},
    {kRank, "training.kubeflow.org/replica-index"},
    {kRank, convention::kCompletionIndex},
    {kRank, "volcano.sh/task-index"},
    {kRank, "ray.io/replica-host-index"},
    {kRank, "apps.kubernetes.io/pod-index"},
});

}  // namespace

std::span<const Alias> aliases() { return kAliases; }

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
