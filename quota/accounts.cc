#include "quota/accounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/text.h"

namespace weft {
namespace {

// A queue's current borrowing counts as if it had lasted for this fraction of the half-life. That
// divides GPUs fairly when many become free at once, while recent usage still decides over the long
// run.
constexpr double kWeightOfThePresent = 1.0 / 48;

double in_hours(Duration duration) { return static_cast<double>(duration.count()) / 3'600'000; }

Borrowed judge(std::int64_t over_guarantee, std::int64_t victim) {
  if (over_guarantee <= 0) return Borrowed::none;
  return over_guarantee >= victim ? Borrowed::wholly : Borrowed::partly;
}

double per_weight(double amount, const Queue& queue) {
  return queue.spec.weight > 0 ? amount / queue.spec.weight : HUGE_VAL;
}

}  // namespace

void Accounts::configure(std::shared_ptr<const QueueTree> tree, Duration half_life) {
  const RecentUse recent = recent_use();
  tree_ = std::move(tree);
  half_life_ = half_life;
  accounts_.clear();
  spent_budgets_.clear();
  has_unmeasured_budgets_ = true;
  for (const Queue& queue : tree_->queues()) {
    accounts_.push_back({.scaled_guarantee = queue.guarantee});
  }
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
      auto& guarantee = accounts_[id].scaled_guarantee[each] = (*tree_)[id].guarantee[each];
      if (!shrinks || !guarantee) continue;
      guarantee = std::llround(static_cast<long double>(*guarantee) * capacity[each] / guaranteed);
    }
    if (!shrinks) continue;
    shortages.push_back(
        fmt::format("{} and the healthy nodes have {}",
                    tree_->describe(each, std::llround(std::min(guaranteed, 4e18L))),
                    tree_->describe(each, capacity[each])));
  }
  return shortages.empty()
             ? ""
             : fmt::format(
                   "The queues are guaranteed {}, so not every guarantee can be met at once.",
                   join(shortages, "; "));
}

double Accounts::decay(Duration elapsed) const {
  return half_life_ == 0s ? 0 : std::exp2(-in_hours(elapsed) / in_hours(half_life_));
}

GuaranteeUse Accounts::scaled_guarantee_use(QueueId queue) const {
  return {accounts_[queue].scaled_guarantee, (*tree_)[queue].flexible, use(queue)};
}

