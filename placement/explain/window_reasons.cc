#include "placement/explain/window_reasons.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "placement/search/admission.h"

namespace weft {

Refusal describe_closed(std::span<const Allocation> allocations,
                        std::span<const WindowReservation* const> windows, const State& state,
                        Time now) {
  const WindowReservation* first =
      std::ranges::min(windows, {}, [&](const WindowReservation* each) {
        const auto is_there = [&](const Allocation& one) { return each->nodes.contains(one.node); };
        return std::pair(std::ranges::none_of(allocations, is_there), each->from);
      });
  const Window& window = first->window;
  const Amounts amounts = amounts_of(state.cluster(), allocations);
  const Dimension main = amounts[kGpu] > 0 ? kGpu : kCpu;
  const std::string asked = state.accounting().tree().describe(main, amounts[main]);
  const std::string_view advice =
      now < window.from
          ? " A pod whose weft.scheduler/max-runtime and grace period end before that "
            "begins may use the capacity, unless a PodDisruptionBudget covers it."
          : "";
  if (window.is_booking()) {
    return {Reason::booked,
            fmt::format("Asks for {}; the free capacity is kept for queue {} by {}.{}", asked,
                        window.queue, window.describe(), advice)};
  }
  return {Reason::maintenance, fmt::format("Asks for {}; the free capacity is on nodes in {}.{}",
                                           asked, window.describe(), advice)};
}

std::string mention_windows(const GangAsk& ask, std::span<const WindowReservation* const> windows,
                            const Cluster& cluster) {
  const Request& request = *std::ranges::max(ask.members, {}, [](const Ask& member) {
                              return member.request->resources.gpus;
                            }).request;
  for (const WindowReservation* each : windows) {
    const auto could_use = [&](NodeId id) { return could_ever_hold(cluster[id], request); };
    if (!each->nodes.any(could_use)) continue;
    const Window& window = each->window;
    if (!window.is_booking()) {
      return fmt::format(" It may not use the {} in {}.",
                         count_of(std::ssize(each->allocations), "node"), window.describe());
    }
    return fmt::format(" It may not use the GPUs that are kept for queue {} by {}.", window.queue,
                       window.describe());
  }
  return "";
}

}  // namespace weft
