#include "quota/guarantee.h"

#include <optional>

namespace weft {

GuaranteeUse::GuaranteeUse(const Bounds& guarantee, const Amounts& flexible, const Amounts& use)
    : guarantee_(guarantee), flexible_(flexible), use_(use) {
  for (Dimension model = kFirstModel; model < guarantee.size(); ++model) {
    if (guarantee[model]) named_ |= Dimensions{1} << model;
  }
}

Allotment GuaranteeUse::of_model(Dimension model) const {
  const std::int64_t stated = guarantee_[model].value_or(0);
  const std::int64_t left_by_others = guarantee_[kGpu].value_or(0) - (use_[kGpu] - use_[model]);
  return {model, std::clamp(left_by_others, stated, stated + flexible_[model]), use_[model]};
}

Allotment GuaranteeUse::of_others() const {
  std::int64_t guaranteed = guarantee_[kGpu].value_or(0);
  for (Dimension model = kFirstModel; model < guarantee_.size(); ++model) {
    if (has(named_, model)) guaranteed -= of_model(model).covered();
  }
  return {kGpu, std::max<std::int64_t>(guaranteed, 0), use_.gpus_except(named_)};
}

std::vector<Allotment> GuaranteeUse::allotments() const {
  std::vector<Allotment> all;
  for (Dimension model = kFirstModel; model < guarantee_.size(); ++model) {
    if (has(named_, model)) all.push_back(of_model(model));
  }
  all.push_back(of_others());
  return all;
}

// If the label matches several named models, the one with the least left decides.
Allotment GuaranteeUse::allotment_for(Dimensions models) const {
  std::optional<Allotment> tightest;
  for (Dimension model = kFirstModel; model < guarantee_.size(); ++model) {
    if (!has(named_ & models, model)) continue;
    const Allotment each = of_model(model);
    if (!tightest || each.left() < tightest->left()) tightest = each;
  }
  return tightest ? *tightest : of_others();
}

Allotment GuaranteeUse::sum_for(std::span<const Dimensions> kinds) const {
  Allotment sum;
  std::int64_t left_for_others = 0;
  Dimensions counted = 0;
  for (const Dimensions models : kinds) {
    const Allotment each = allotment_for(models);
    if (has(counted, each.dimension)) continue;
    const bool is_named = each.dimension != kGpu;
    sum = {counted == 0 ? each.dimension : kGpu,
           sum.guaranteed + (is_named ? each.guaranteed : each.covered()),
           sum.used + each.covered()};
    if (!is_named) left_for_others = each.guaranteed - each.covered();
    counted |= Dimensions{1} << each.dimension;
  }
  // What is left for the other models includes what the named ones have yet to use.
  sum.guaranteed = std::max(sum.guaranteed, sum.used + left_for_others);
  return sum;
}

std::int64_t GuaranteeUse::borrowed() const {
  std::int64_t covered = of_others().covered();
  for (Dimension model = kFirstModel; model < guarantee_.size(); ++model) {
    if (has(named_, model)) covered += of_model(model).covered();
  }
  return std::max<std::int64_t>(use_[kGpu] - covered, 0);
}

}  // namespace weft
