#include "placement/actions/eviction_shortlist.h"

#include <algorithm>

namespace weft {
namespace {

bool ends_its_gang(const VictimIndex::Record& pod) {
  return pod.gang != nullptr && (pod.minimum == 0 || pod.gang->pods <= pod.minimum);
}

class DepartureLister {
 public:
  DepartureLister(const State& state, const Gang& preemptor, const GangAsk& ask,
                  const EvictionRules& rules, Hindrances& hindrances, Time now)
      : state_(state),
        rules_(rules),
        hindrances_(hindrances),
        priority_(preemptor.priority()),
        members_(static_cast<int>(ask.members.size())),
        now_(now) {
    if (rules.scope.within != kNoQueue) return;
    const Accounting& accounting = state.accounting();
    NodeBits& nodes = only_on_.emplace(accounting.list_nodes_under(rules.scope.queue));
    for (const auto* pods : {&accounting.departing(), &accounting.first_victims()}) {
      for (const auto& [arrival, pod] : *pods) nodes.set(*pod->entry.node, true);
    }
  }

  void list(NodeId id, const VictimIndex::Records& node, std::int64_t highest_rank,
            std::vector<Departure>& out) {
    if (only_on_ && !only_on_->contains(id)) return;
    for (const VictimIndex::Record& pod : node.pods) {
      if (pod.is_departing) {
        out.emplace_back(pod, Price());
      } else if (const auto rank = rank_of(pod);
                 rank && *rank <= highest_rank && !is_protected(pod)) {
        add(pod, *rank, out);
      }
    }
  }

 private:
  // Returns nothing if the preemptor has no grounds for evicting the pod.
  std::optional<std::int64_t> rank_of(const VictimIndex::Record& pod) {
    const QuotaScope& scope = rules_.scope;
    if (!pod.is_preemptible || pod.queue == kNoQueue) return std::nullopt;
    if (pod.is_idle) return kIdleRank;
    if (pod.is_scavenger) return kScavengerRank;
    if (pod.queue == scope.queue) {
      return pod.priority < priority_ ? std::optional(kOwnQueueRank) : std::nullopt;
    }
    if (scope.within == kNoQueue) return std::nullopt;
    const std::int64_t borrowed = borrowed_by(pod.queue);
    if (borrowed < 0 || (borrowed == 0 && pod.takes.gpus > 0)) return std::nullopt;
    const std::int64_t evicted = ends_its_gang(pod) ? pod.gang->gpu_parts : pod.charged_gpu_parts;
    return borrowed >= evicted ? kBorrowedRank : kPartlyBorrowedRank;
  }

  // It is negative for a queue that the preemptor cannot reclaim from, whatever that queue uses.
  std::int64_t borrowed_by(QueueId queue) {
    const Accounts& accounts = state_.accounting().accounts();
    if (borrowed_.empty()) borrowed_.resize(accounts.tree().queues().size());
    std::optional<std::int64_t>& borrowed = borrowed_[queue];
    if (borrowed) return *borrowed;
    if (accounts.tree().contains(rules_.scope.within, queue)) return *(borrowed = -1);
    for (const QueueId id : accounts.tree()[queue].path) {
      if (accounts.tree().contains(id, rules_.scope.queue)) break;
      const std::int64_t its = accounts.guarantee_use(id).borrowed();
      borrowed = std::min(borrowed.value_or(its), its);
    }
    return borrowed.value_or(kMaxAmount);
  }

  bool is_protected(const VictimIndex::Record& pod) {
    if (now_ < pod.protected_until && !rules_.ignores_protection) {
      hindrances_.more_at = std::min(hindrances_.more_at, pod.protected_until);
      return true;
    }
    hindrances_.has_candidates = true;
    if (pod.pdb == nullptr) return false;
    hindrances_.has_pdbs = true;
    return !rules_.ignores_pdbs && pod.pdb->disruptions_allowed == 0;
  }

  void add(const VictimIndex::Record& pod, std::int64_t rank, std::vector<Departure>& out) const {
    if (!ends_its_gang(pod)) {
      const Duration time_run = pod.running_since > now_ ? 0s : now_ - pod.running_since;
      out.emplace_back(pod, Price{{rank, pod.gang != nullptr ? 0 : 1, pod.priority},
                                  work_lost(pod.charged_gpu_parts, time_run)});
      return;
    }
    const auto sibling =
        std::ranges::find(out, pod.gang, [](const Departure& each) { return each.pod->gang; });
    if (sibling != out.end()) {
      sibling->frees += pod.takes;
      return;
    }
    // The whole gang is lost, but its other nodes may serve the preemptor's other members.
    const int nodes_sharing = std::min(pod.gang->nodes, members_);
    out.emplace_back(pod,
                     Price{{rank, 1, pod.priority}, pod.gang->work_lost(now_) / nodes_sharing});
  }

  const State& state_;
  const EvictionRules& rules_;
  Hindrances& hindrances_;
  const std::int32_t priority_;
  const int members_;
  const Time now_;
  NodeFilter only_on_;                                 // No pod on another node can leave.
  std::vector<std::optional<std::int64_t>> borrowed_;  // GPU parts, by queue.
};

}  // namespace

Shortlist EvictionShortlister::make(const Gang& preemptor, const GangAsk& ask,
                                    const EvictionRules& rules, Hindrances& hindrances, Time now,
                                    Extent extent, const std::optional<Price>& at_most) const {
  ShortlistAsk question{ask, rules.scope, reservations_.list_unused_preemptions(preemptor), extent,
                        at_most};
  std::ranges::copy_if(rules.respected, std::back_inserter(question.reservations),
                       &Reservation::keeps_capacity);
  std::ranges::copy(reservations_.windows().list(preemptor.windows),
                    std::back_inserter(question.reservations));
  DepartureLister lister(state_, preemptor, ask, rules, hindrances, now);
  return make_shortlist(admission_, index_, question,
                        std::bind_front(&DepartureLister::list, &lister));
}

bool is_as_estimated(const Price& price, const Shortlist& shortlist) {
  constexpr double kTolerance = 1.5;
  return price <= Price{shortlist.estimate.rank, kTolerance * shortlist.estimate.loss};
}

}  // namespace weft
