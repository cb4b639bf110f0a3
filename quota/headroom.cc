#include "quota/headroom.h"

#include <algorithm>
#include <utility>

namespace weft {

void Headroom::add_gpu_guarantee(QueueId queue, const GuaranteeUse& guarantee) {
  Bound in_all{kGpu, 0, 0, queue, /*is_guarantee=*/true};
  for (const Allotment& each : guarantee.allotments()) {
    add({each.dimension, each.guaranteed, each.used, queue, /*is_guarantee=*/true,
         each.dimension == kGpu ? guarantee.named_models() : 0});
    const Allotment stated = guarantee.stated(each.dimension);
    if (each.dimension != kGpu && each.guaranteed > stated.guaranteed) {
      const Allotment total = guarantee.stated(kGpu);
      add({kGpu, total.guaranteed, total.used, queue, /*is_guarantee=*/true, 0, stated});
    }
    in_all.most += each.guaranteed;
    in_all.used += each.covered();
  }
  if (guarantee.named_models() != 0) add(in_all);
}

std::optional<Headroom::Bound> Headroom::find(const Amounts& work, bool are_models_known) const {
  const auto order = [](const Bound& bound) { return std::pair(bound.dimension, bound.left()); };
  std::optional<Bound> found;
  for (const Bound& bound : bounds_) {
    if (bound.depends_on_models() && !are_models_known) continue;
    const bool is_exceeded = bound.applies_to(work) && work[bound.dimension] > bound.left();
    if (is_exceeded && (!found || order(bound) < order(*found))) found = bound;
  }
  return found;
}

bool Headroom::could_ever_admit(const Amounts& demand) const {
  return std::ranges::all_of(bounds_, [&](const Bound& bound) {
    return bound.depends_on_models() || demand[bound.dimension] <= bound.most;
  });
}

std::int64_t Headroom::gpus_left(Dimensions models) const {
  std::int64_t left = std::numeric_limits<std::int64_t>::max();
  for (const Bound& bound : bounds_) {
    const bool applies = bound.dimension == kGpu ? (bound.except_models & models) == 0
                                                 : has(models, bound.dimension);
    if (applies && !bound.only_beyond) left = std::min(left, bound.left());
  }
  return left;
}

void Headroom::spend(const Amounts& amounts) {
  for (Bound& bound : bounds_) bound.used += amounts[bound.dimension];
}

void Headroom::spend(const Amounts& amounts, std::span<const QueueId> queues) {
  for (Bound& bound : bounds_) {
    if (std::ranges::count(queues, bound.queue) > 0) bound.used += amounts[bound.dimension];
  }
}

}  // namespace weft
