#include "placement/actions/candidates.h"

#include <unordered_set>

#include "placement/state/elastic_members.h"

namespace weft {
namespace {

double loss_of(const Pod& pod, Duration time_run) {
  return work_lost(pod.entry.charge.amounts[kGpu], time_run);
}

class VictimLister {
 public:
  VictimLister(const State& state, const Reservations& reservations, const Gang& preemptor,
               const EvictionRules& rules, Time now)
      : state_(state),
        reservations_(reservations),
        preemptor_(preemptor),
        rules_(rules),
        scope_(rules.scope),
        now_(now),
        kept_for_bookings_(reservations.windows()
                               .find_booked(preemptor.windows, /*leavers_stay=*/false, {}, now)
                               .covering) {}

  EvictionCandidates list() && {
    const std::vector<Pod*> pods = list_pods();
    if (rules_.among) among_.insert(pods.begin(), pods.end());
    state_.cluster().count_steps(std::ssize(pods));
    out_.candidates.reserve(pods.size());
    for (Pod* pod : pods) add(*pod);
    // A gang's reservations go with the gang, even if none of its members runs.
    for (const auto& [sort_key, gang] : reservations_.owners(Reservation::Kind::member)) add(*gang);
    rank_partly_borrowed();
    return std::move(out_);
  }

 private:
  std::vector<Pod*> list_pods() const {
    if (rules_.among) return *rules_.among;
    if (rules_.shortlisted) return {rules_.shortlisted->begin(), rules_.shortlisted->end()};
    const Accounting& accounting = state_.accounting();
    return scope_.within == kNoQueue ? accounting.list_lower(scope_.queue, preemptor_.priority())
                                     : accounting.all_pods();
  }

  void add(Pod& pod) {
    if (pod.gang != nullptr) {
      add(*pod.gang);
    } else if (pod.runs() && may_evict(pod)) {
      include(open(nullptr, false), pod);
    }
  }

  void add(Gang& gang) {
    if (&gang == &preemptor_ || &gang == rules_.spared_gang) return;
    if (gang.gate.is_open() || !seen_.insert(&gang).second) return;
    std::vector<Pod*> core;
    for (Pod* pod : gang.members) {
      if (pod->phase == Phase::binding) return;
      // Evicting a stuck member would free nothing, and it does not protect the others.
      if (pod->phase == Phase::bound && !pod->is_leaving(now_) && !pod->is_stuck(now_)) {
        core.push_back(pod);
      }
    }
    bool goes_whole = true;
    std::vector<std::size_t> followers;
    const auto may_go = [this](const Pod* pod) { return may_evict(*pod); };
    std::unordered_set<const Pod*> surplus;
    for (const std::vector<Pod*>& pods : list_elastic(gang)) {
      surplus.insert(pods.begin(), pods.end());
      if (!std::ranges::all_of(pods, may_go)) {
        goes_whole = false;
        continue;
      }
      Candidate& elastic = open(nullptr, true);
      for (Pod* pod : pods) include(elastic, *pod);
      // Among members that have run equally long, the highest rank is the cheapest.
      elastic.price.loss += loss_of(*pods.front(), 0s) * static_cast<double>(followers.size());
      followers.push_back(out_.candidates.size() - 1);
    }
    std::erase_if(core, [&](const Pod* pod) { return surplus.contains(pod); });
    std::ranges::sort(core, [](const Pod* a, const Pod* b) { return in_rank_order(b, a); });
    const std::span<const Reservation> reserved = reservations_.of(gang, Reservation::Kind::member);
    const bool is_only_reserved = core.empty() && !reserved.empty() && !gang.non_preemptible &&
                                  std::ranges::none_of(gang.members, &Pod::holds) &&
                                  may_take(gang.queue, gang.priority(), gang.is_scavenger);
    if (!goes_whole || (core.empty() ? !is_only_reserved : !std::ranges::all_of(core, may_go))) {
      return;
    }

    Candidate& whole = open(&gang, false);
    whole.followers = std::move(followers);
    set_scope(whole, {gang.queue, gang.non_preemptible}, gang.priority(), gang.is_scavenger);
    for (Pod* pod : core) include(whole, *pod);
    for (const Reservation& member : reserved) {
      whole.allocations.push_back(&member.allocations.front());
      if (whole.charge.scope.queue == gang.queue) whole.charge.amounts += member.charge.amounts;
    }
  }

  bool may_take(QueueId queue, std::int32_t priority, bool is_first_victim) const {
    if (is_first_victim || rules_.ignores_queues) return true;
    if (queue == scope_.queue) return rules_.ignores_priority || priority < preemptor_.priority();
    return scope_.within != kNoQueue && !state_.accounting().tree().contains(scope_.within, queue);
  }

  // Whether the pod's capacity is due to pass to a queue head.
  bool is_needed_by_head(const Pod& pod) const {
    return std::ranges::any_of(rules_.respected, [&](const Reservation* head) {
      return head->keeps_capacity() && head->is_on(pod.allocation->node) &&
             head->counts_on(pod, now_);
    });
  }

  // Whether the gang could take the pod's quota from a head that waits for it.
  bool is_awaited_for_quota(const Pod& pod) const {
    const QueueTree& tree = state_.accounting().tree();
    const QueueId top = tree[scope_.queue].path.back();
    return tree.contains(top, pod.entry.charge.scope.queue) &&
           std::ranges::any_of(rules_.respected, [&](const Reservation* head) {
             return head->needs_quota_of(pod) && tree.contains(top, head->owner->queue);
           });
  }

