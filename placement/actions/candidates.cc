#include "placement/actions/candidates.h"

#include <unordered_set>

namespace weft {
namespace {

// So that among pods without GPUs, fewer are still better.
double size_of(const Pod& pod) { return to_gpus(pod.entry.charge.amounts[kGpu]) + 0.001; }

class VictimLister {
 public:
  VictimLister(Victims& out, const Accounting& accounting, const Cluster& cluster,
               const PdbTracker& budgets, const Victims::Claimant& claimant, Time now)
      : out_(out),
        accounting_(accounting),
        cluster_(cluster),
        budgets_(budgets),
        claimant_(claimant),
        now_(now) {}

  void add(Pod& pod) {
    if (pod.gang != nullptr) {
      add(*pod.gang);
    } else if (pod.runs() && is_fair_game(pod)) {
      include(open(nullptr, false), pod);
    }
  }

  void add(Gang& gang) {
    if (&gang == claimant_.gang || gang.gate.is_open() || !seen_.insert(&gang).second) return;
    std::vector<Pod*> core;
    for (Pod* pod : gang.members) {
      if (pod->phase == Phase::binding) return;
      if (pod->phase == Phase::bound && !pod->is_leaving(now_)) core.push_back(pod);
    }
    bool goes_whole = true;
    std::vector<std::size_t> followers;
    for (Pod* pod : split_off_elastic(gang, core)) {
      if (!is_fair_game(*pod)) {
        goes_whole = false;
        continue;
      }
      Candidate& elastic = open(nullptr, true);
      include(elastic, *pod);
      // The highest rank first, among those that have run as long.
      elastic.price.loss += size_of(*pod) * static_cast<double>(followers.size());
      followers.push_back(out_.candidates.size() - 1);
    }
    const bool only_keeps_room = core.empty() && !gang.vacancies.empty() && !gang.non_preemptible &&
                                 std::ranges::none_of(gang.members, &Pod::holds) &&
                                 may_take(gang.queue, gang.priority());
    const auto may_go = [this](const Pod* pod) { return is_fair_game(*pod); };
    if (!goes_whole || (core.empty() ? !only_keeps_room : !std::ranges::all_of(core, may_go))) {
      return;
    }

    Candidate& whole = open(&gang, false);
    whole.followers = std::move(followers);
    set_payer(whole, {gang.queue, gang.non_preemptible}, gang.priority());
    for (Pod* pod : core) include(whole, *pod);
    for (const Vacancy& vacancy : gang.vacancies) {
      whole.allocations.push_back(&vacancy.allocation);
      if (whole.charge.scope.queue != gang.queue) continue;
      whole.charge.amounts += amounts_of(cluster_, vacancy.allocation);
    }
  }

 private:
  // Those past the minimum, from the last rank. A gang that started in stages needs them all.
  static std::vector<Pod*> split_off_elastic(const Gang& gang, std::vector<Pod*>& core) {
    std::ptrdiff_t spare = std::ranges::count_if(core, &Pod::runs);
    int minimum = 1;
    for (const Pod* pod : gang.members) {
      const Membership& membership = pod->membership();
      if (membership.stage > 0 || !membership.later.empty()) return {};
      minimum = std::max(minimum, membership.minimum > 0 ? membership.minimum : kMaxGangSize);
    }
    spare -= minimum;
    std::ranges::sort(core, [](const Pod* a, const Pod* b) { return in_rank_order(b, a); });
    std::vector<Pod*> elastic;
    std::erase_if(core, [&](Pod* pod) {
      return pod->runs() && spare-- > 0 && elastic.emplace_back(pod) != nullptr;
    });
    return elastic;
  }

  bool may_take(QueueId queue, std::int32_t priority) const {
    const QuotaScope& scope = claimant_.scope;
    if (queue == scope.queue) return priority < claimant_.priority;
    return scope.within != kNoQueue && !accounting_.tree().contains(scope.within, queue);
  }