void Accounts::pass_time(Time now) {
  if (now <= now_) return;
  const double kept = now_ == Time() ? 1 : decay(now - now_);
  const double hours_added = (1 - kept) * in_hours(half_life_) / std::numbers::ln2;
  for (QueueId id = 0; id < accounts_.size(); ++id) {
    double& recent = accounts_[id].recent;
    recent = recent * kept + to_gpus(scaled_guarantee_use(id).borrowed()) * hours_added;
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
  const Queue& queue = (*tree_)[scope.within];
  headroom.add_gpu_guarantee(scope.within, {queue, use});
  if (scope.by_gpus) return;
  for (const Dimension each : {kGpu, kCpu, kMemory}) {
    const std::optional<std::int64_t> most = queue.guarantee[each];
    if (most) headroom.add({each, *most, use[each], scope.within, /*is_guarantee=*/true});
  }
}

std::optional<std::int64_t> Accounts::limit(QueueId queue, Dimension dimension) const {
  return tree_->limit_at(queue, dimension, now_);
}

bool Accounts::set_spent_budgets(std::map<QueueId, Time> resets_at) {
  has_unmeasured_budgets_ = false;
  const bool has_changed = resets_at != spent_budgets_;
  spent_budgets_ = std::move(resets_at);
  return has_changed;
}

std::optional<QueueStop> Accounts::find_stop(QueueId queue) const {
  std::optional<QueueStop> longest;
  for (const QueueId id : (*tree_)[queue].path) {
    const auto spent = spent_budgets_.find(id);
    const bool is_paused = (*tree_)[id].spec.paused;
    if (!is_paused && spent == spent_budgets_.end()) continue;
    const QueueStop stop{id, is_paused ? kNever : spent->second};
    if (!longest || stop.until >= longest->until) longest = stop;
  }
  return longest;
}

Headroom Accounts::headroom(const QuotaScope& scope) const {
  Headroom headroom;
  if (scope.queue == kNoQueue) return headroom;
  for (const QueueId id : (*tree_)[scope.queue].path) {
    for (Dimension each = 0; each < tree_->dimensions(); ++each) {
      const std::optional<std::int64_t> most = limit(id, each);
      if (most) headroom.add({each, *most, use(id)[each] + use_of_limit_only(id)[each], id});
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
  Headroom headroom;
  bound_by_guarantee(headroom, scope, use(scope.within));
  return headroom;
}

bool Accounts::has_guarantee_for(QueueId queue, const Amounts& work) const {
  const Bounds& guaranteed = (*tree_)[queue].guarantee;
  if (work[kGpu] > 0) return gpus_in(guaranteed) > 0;
  return (work[kCpu] > 0 && guaranteed[kCpu] > 0) || (work[kMemory] > 0 && guaranteed[kMemory] > 0);
}

bool Accounts::stays_within_guarantee(const QuotaScope& scope, const Amounts& demand,
                                      std::span<const Dimensions> kinds) const {
  return scope.by_gpus ? demand[kGpu] <= guarantee_use(scope.within).sum_for(kinds).left()
                       : !headroom_in_guarantee(scope).find_excess(demand);
}

QueueId Accounts::find_guarantor(QueueId queue, const GpuDemand& demand) const {
  if (demand.parts == 0 || !tree_->has_guarantees()) return kNoQueue;
  for (const QueueId id : (*tree_)[queue].path) {
    if (demand.parts <= guarantee_use(id).sum_for(demand.kinds).left()) return id;
  }
  return kNoQueue;
}

bool Accounts::is_guaranteed(QueueId queue, const Amounts& placed) const {
  return placed[kGpu] > 0 && std::ranges::any_of((*tree_)[queue].path, [&](QueueId within) {
           return has_guarantee_for(within, placed) &&
                  !headroom_in_guarantee({.within = within}).find_breach(placed);
         });
}

bool Accounts::borrows_more_than(const QuotaScope& scope, const Amounts& work) const {
  // Models that the guarantee does not name get only what all the others leave.
  const GuaranteeUse guarantee = guarantee_use(scope.within);
  if (work.gpus_except(guarantee.named_models()) > 0 && guarantee.borrowed() > work[kGpu]) {
    return true;
  }
  const Headroom headroom = headroom_in_guarantee(scope);
  return std::ranges::any_of(headroom.bounds(), [&](const Headroom::Bound& bound) {
    return bound.applies_to(work) && bound.left() < -work[bound.dimension];
  });
}

// A workload with GPUs is judged only by its GPUs, since otherwise a generous CPU guarantee would
// protect any number of borrowed GPUs. A workload without GPUs counts as borrowed if its CPU or its
// memory is.
Borrowed Accounts::how_borrowed_by(QueueId queue, const Amounts& used,
                                   const Amounts& victim) const {
  const Bounds& guaranteed = (*tree_)[queue].guarantee;
  std::optional<Borrowed> found;
  if (victim[kGpu] == 0) {
    for (const Dimension each : {kCpu, kMemory}) {
      if (!guaranteed[each] || victim[each] == 0) continue;
      found = std::max(found, {judge(used[each] - *guaranteed[each], victim[each])});
    }
    return found.value_or(Borrowed::wholly);
  }
  const GuaranteeUse guarantee((*tree_)[queue], used);
  const auto add = [&](Dimensions models, std::int64_t parts) {
    if (parts == 0) return;
    const Borrowed its = judge(-guarantee.allotment_for(models).left(), parts);
    found = found.value_or(its) == its ? its : Borrowed::partly;
  };
  add(0, victim.gpus_except(guarantee.named_models()));
  for (Dimension model = kFirstModel; model < victim.size(); ++model) {
    if (has(guarantee.named_models(), model)) add(Dimensions{1} << model, victim[model]);
  }
  return found.value_or(Borrowed::none);
}

Borrowed Accounts::how_borrowed(const Charge& victim, QueueId preemptor,
                                const Amounts& disregarded) const {
  Borrowed least = Borrowed::wholly;
  for (const QueueId id : (*tree_)[victim.scope.queue].path) {
    if (tree_->contains(id, preemptor)) continue;
    least = std::min(least, disregarded.size() == 0
                                ? how_borrowed_by(id, use(id), victim.amounts)
                                : how_borrowed_by(id, use(id).beyond(disregarded), victim.amounts));
  }
  return least;
}

// Queues below their guarantee come first. Among them, those that would stay within it with the
// next gang come before the others.
Standing Accounts::standing(QueueId queue, const GpuDemand& next, std::int64_t given) const {
  Standing standing;
  for (const QueueId id : (*tree_)[queue].path) {
    standing.push_back(standing_among_siblings(id, next, given));
  }
  std::ranges::reverse(standing);
  return standing;
}

Standing::value_type Accounts::standing_among_siblings(QueueId queue, const GpuDemand& next,
                                                       std::int64_t given) const {
  const GuaranteeUse guarantee = scaled_guarantee_use(queue);
  Allotment allotment = guarantee.sum_for(next.kinds);
  allotment.used += given;
  if (allotment.left() > 0) {
    return {next.parts <= allotment.left() ? 0 : 1,
            to_gpus(allotment.used) / to_gpus(allotment.guaranteed)};
  }
  const double present = half_life_ == 0s ? 1 : in_hours(half_life_) * kWeightOfThePresent;
  const double borrowed = to_gpus(guarantee.borrowed() - allotment.left());
  return {2, per_weight(accounts_[queue].recent + present * borrowed, (*tree_)[queue])};
}

Standing Accounts::scavenger_standing(QueueId queue, std::int64_t given) const {
  return {{3, per_weight(to_gpus(use_of_limit_only(queue)[kGpu] + given), (*tree_)[queue])}};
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