  // A queue that reclaims by evicting its own pods gets no lasting right, since those may restart
  // as borrowers. So it spares work that could then reclaim in return, or two queues would
  // evict each other for ever.
  bool could_reclaim_in_return(const Pod& pod) const {
    const Charge& charge = pod.entry.charge;
    if (!scope_.may_shrink || pod.is_first_victim() || charge.scope.queue == scope_.queue) {
      return false;
    }
    const Accounting& accounting = state_.accounting();
    const Charge lower =
        accounting.sum_lower(charge.scope.queue, pod.entry.priority).value_or(Charge());
    return accounting.accounts().how_borrowed(charge, scope_.queue, lower.amounts) ==
           Borrowed::none;
  }

  bool may_evict(const Pod& pod) {
    const QueueId queue = pod.entry.charge.scope.queue;
    if (queue == kNoQueue || !pod.spec.terms.preemptible || pod.is_victim() ||
        !may_take(queue, pod.entry.priority, pod.is_first_victim()) ||
        rules_.spared_nodes.contains(pod.allocation->node) || rules_.spared_pods.contains(&pod) ||
        (rules_.among && !among_.contains(&pod)) || is_awaited_for_quota(pod) ||
        could_reclaim_in_return(pod)) {
      return false;
    }
    // A pod that is being replaced has only its capacity to lose.
    if (pod.spec.terminating || rules_.ignores_protection) return true;
    const Time until = protected_until(pod, state_.accounting().tree());
    if (now_ < until) out_.more_at = std::min(out_.more_at, until);
    return now_ >= until;
  }

  Candidate& open(Gang* whole, bool is_elastic) {
    out_.ended_gangs.push_back(whole);
    return out_.candidates.emplace_back(Candidate{.price = {{0, is_elastic ? 0 : 1, 0}}});
  }

  void set_scope(Candidate& candidate, const QuotaScope& scope, std::int32_t priority,
                 bool is_scavenger) const {
    const bool is_own = scope.queue == scope_.queue;
    candidate.charge.scope = scope;
    // Unless the queue may shrink, evicting its own pods must not earn it the right to reclaim.
    candidate.charge.limits_only =
        is_scavenger || (is_own && scope_.within != kNoQueue && !scope_.may_shrink);
    candidate.price.rank[0] = is_own ? kOwnQueueRank : kBorrowedRank;
    if (is_scavenger) candidate.price.rank[0] = kScavengerRank;
    candidate.price.rank[2] = priority;
  }

  void rank_partly_borrowed() {
    const Accounts& accounts = state_.accounting().accounts();
    for (Candidate& candidate : out_.candidates) {
      if (candidate.price.rank[0] != kBorrowedRank) continue;
      Charge with_followers = candidate.charge;
      for (const std::size_t each : candidate.followers) {
        with_followers.amounts += out_.candidates[each].charge.amounts;
      }
      if (accounts.how_borrowed(with_followers, scope_.queue) != Borrowed::wholly) {
        candidate.price.rank[0] = kPartlyBorrowedRank;
      }
    }
  }

  void include(Candidate& candidate, Pod& pod) {
    const Charge& charge = pod.entry.charge;
    if (candidate.pods.empty()) {
      set_scope(candidate, charge.scope, pod.entry.priority, pod.spec.terms.scavenger);
      if (pod.idle.is_first_victim()) candidate.price.rank[0] = kIdleRank;
    }
    if (charge.scope.queue == candidate.charge.scope.queue) {
      candidate.charge.amounts += charge.amounts;
    }
    candidate.pods.push_back(&pod);
    if (!is_needed_by_head(pod) && !kept_for_bookings_.contains(&pod)) {
      candidate.allocations.push_back(&*pod.allocation);
    }
    if (pod.spec.terminating) return;
    candidate.price.loss += loss_of(pod, pod.time_run(now_));

    const std::vector<const PdbSpec*> covering = state_.pdbs().covering(pod.spec);
    for (const PdbSpec* pdb : covering) {
      const auto [entry, fresh] = pdb_indices_.try_emplace(pdb, out_.pdbs.size());
      if (fresh) out_.pdbs.push_back(pdb);
      // The API server evicts no pod that two PodDisruptionBudgets cover, so such a pod costs more
      // than either allows.
      const int disruptions = covering.size() == 1 ? 1 : pdb->disruptions_allowed + 1;
      candidate.pdbs.insert(candidate.pdbs.end(), static_cast<std::size_t>(disruptions),
                            entry->second);
    }
  }

  const State& state_;
  const Reservations& reservations_;
  const Gang& preemptor_;
  const EvictionRules& rules_;
  const QuotaScope& scope_;
  const Time now_;
  const std::set<const Pod*> kept_for_bookings_;
  EvictionCandidates out_;
  std::unordered_set<const Gang*> seen_;
  std::unordered_set<const Pod*> among_;
  std::map<const PdbSpec*, std::size_t> pdb_indices_;
};

}  // namespace

EvictionCandidates list_for_eviction(const State& state, const Reservations& reservations,
                                     const Gang& preemptor, const EvictionRules& rules, Time now) {
  return VictimLister(state, reservations, preemptor, rules, now).list();
}

std::vector<int> count_disruptions_allowed(const EvictionCandidates& listed, const PdbTracker& pdbs,
                                           Time now) {
  std::vector<int> allowed;
  allowed.reserve(listed.pdbs.size());
  for (const PdbSpec* pdb : listed.pdbs) allowed.push_back(pdbs.allowed(*pdb, now));
  return allowed;
}

Time protected_until(const Pod& pod, const QueueTree& tree) {
  const Duration min_runtime = tree[pod.entry.charge.scope.queue].spec.min_runtime.value_or(0s);
  // An earlier leader's clock may have put the Binding in the future.
  if (pod.spec.terms.scavenger || min_runtime == 0s) return pod.refused_until;
  return std::max(pod.spec.terms.bound_at + min_runtime, pod.refused_until);
}

}  // namespace weft
