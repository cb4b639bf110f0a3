#include "placement/search/rails.h"

#include <algorithm>

#include "placement/search/fit.h"

namespace weft {

void Rails::add(GpuSet gpus) {
  constexpr std::size_t kMostTried = 16;
  if (!gpus.empty() && in_use_.size() < kMostTried && std::ranges::count(in_use_, gpus) == 0) {
    in_use_.push_back(gpus);
  }
}

GpuSet Rails::choose(const Node& node, const Request& request, GpuSet own_choice,
                     GpuSet free_on_all) {
  if (own_choice.empty() || own_choice == node.free_gpus()) {
    add(own_choice);
    return own_choice;
  }
  const WiringFacts& facts = node.devices->facts();
  const Wiring best = facts.measure(own_choice);
  const auto as_good = [&](GpuSet gpus) {
    if (gpus.size() != own_choice.size() || !can_allocate(node, request, {.gpus = gpus})) {
      return false;
    }
    const Wiring wiring = facts.measure(gpus);
    return wiring.slowest_link == best.slowest_link && wiring.bandwidth == best.bandwidth;
  };
  if (const auto rail = std::ranges::find_if(in_use_, as_good); rail != in_use_.end()) return *rail;
  const auto shared =
      node.devices->choose(free_on_all & node.free_gpus(), own_choice.size(), request.locality);
  const GpuSet chosen = shared && as_good(shared->gpus) ? shared->gpus : own_choice;
  add(chosen);
  return chosen;
}

}  // namespace weft
