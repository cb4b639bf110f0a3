#include "query/dry_run.h"

#include <utility>

namespace weft {

DryRun::DryRun(StateSnapshot state) : now_(state.as_of), scheduler_(std::move(state)) { settle(); }

void DryRun::add(std::vector<PodSpec> pods) {
  for (PodSpec& pod : pods) {
    pod.parked = Parked::by_weft;
    pod.membership.owner_unseen = false;
    api_.create(std::move(pod), now_);
  }
  settle();
}

// Advances the scheduler until it stops writing. One pass is not enough, because only one
// preemption evicts at a time, and the next begins only when the writes of the previous one are
// done.
void DryRun::settle() {
  for (bool wrote = true; std::exchange(wrote, false);) {
    scheduler_.catch_up(now_);
    for (const Effect& effect : scheduler_.take_effects()) {
      const auto* write = std::get_if<PodWrite>(&effect);
      if (write == nullptr) continue;
      api_.perform(*write, now_);
      wrote = true;
    }
  }
}

}  // namespace weft
