#include "placement/actions/eviction_causes.h"

#include <fmt/format.h>

#include "placement/actions/rolling_update.h"

namespace weft {

EvictionCause describe_idle_eviction(const Pod& victim, std::string_view preemptor,
                                     const QueueTree& tree) {
  return {.reason = "EvictedAsIdle",
          .text = fmt::format(
              "Evicted{}{}, because {} GPUs have been idle for longer than queue {} allows.",
              preemptor.empty() ? "" : " to free capacity for ", preemptor,
              victim.gang != nullptr ? "all its gang's" : "its",
              tree[victim.entry.charge.scope.queue].spec.name),
          .is_idle = true};
}

EvictionCause describe_preemption(const Pod& victim, const Gang& gang, const Pod& lead,
                                  const QueueTree& tree) {
  const QueueId victims_queue = victim.entry.charge.scope.queue;
  const std::string& queue = tree[gang.queue].spec.name;
  if (victim.idle.is_first_victim()) {
    EvictionCause cause = describe_idle_eviction(victim, describe(gang, lead), tree);
    cause.for_gang = gang.key;
    return cause;
  }
  if (victim.spec.terms.scavenger) {
    return {victims_queue == gang.queue ? "Preempted" : "Reclaimed",
            fmt::format("Evicted to free capacity for {}, because this pod is scavenger work: it "
                        "has weft.scheduler/preemptible: always.",
                        describe(gang, lead)),
            gang.key};
  }
  if (supersedes(lead, victim)) {
    return {"Preempted",
            fmt::format("Evicted to free capacity for {}, which replaces it in a rolling update.",
                        describe(gang, lead)),
            gang.key};
  }
  if (victims_queue == gang.queue) {
    return {"Preempted",
            fmt::format("Evicted to free capacity for {}, which has priority {} in queue {}; this "
                        "pod has priority {}.",
                        describe(gang, lead), gang.priority(), queue, victim.priority()),
            gang.key};
  }
  return {"Reclaimed",
          fmt::format("Evicted to free capacity for {}: queue {} reclaims its guarantee, which "
                      "queue {} had borrowed.",
                      describe(gang, lead), queue, tree[victims_queue].spec.name),
          gang.key};
}

EvictionCause describe_move(const Gang& gang, const Pod& lead, const std::string& node) {
  return {.reason = "Moved",
          .text = fmt::format(
              "Evicted to free capacity for {}, because this pod is movable. Capacity on {} "
              "is reserved for its replacement.",
              describe(gang, lead), node),
          .for_gang = gang.key,
          .moves_to = node};
}

}  // namespace weft
