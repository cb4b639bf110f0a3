#include "placement/search/victim_offers.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace weft {
namespace {

using Index = VictimPool::Index;

// The cheapest set of victims that makes capacity for more members on one node.
struct Offer {
  Price each;
  DomainId leaf = 0;
  std::vector<Index> candidates;

  bool operator>(const Offer& other) const {
    return std::tie(each, leaf) > std::tie(other.each, other.leaf);
  }
};

// Makes one node's offer for a shape of which `wanted` members still lack a slot.
class OfferMaker {
 public:
  OfferMaker(VictimPool& pool, DomainId leaf, const Shape& shape, int wanted)
      : pool_(pool), leaf_(leaf), node_(pool.node_of(leaf)), shape_(shape), wanted_(wanted) {}

  std::optional<Offer> make() {
    std::span<const Index> among = pool_.by_node()[static_cast<std::size_t>(node_)];
    std::vector<Index> with_blockers = pool_.rules().list_distant_blockers(shape_, node_);
    if (!with_blockers.empty()) {
      with_blockers.insert(with_blockers.begin(), among.begin(), among.end());
      among = with_blockers;
    }
    if (among.empty() || !could_ever_hold(pool_.cluster()[node_], *shape_.request) ||
        !shape_.filter.meets_affinity(node_)) {
      return std::nullopt;
    }
    for (; std::exchange(could_do_better_, false); among = among.subspan(1)) {
      if (auto offer = make_from(among)) return offer;
    }
    return std::nullopt;
  }

 private:
  int slots() const { return pool_.slots_on(node_, shape_); }

  void set_released(Trial& trial, Index index, bool is_victim) const {
    const VictimRules& rules = pool_.rules();
    for (const Allocation* allocation : pool_[index].allocations) {
      if (allocation->node == node_ || (rules.count(index) && rules.count(*allocation))) {
        is_victim ? trial.release(*allocation) : trial.allocate(*allocation);
      }
    }
  }

  // Removes the candidates in `among`, cheapest first, until one more member fits on the node.
  std::optional<Offer> make_from(std::span<const Index> among) {
    VictimMarks& marks = pool_.marks();
    const int before = slots();
    Trial trial(pool_.cluster());
    std::vector<Index> marked;
    bool gained = false;
    for (auto next = among.begin(); next != among.end() && !gained; ++next) {
      const std::size_t known = marked.size();
      if (marks.is_victim(*next) || pool_.rules().is_needed(*next)) continue;
      could_do_better_ |= !marks.mark(*next, marked) && known > 0;
      for (const Index each : std::span(marked).subspan(known)) set_released(trial, each, true);
      gained = slots() > before;
    }
    const bool cuts_a_guarantee = marks.any_partly_borrowed(marked);
    marks.unmark(marked);
    if (!gained) return std::nullopt;

    Offer offer{.leaf = leaf_, .candidates = keep_needed(marked, before, trial)};
    offer.each = price_each_slot(offer.candidates, std::min(slots() - before, wanted_));
    // The victims taken so far may have used up most of what the candidates' queues had borrowed.
    if (cuts_a_guarantee && marks.would_be_partly_borrowed(offer.candidates)) {
      offer.each.rank = std::max(offer.each.rank, {kPartlyBorrowedRank});
    }
    return offer;
  }

  // The last victim is certainly needed. The earlier ones are reprieved, the most expensive first,
  // as long as the node keeps more slots than it had `before`.
  std::vector<Index> keep_needed(std::span<const Index> marked, int before, Trial& trial) const {
    std::vector<Index> needed{marked.back()};
    for (std::size_t i = marked.size() - 1; i-- > 0;) {
      const bool follows = std::ranges::any_of(needed, [&](Index leader) {
        return std::ranges::count(pool_[leader].followers, marked[i]) > 0;
      });
      set_released(trial, marked[i], false);
      if (!follows && slots() > before) continue;
      set_released(trial, marked[i], true);
      needed.push_back(marked[i]);
    }
    return needed;
  }

