// Why a pod waits. The names of the reasons appear in Events and in metric labels.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

enum class Reason : std::uint8_t {
  gang_incomplete,
  never_fits,
  no_room,
  topology,
  pod_affinity,
  invalid,
  over_quota,
  reserved,
  power_budget,
  disruption_budget,
  preempting,
  bind_failed,
  maintenance,
  booked,
  paused,
  over_budget
};
inline constexpr int kReasonCount = static_cast<int>(Reason::over_budget) + 1;

// As an Event spells it: "NoRoom".
std::string_view name_of(Reason reason);

// The message returned to kube-scheduler. It is constant for each reason, because kube-scheduler
// retries a pod immediately when the text changes.
std::string_view fixed_sentence(Reason reason);

// Returns false if the pod, its gang, its queue or the cluster has to change before the pod can
// start.
constexpr bool is_cured_by_waiting(Reason reason) {
  return reason != Reason::invalid && reason != Reason::never_fits &&
         reason != Reason::gang_incomplete && reason != Reason::paused &&
         reason != Reason::over_budget;
}

// Whether a node autoscaler could let the pod start.
constexpr bool is_cured_by_nodes(Reason reason) {
  return reason == Reason::never_fits || reason == Reason::no_room || reason == Reason::topology ||
         reason == Reason::pod_affinity || reason == Reason::reserved ||
         reason == Reason::disruption_budget || reason == Reason::maintenance ||
         reason == Reason::booked;
}

struct Refusal {
  Reason reason = Reason::no_room;
  std::string detail;

  bool operator==(const Refusal&) const = default;
};

}  // namespace weft
