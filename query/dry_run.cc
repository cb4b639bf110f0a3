#include "query/dry_run.h"

namespace weft {

DryRun::DryRun(StateSnapshot state) : now_(state.as_of), scheduler_(std::move(state)) { settle(); }

void DryRun::add(std::vector<PodSpec> pods) {
  for (PodSpec& pod : pods) {
    pod.parked = Parked::by_weft;
    pod.membership.owner_unseen = false;
    scheduler_.upsert_pod(std::move(pod), now_);
  }
  settle();
}

// Preemptions take turns to evict, so each gets its own only once the last one's writes are done.
void DryRun::settle() {
  for (bool wrote = true; std::exchange(wrote, false);) {
    scheduler_.advance(now_);
    for (const Effect& effect : scheduler_.take_effects()) {
      const auto* write = std::get_if<PodWrite>(&effect);
      if (write == nullptr) continue;
      PodSpec pod = scheduler_.pods().at(write->pod.uid).spec;
      pod.version += '+';
      write->apply_to(pod);
      WriteResult result{.uid = write->pod.uid};
      if (!std::holds_alternative<PodWrite::Evict>(write->action)) result.pod = std::move(pod);
      scheduler_.finish_write(std::move(result), now_);
      wrote = true;
    }
  }
}

}  // namespace weft