  bool is_fair_game(const Pod& pod) {
    const QueueId queue = pod.entry.charge.scope.queue;
    if (queue == kNoQueue || !pod.spec.terms.preemptible || !may_take(queue, pod.spec.priority) ||
        pod.evicted || claimant_.is_spoken_for(pod)) {
      return false;
    }
    // One that is being replaced has only its room to lose, unless it is stuck.
    if (pod.spec.terminating) return pod.ends_by(now_) != kNever;
    const Time safe_until =
        std::max(pod.spec.terms.bound_at + accounting_.tree()[queue].spec.min_runtime.value_or(0s),
                 pod.refused_until);
    if (now_ < safe_until) out_.more_at = std::min(out_.more_at, safe_until);
    return now_ >= safe_until;
  }

  Candidate& open(Gang* whole, bool is_elastic) {
    out_.wholes.push_back(whole);
    return out_.candidates.emplace_back(Candidate{.price = {{0, is_elastic ? 0 : 1, 0}}});
  }

  void set_payer(Candidate& candidate, const QuotaScope& scope, std::int32_t priority) const {
    const bool is_own = scope.queue == claimant_.scope.queue;
    candidate.charge.scope = scope;
    // Unless the queue may shrink, evicting its own pods must not earn it the right to reclaim.
    candidate.charge.limits_only =
        is_own && claimant_.scope.within != kNoQueue && !claimant_.scope.may_shrink;
    candidate.price.rank[0] = is_own ? 1 : 0;
    candidate.price.rank[2] = priority;
  }

  void include(Candidate& candidate, Pod& pod) {
    const Charge& charge = pod.entry.charge;
    if (candidate.pods.empty()) set_payer(candidate, charge.scope, pod.spec.priority);
    if (charge.scope.queue == candidate.charge.scope.queue) {
      candidate.charge.amounts += charge.amounts;
    }
    candidate.pods.push_back(&pod);
    candidate.allocations.push_back(&*pod.allocation);
    if (pod.spec.terminating) return;
    const auto seconds = std::max<Duration>(now_ - pod.spec.terms.bound_at, 0s) / 1s;
    candidate.price.loss += size_of(pod) * static_cast<double>(seconds + 1);

    const std::vector<const PdbSpec*> covering = budgets_.covering(pod.spec);
    for (const PdbSpec* budget : covering) {
      const auto [entry, fresh] = budget_indices_.try_emplace(budget, out_.budgets.size());
      if (fresh) out_.budgets.push_back(budget);
      // The API server evicts no pod that has two budgets, so it costs more than either allows.
      const int disruptions = covering.size() == 1 ? 1 : budget->disruptions_allowed + 1;
      candidate.budgets.insert(candidate.budgets.end(), static_cast<std::size_t>(disruptions),
                               entry->second);
    }
  }

  Victims& out_;
  const Accounting& accounting_;
  const Cluster& cluster_;
  const PdbTracker& budgets_;
  const Victims::Claimant& claimant_;
  const Time now_;
  std::unordered_set<const Gang*> seen_;
  std::map<const PdbSpec*, std::size_t> budget_indices_;
};

}  // namespace

Victims::Victims(const Accounting& accounting, const Cluster& cluster,
                 const PdbTracker& all_budgets, const Claimant& claimant,
                 std::span<Gang* const> keeping_room, Time now) {
  const QuotaScope& scope = claimant.scope;
  const std::vector<Pod*> pods = scope.within == kNoQueue
                                     ? accounting.list_lower(scope.queue, claimant.priority)
                                     : accounting.all_pods();
  candidates.reserve(pods.size());
  VictimLister lister(*this, accounting, cluster, all_budgets, claimant, now);
  for (Pod* pod : pods) lister.add(*pod);
  for (Gang* gang : keeping_room) lister.add(*gang);
}

std::vector<Candidate> list_by_end(std::span<Pod* const> pods_on_node, const Cluster& cluster,
                                   const Gang& waiting, Time now) {
  std::vector<Candidate> candidates;
  candidates.reserve(pods_on_node.size());
  for (Pod* pod : pods_on_node) {
    const double gpus =
        to_gpus(cluster[pod->allocation->node].parts_of(pod->allocation->resources));
    if ((pod->gang == &waiting && !pod->spec.terminating) || (!pod->spec.ours && gpus == 0)) {
      continue;
    }
    candidates.push_back({.pods = {pod},
                          .allocations = {&*pod->allocation},
                          .price = {{pod->ends_by(now).time_since_epoch().count()}, gpus + 0.001}});
  }
  return candidates;
}

}  // namespace weft
