#include "placement/model/reason.h"

#include <array>

namespace weft {
namespace {

struct ReasonText {
  std::string_view name;
  std::string_view sentence;
};

// In the order of Reason.
constexpr auto kReasons = std::to_array<ReasonText>({
    {"GangIncomplete", "GangIncomplete: waiting for the rest of its gang"},
    {"NeverFits", "NeverFits: too large for the nodes it may use"},
    {"NoRoom", "NoRoom: waiting for free capacity"},
    {"Topology", "Topology: the free GPUs do not meet its topology requirements"},
    {"PodAffinity", "PodAffinity: no node with capacity meets the pod affinity and spread rules"},
    {"Invalid", "Invalid: one of its labels or annotations has an invalid value"},
    {"OverQuota", "OverQuota: its queue has no quota left for it"},
    {"Reserved", "Reserved: the free capacity is reserved for another workload"},
    {"PowerBudget", "PowerBudget: the free GPUs would draw too much power"},
    {"DisruptionBudget", "DisruptionBudget: the pods to preempt may not be evicted now"},
    {"Preempting", "Preempting: waiting for preempted pods to terminate"},
    {"BindFailed", "BindFailed: backing off after a failed Binding"},
    {"Maintenance", "Maintenance: the free capacity is on nodes in a maintenance window"},
    {"Booked", "Booked: the free capacity is booked for another queue"},
    {"Paused", "Paused: its queue is paused"},
    {"OverBudget", "OverBudget: its queue has used its budget of GPU-hours"},
});

}  // namespace

std::string_view name_of(Reason reason) {
  return kReasons.at(static_cast<std::size_t>(reason)).name;
}

std::string_view fixed_sentence(Reason reason) {
  return kReasons.at(static_cast<std::size_t>(reason)).sentence;
}

}  // namespace weft