  // A candidate that spans several nodes frees capacity on the others too, so its loss is divided
  // among more slots.
  Price price_each_slot(std::span<const Index> victims, int gain) const {
    Price each;
    for (const Index index : victims) {
      const Candidate& victim = pool_[index];
      const auto here = std::ranges::count(victim.allocations, node_, &Allocation::node);
      const auto nodes = std::ssize(victim.allocations) / std::max<std::ptrdiff_t>(here, 1);
      const auto freed = std::clamp<std::ptrdiff_t>(gain * nodes, 1, std::max(wanted_, 1));
      each += {victim.price.rank, victim.price.loss / static_cast<double>(freed)};
    }
    return each;
  }

  VictimPool& pool_;
  const DomainId leaf_;
  const NodeId node_;
  const Shape& shape_;
  const int wanted_;
  // A candidate was refused after others were marked, so starting from a later one may succeed.
  bool could_do_better_ = true;
};

// A victim that a rule counts may open all the nodes of its domain.
std::set<DomainId> leaves_opened_by(const VictimTrial& trial, std::span<const Index> victims,
                                    const Shape& shape) {
  VictimPool& pool = trial.pool();
  std::set<DomainId> found = trial.leaves_under(victims);
  for (const Index index : victims) {
    if (!pool.rules().count(index)) continue;
    for (auto [leaf, end] = trial.leaves(); leaf < end; ++leaf) {
      if (pool.rules().shares_a_domain(index, shape, pool.node_of(leaf))) found.insert(leaf);
    }
  }
  return found;
}

std::optional<Fit> find_best_slot(const VictimTrial& trial, const Shape& shape) {
  const VictimPool& pool = trial.pool();
  const NodeScorer scorer(pool.cluster(), pool.admission().planner().fragmentation(),
                          *shape.request);
  std::optional<Fit> best;
  for (auto [leaf, end] = trial.leaves(); leaf < end; ++leaf) {
    const NodeId node = pool.node_of(leaf);
    if (pool.slots_on(node, shape) > 0) scorer.keep_better(best, scorer.score(node));
  }
  return best;
}

}  // namespace

bool free_slots(VictimTrial& trial, const Shape& shape, int wanted) {
  if (wanted <= 0) return true;
  VictimPool& pool = trial.pool();
  const auto [first, end] = trial.leaves();
  std::vector<int> slots(end - first);
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto look_at = [&, base = first](DomainId leaf) {
    slots[leaf - base] = pool.slots_on(pool.node_of(leaf), shape);
    if (auto offer = OfferMaker(pool, leaf, shape, wanted).make()) offers.push(*std::move(offer));
  };
  for (DomainId leaf = first; leaf < end; ++leaf) look_at(leaf);

  while (wanted > 0 && !offers.empty()) {
    // Victims taken since the offer was made may have changed its price.
    auto offer = OfferMaker(pool, offers.top().leaf, shape, wanted).make();
    offers.pop();
    if (!offer) continue;
    if (!offers.empty() && *offer > offers.top()) {
      offers.push(*std::move(offer));
      continue;
    }
    const std::size_t known = trial.victims().size();
    for (const Index index : offer->candidates) trial.take(index);
    for (const DomainId leaf : leaves_opened_by(trial, trial.victims().subspan(known), shape)) {
      wanted -= pool.slots_on(pool.node_of(leaf), shape) - slots[leaf - first];
      look_at(leaf);
    }
  }
  return wanted <= 0;
}

bool free_missing_slots(VictimTrial& trial) {
  return std::ranges::all_of(trial.pool().shapes(), [&](const Shape& shape) {
    return free_slots(trial, shape, shape.count() - trial.count_slots(shape));
  });
}

bool free_slots_in_order(VictimTrial& trial) {
  VictimPool& pool = trial.pool();
  const GangAsk& gang = pool.ask().gang;
  if (gang.members.size() < 2 || pool.rules().empty()) return false;
  std::vector<Allocation> placed;
  for (std::size_t member = 0; member < gang.members.size(); ++member) {
    const Shape shape = std::move(sort_into_shapes(pool.cluster(), gang, std::span(&member, 1))[0]);
    if (shape.gpus() == 0 && pool.shapes()[0].gpus() > 0) continue;
    if (trial.count_slots(shape) == 0 && !free_slots(trial, shape, 1)) return false;
    const std::optional<Fit> best = find_best_slot(trial, shape);
    if (!best) return false;
    trial.allocate(
        placed.emplace_back(best->allocation_for(pool.cluster(), *shape.request, shape.profile)));
  }
  for (const Allocation& allocation : placed) trial.release(allocation);
  return true;
}

}  // namespace weft
