#include "quota/accounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.h"

namespace weft {
namespace {

// A queue's current borrowing counts as if it had lasted for this fraction of the half-life. That
// divides GPUs fairly when many become free at once, while recent usage still decides over the long
// run.
constexpr double kWeightOfThePresent = 1.0 / 48;

bool counts_gpus(Dimension dimension) { return dimension == kGpu || dimension >= kFirstModel; }

double in_hours(Duration duration) { return static_cast<double>(duration.count()) / 3'600'000; }

void tighten(Headroom::Bound& bound, const Headroom::Bound& other) {
  if (other.left() < bound.left()) bound = other;
}

}  // namespace

std::optional<Dimension> Headroom::find_excess(const Amounts& more) const {
  for (Dimension each = 0; each < bounds.size(); ++each) {
    if (more[each] > 0 && more[each] > bounds[each].left()) return each;
  }
  return std::nullopt;
}

std::int64_t Headroom::gpus_left(Dimensions models) const {
  if (only_models != 0 && (models & only_models) == 0) return 0;
  std::int64_t left = bounds[kGpu].left();
  for (Dimension each = kFirstModel; each < bounds.size(); ++each) {
    if (has(models, each)) left = std::min(left, bounds[each].left());
  }
  return left;
}

void Headroom::spend(const Amounts& amounts) {
  for (Dimension each = 0; each < bounds.size(); ++each) bounds[each].used += amounts[each];
}

void Accounts::configure(std::shared_ptr<const QueueTree> tree, Duration half_life) {
  const RecentUse recent = recent_use();
  tree_ = std::move(tree);
  half_life_ = half_life;
  accounts_.clear();
  for (const Queue& queue : tree_->queues()) accounts_.push_back({.guarantee = queue.guarantee});
  restore(recent, now_);
}

std::string Accounts::set_capacity(const Amounts& capacity) {
  std::vector<std::string> shortages;
  for (Dimension each = 0; each < tree_->dimensions(); ++each) {
    long double guaranteed = 0;
    for (const Queue& queue : tree_->queues()) {
      if (queue.parent == kNoQueue) guaranteed += queue.guarantee[each].value_or(0);
    }
    const bool shrinks = guaranteed > capacity[each];
    for (QueueId id = 0; id < accounts_.size(); ++id) {
      auto& guarantee = accounts_[id].guarantee[each] = (*tree_)[id].guarantee[each];
      if (!shrinks || !guarantee) continue;
      guarantee = std::llround(static_cast<long double>(*guarantee) * capacity[each] / guaranteed);
    }
    if (!shrinks) continue;
    shortages.push_back(
        fmt::format("{} and the healthy nodes have {}",
                    tree_->describe(each, std::llround(std::min(guaranteed, 4e18L))),
                    tree_->describe(each, capacity[each])));
  }
  return shortages.empty() ? ""
                           : fmt::format(
                                 "The queues are guaranteed {}, so each guarantee is "
                                 "shrunk in proportion.",
                                 join(shortages, "; "));
}

double Accounts::decay(Duration elapsed) const {
  return half_life_ == 0s ? 0 : std::exp2(-in_hours(elapsed) / in_hours(half_life_));
}

double Accounts::borrowed_gpus(const Account& account) {
  return to_gpus(std::max<std::int64_t>(account.use[kGpu] - gpus_in(account.guarantee), 0));
}

void Accounts::pass_time(Time now) {
  if (now <= now_) return;
  const double kept = now_ == Time() ? 1 : decay(now - now_);
  const double hours_added = (1 - kept) * in_hours(half_life_) / std::numbers::ln2;
  for (Account& account : accounts_) {
    account.recent = account.recent * kept + borrowed_gpus(account) * hours_added;
  }
  now_ = now;
}

void Accounts::adjust(const Charge& charge, std::int64_t sign) {
  if (charge.scope.queue == kNoQueue) return;
  for (const QueueId id : (*tree_)[charge.scope.queue].path) {
    (charge.limits_only ? accounts_[id].limits_only : accounts_[id].use).add(charge.amounts, sign);
  }
  if (charge.scope.non_preemptible) {
    accounts_[charge.scope.queue].non_preemptible_use.add(charge.amounts, sign);
  }
}

void Accounts::bound_by_guarantee(Headroom& headroom, const QuotaScope& scope,
                                  const Amounts& use) const {
  const QueueId queue = scope.within;
  const Bounds& guaranteed = guarantee(queue);
  Dimensions models = 0;
  for (Dimension each = 0; each < guaranteed.size(); ++each) {
    const auto most = guaranteed[each];
    if (!most || (scope.by_gpus && !counts_gpus(each)) || (scope.by_model && each == kGpu)) {
      continue;
    }
    tighten(headroom.bounds[each], {*most, use[each], queue, true});
    if (each >= kFirstModel) models |= Dimensions{1} << each;
  }
  if (guaranteed[kGpu] && !scope.by_model) return;
  if (models == 0) tighten(headroom.bounds[kGpu], {0, use[kGpu], queue, true});
  if (headroom.only_models == 0) headroom.only_models = models;
}

std::optional<std::int64_t> Accounts::limit(QueueId queue, Dimension dimension) const {
  std::optional<std::int64_t> most = (*tree_)[queue].limit[dimension];
  for (const auto& [until, rise] : (*tree_)[queue].grants) {
    if (most && now_ < until) {
      most = std::min(*most + rise[dimension].value_or(0), std::int64_t{1} << 61);
    }
  }
  return most;
}

Headroom Accounts::headroom(const QuotaScope& scope) const {
  Headroom headroom{.bounds = std::vector<Headroom::Bound>(tree_->dimensions())};
  if (scope.queue == kNoQueue) return headroom;
  for (const QueueId id : (*tree_)[scope.queue].path) {
    for (Dimension each = 0; each < tree_->dimensions(); ++each) {
      const std::optional<std::int64_t> most = limit(id, each);
      if (!most) continue;
      tighten(headroom.bounds[each], {*most, use(id)[each] + accounts_[id].limits_only[each], id});
    }
  }
  if (scope.non_preemptible && tree_->has_guarantees()) {
    bound_by_guarantee(headroom, {.within = scope.queue, .by_gpus = false},
                       accounts_[scope.queue].non_preemptible_use);
  }
  if (scope.within != kNoQueue) bound_by_guarantee(headroom, scope, use(scope.within));
  return headroom;
}

Headroom Accounts::headroom_in_guarantee(const QuotaScope& scope) const {
  Headroom headroom{.bounds = std::vector<Headroom::Bound>(tree_->dimensions())};
  bound_by_guarantee(headroom, scope, use(scope.within));
  return headroom;
}

bool Accounts::has_guarantee_for(QueueId queue, const Amounts& work) const {
  const Bounds& guaranteed = guarantee(queue);
  if (work[kGpu] > 0) return gpus_in(guaranteed) > 0;
  return (work[kCpu] > 0 && guaranteed[kCpu] > 0) || (work[kMemory] > 0 && guaranteed[kMemory] > 0);
}

bool Accounts::stays_within_guarantee(const QuotaScope& scope, const Amounts& work) const {
  return !headroom_in_guarantee(scope).find_excess(work);
}

bool Accounts::borrows_more_than(const QuotaScope& scope, const Amounts& work) const {
  const Headroom headroom = headroom_in_guarantee(scope);
  for (Dimension each = 0; each < headroom.bounds.size(); ++each) {
    if (work[each] > 0 && headroom.bounds[each].left() < -work[each]) return true;
  }
  return false;
}

bool Accounts::exceeds_some_model(QueueId queue, const Amounts& work) const {
  const Bounds& guaranteed = guarantee(queue);
  for (Dimension model = kFirstModel; model < guaranteed.size(); ++model) {
    if (guaranteed[model] && use(queue)[model] + work[kGpu] > guaranteed[model]) return true;
  }
  return false;
}

// A workload with GPUs is judged only by its GPUs, since otherwise a generous CPU guarantee would
// protect any number of borrowed GPUs. A workload without GPUs counts as borrowed if its CPU or its
// memory is.
bool Accounts::has_borrowed_for(QueueId queue, const Amounts& victim, QueueId preemptor) const {
  const Bounds& guaranteed = guarantee(queue);
  const auto is_judged_by = [&](Dimension each) { return guaranteed[each] && victim[each] > 0; };
  const auto stays_above = [&](Dimension each) {
    return use(queue)[each] - victim[each] >= guaranteed[each];
  };
  if (victim[kGpu] == 0) {
    return (!is_judged_by(kCpu) && !is_judged_by(kMemory)) ||
           (is_judged_by(kCpu) && stays_above(kCpu)) ||
           (is_judged_by(kMemory) && stays_above(kMemory));
  }
  // If both queues have a guarantee for the victim's GPU model, that guarantee decides, even if the
  // victim's queue leaves other guaranteed GPUs idle.
  bool is_settled_by_a_model = false;
  for (Dimension model = kFirstModel; model < guaranteed.size(); ++model) {
    if (!is_judged_by(model)) continue;
    if (!stays_above(model)) return false;
    is_settled_by_a_model |=
        victim[model] == victim[kGpu] && preemptor != kNoQueue && guarantee(preemptor)[model] > 0;
  }
  return is_settled_by_a_model || !is_judged_by(kGpu) || stays_above(kGpu);
}

bool Accounts::can_reclaim(const Charge& victim, const QuotaScope& preemptor) const {
  return std::ranges::all_of((*tree_)[victim.scope.queue].path, [&](QueueId id) {
    return tree_->contains(id, preemptor.queue) ||
           has_borrowed_for(id, victim.amounts, preemptor.within);
  });
}

// Queues below their guarantee come first. Among them, those that would stay within it with
// `gpu_parts` added come before the others.
Standing Accounts::standing(QueueId queue, std::int64_t gpu_parts) const {
  const double present = half_life_ == 0s ? 1 : in_hours(half_life_) * kWeightOfThePresent;
  Standing standing;
  for (const QueueId id : (*tree_)[queue].path) {
    const Account& account = accounts_[id];
    const std::int64_t used = account.use[kGpu];
    const std::int64_t guaranteed = gpus_in(account.guarantee);
    const double weight = (*tree_)[id].spec.weight;
    if (used < guaranteed) {
      standing.emplace_back(used + gpu_parts <= guaranteed ? 0 : 1,
                            to_gpus(used) / to_gpus(guaranteed));
    } else {
      const double borrowed = account.recent + present * borrowed_gpus(account);
      standing.emplace_back(2, weight > 0 ? borrowed / weight : HUGE_VAL);
    }
  }
  std::ranges::reverse(standing);
  return standing;
}

RecentUse Accounts::recent_use() const {
  RecentUse recent;
  for (QueueId id = 0; id < accounts_.size(); ++id) {
    if (accounts_[id].recent > 0) recent[(*tree_)[id].key] = accounts_[id].recent;
  }
  return recent;
}

void Accounts::restore(const RecentUse& recent, Time as_of) {
  const double kept = decay(std::max<Duration>(now_ - as_of, 0s));
  for (QueueId id = 0; id < accounts_.size(); ++id) {
    const auto known = recent.find((*tree_)[id].key);
    accounts_[id].recent = known == recent.end() ? 0 : known->second * kept;
  }
}

}  // namespace weft
