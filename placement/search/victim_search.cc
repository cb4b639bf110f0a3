#include "placement/search/victim_search.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include <set>
#include <utility>
#include "placement/search/shapes.h"
#include "placement/search/statement.h"
#include "placement/search/victim_enumeration.h"
#include "placement/search/victim_rules.h"

namespace weft {
namespace {

// The search's work limits: the domains that it tries, and the failed placements that it runs while
// trying to reprieve victims.
constexpr std::size_t kMaxDomainsTried = 8;
constexpr int kMaxFailedReprieves = 64;

using Index = VictimMarks::Index;

class VictimSearch {
 public:
  VictimSearch(Admission& admission, const VictimAsk& ask)
      : admission_(admission),
        cluster_(admission.cluster()),
        accounts_(admission.accounts()),
        network_(admission.planner().networks().for_layout(ask.gang.layout)),
        ask_(ask),
        candidates_(ask.candidates),
        shapes_(sort_into_shapes(cluster_, ask.gang)),
        rules_(cluster_, candidates_, shapes_),
        demand_(demand_of(ask.gang)),
        marks_(accounts_, ask),
        cheapest_first_(candidates_.size()),
        on_node_(cluster_.nodes().size()) {
    // Members without GPUs may be placed outside the domain, and seldom lack capacity.
    if (shapes_[0].gpus() > 0) std::erase_if(shapes_, [](auto& each) { return each.gpus() == 0; });
    std::iota(cheapest_first_.begin(), cheapest_first_.end(), 0);
    std::ranges::sort(cheapest_first_, [this](Index a, Index b) { return is_cheaper(a, b); });
    Statement at_best(cluster_, accounts_);
    for (const Index index : cheapest_first_) {
      if (shares_a_quota(index)) at_best.refund(candidates_[index].charge);
      for (const Allocation* allocation : candidates_[index].allocations) {
        std::vector<Index>& here = on_node_[static_cast<std::size_t>(allocation->node)];
        if (here.empty() || here.back() != index) here.push_back(index);
      }
    }
    best_headroom_ = accounts_.headroom(ask.quota);
  }

  std::optional<VictimSet> run() {
    if (best_headroom_.find_excess(demand_)) return std::nullopt;
    const std::vector<DomainId> scopes = rank_scopes();
    for (const DomainId scope : scopes) {
      const Attempt attempt(*this, scope);
      if (free_missing_slots() && complete()) return conclude();
    }
    if (!marks_.has_refused()) return std::nullopt;
    for (const DomainId scope : scopes) {
      const Attempt attempt(*this, scope);
      if (free_slots_in_order() && complete()) return conclude();
    }
    VictimEnumeration enumeration(cluster_, ask_, marks_, rules_, on_node_);
    for (auto [scope, end] = list_scopes(); scope < end; ++scope) {
      const Attempt attempt(*this, scope);
      const auto found = enumeration.find(describe_scope());
      if (!found) continue;
      for (const Index index : *found) take(index);
      if (complete()) return conclude();
    }
    return std::nullopt;
  }

 private:
  // The search within one domain. The destructor restores all the victims that it took.
  struct Attempt {
    Attempt(VictimSearch& owner, DomainId scope) : search(owner), trial(owner.cluster_) {
      search.scope_ = scope;
      search.trial_ = &trial;
    }
    ~Attempt() { search.marks_.unmark(std::exchange(search.victims_, {})); }
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;

    VictimSearch& search;
    mutable Trial trial;  // The search changes it.
  };

  // The cheapest set of victims that makes capacity for more members on one node.
  struct Offer {
    Price each;
    DomainId leaf = 0;
    std::vector<Index> candidates;

    bool operator>(const Offer& other) const {
      return std::tie(each, leaf) > std::tie(other.each, other.leaf);
    }
  };

  bool is_cheaper(Index a, Index b) const {
    return std::tie(candidates_[a].price, a) < std::tie(candidates_[b].price, b);
  }
  bool is_under(QueueId queue, Index index) const {
    const QueueId own = candidates_[index].charge.scope.queue;
    return own != kNoQueue && accounts_.tree().contains(queue, own);
  }
  bool shares_a_quota(Index index) const {
    return is_under(accounts_.tree()[ask_.quota.queue].path.back(), index);
  }
  NodeId node_of(DomainId leaf) const { return static_cast<NodeId>(network_[leaf].host); }
  Network::Run leaves() const { return network_.under(scope_, network_.node_depth()); }

  std::optional<DomainId> leaf_in_scope(NodeId node) const {
    const auto leaf = network_.leaf_of(static_cast<std::size_t>(node));
    const auto [first, end] = leaves();
    return leaf >= first && leaf < end ? leaf : std::nullopt;
  }

  Price price_of(std::span<const Index> some) const {
    Price price;
    for (const Index index : some) price += candidates_[index].price;
    return price;
  }

  bool take(Index index) {
    const std::size_t before = victims_.size();
    if (marks_.is_victim(index) || rules_.is_needed(index) || !marks_.mark(index, victims_)) {
      return false;
    }
    for (const Index each : std::span(victims_).subspan(before)) {
      for (const Allocation* allocation : candidates_[each].allocations) {
        trial_->release(*allocation);
      }
    }
    return true;
  }

  // Freeing capacity, one node at a time.

  int slots_on(NodeId id, const Shape& shape) const {
    const Node& node = cluster_[id];
    const std::int64_t each = node.parts_of(shape.request->resources);
    std::int64_t most = shape.most_allowed_on(id, shape.count());
    if (each > 0) most = std::min(most, best_headroom_.gpus_left(node.models) / each);
    return most > 0 ? count_slots(node, *shape.request, static_cast<int>(most)) : 0;
  }

  int slots_in_scope(const Shape& shape) const {
    int slots = 0;
    for (auto [leaf, end] = leaves(); leaf < end; ++leaf) slots += slots_on(node_of(leaf), shape);
    return slots;
  }

  void set_released(Trial& trial, Index index, NodeId node, bool is_victim) const {
    for (const Allocation* allocation : candidates_[index].allocations) {
      if (allocation->node == node || (rules_.count(index) && rules_.count(*allocation))) {
        is_victim ? trial.release(*allocation) : trial.allocate(*allocation);
      }
    }
  }

  // Removes the candidates in `among`, cheapest first, until one more member fits on the node. Sets
  // `met_a_refusal` if a candidate was refused after others were marked, in which case starting
  // from a later candidate might do better.
  std::optional<Offer> make_offer(DomainId leaf, std::span<const Index> among, const Shape& shape,
                                  int wanted, bool& met_a_refusal) {
    const NodeId node = node_of(leaf);
    const int before = slots_on(node, shape);
    Trial trial(cluster_);
    std::vector<Index> marked;
    bool gained = false;
    for (auto next = among.begin(); next != among.end() && !gained; ++next) {
      const std::size_t known = marked.size();
      if (marks_.is_victim(*next) || rules_.is_needed(*next)) continue;
      met_a_refusal |= !marks_.mark(*next, marked) && known > 0;
      for (const Index each : std::span(marked).subspan(known)) {
        set_released(trial, each, node, true);
      }
      gained = slots_on(node, shape) > before;
    }
    const bool cuts_a_guarantee = marks_.any_partly_borrowed(marked);
    marks_.unmark(marked);
    if (!gained) return std::nullopt;

    // The last victim is certainly needed. The earlier ones are reprieved if possible, the most
    // expensive first.
    Offer offer{.leaf = leaf, .candidates = {marked.back()}};
    for (std::size_t i = marked.size() - 1; i-- > 0;) {
      const bool follows = std::ranges::any_of(offer.candidates, [&](Index leader) {
        return std::ranges::count(candidates_[leader].followers, marked[i]) > 0;
      });
      set_released(trial, marked[i], node, false);
      if (!follows && slots_on(node, shape) > before) continue;
      set_released(trial, marked[i], node, true);
      offer.candidates.push_back(marked[i]);
    }
    // A candidate that spans several nodes frees capacity on the others too, so its loss is divided
    // among more slots.
    const int gain = std::min(slots_on(node, shape) - before, wanted);
    for (const Index index : offer.candidates) {
      const Candidate& candidate = candidates_[index];
      const auto here = std::ranges::count(candidate.allocations, node, &Allocation::node);
      const auto nodes = std::ssize(candidate.allocations) / std::max<std::ptrdiff_t>(here, 1);
      const auto slots = std::clamp<std::ptrdiff_t>(gain * nodes, 1, std::max(wanted, 1));
      offer.each += {candidate.price.rank, candidate.price.loss / static_cast<double>(slots)};
    }
    // The victims taken so far may have used up most of what the candidates' queues had borrowed.
    if (cuts_a_guarantee && marks_.would_be_partly_borrowed(offer.candidates)) {
      offer.each.rank = std::max(offer.each.rank, {kPartlyBorrowedRank});
    }
    return offer;
  }

  std::optional<Offer> best_offer(DomainId leaf, const Shape& shape, int wanted) {
    const NodeId node = node_of(leaf);
    std::span<const Index> among = on_node_[network_[leaf].host];
    std::vector<Index> with_blockers = rules_.list_distant_blockers(shape, node);
    if (!with_blockers.empty()) {
      with_blockers.insert(with_blockers.begin(), among.begin(), among.end());
      among = with_blockers;
    }
    if (among.empty() || !could_ever_hold(cluster_[node], *shape.request) ||
        !shape.filter.meets_affinity(node)) {
      return std::nullopt;
    }
    for (bool met_a_refusal = true; std::exchange(met_a_refusal, false); among = among.subspan(1)) {
      if (auto offer = make_offer(leaf, among, shape, wanted, met_a_refusal)) return offer;
    }
    return std::nullopt;
  }

  // Accepts the cheapest offers until the scope has `wanted` more slots. Returns false if the
  // offers run out first.
  bool free_slots(const Shape& shape, int wanted) {
    if (wanted <= 0) return true;
    const auto [first, end] = leaves();
    std::vector<int> slots(end - first);
    std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
    const auto look_at = [&, base = first](DomainId leaf) {
      slots[leaf - base] = slots_on(node_of(leaf), shape);
      if (auto offer = best_offer(leaf, shape, wanted)) offers.push(*std::move(offer));
    };
    for (DomainId leaf = first; leaf < end; ++leaf) look_at(leaf);

    while (wanted > 0 && !offers.empty()) {
      // Victims taken since the offer was made may have changed its price.
      auto offer = best_offer(offers.top().leaf, shape, wanted);
      offers.pop();
      if (!offer) continue;
      if (!offers.empty() && *offer > offers.top()) {
        offers.push(*std::move(offer));
        continue;
      }
      const std::size_t known = victims_.size();
      for (const Index index : offer->candidates) take(index);
      for (const DomainId leaf : leaves_opened_by(std::span(victims_).subspan(known), shape)) {
        wanted -= slots_on(node_of(leaf), shape) - slots[leaf - first];
        look_at(leaf);
      }
    }
    return wanted <= 0;
  }

  std::set<DomainId> leaves_under(std::span<const Index> some) const {
    std::set<DomainId> found;
    for (const Index index : some) {
      for (const Allocation* allocation : candidates_[index].allocations) {
        if (const auto leaf = leaf_in_scope(allocation->node)) found.insert(*leaf);
      }
    }
    return found;
  }

  // A victim that a rule counts may open all the nodes of its domain.
  std::set<DomainId> leaves_opened_by(std::span<const Index> some, const Shape& shape) const {
    std::set<DomainId> found = leaves_under(some);
    for (const Index index : some) {
      if (!rules_.count(index)) continue;
      for (auto [leaf, end] = leaves(); leaf < end; ++leaf) {
        if (rules_.shares_a_domain(index, shape, node_of(leaf))) found.insert(leaf);
      }
    }
    return found;
  }

  // Slots do not add up for members that spread or repel each other across wide domains, so the
  // cheapest may all be in one domain and use up what may be evicted. This frees a slot for each
  // member with the earlier ones in place.
  bool free_slots_in_order() {
    const GangAsk& gang = ask_.gang;
    if (gang.members.size() < 2 || rules_.empty()) return false;
    std::vector<Allocation> placed;
    for (std::size_t member = 0; member < gang.members.size(); ++member) {
      const Shape shape = std::move(sort_into_shapes(cluster_, gang, std::span(&member, 1))[0]);
      if (shape.gpus() == 0 && shapes_[0].gpus() > 0) continue;
      if (slots_in_scope(shape) == 0 && !free_slots(shape, 1)) return false;
      const NodeScorer scorer(cluster_, admission_.planner().fragmentation(), *shape.request);
      std::optional<Fit> best;
      for (auto [leaf, end] = leaves(); leaf < end; ++leaf) {
        const NodeId node = node_of(leaf);
        if (slots_on(node, shape) > 0) scorer.keep_better(best, scorer.score(node));
      }
      if (!best) return false;
      trial_->allocate(placed.emplace_back(best->allocation_for(*shape.request, shape.profile)));
    }
    for (const Allocation& allocation : placed) trial_->release(allocation);
    return true;
  }

  bool free_missing_slots() {
    return std::ranges::all_of(shapes_, [this](const Shape& shape) {
      return free_slots(shape, shape.count() - slots_in_scope(shape));
    });
  }

  // The domains that the gang could be placed in.
  Network::Run list_scopes() const {
    const std::size_t depth = network_.depth_of(ask_.gang.layout.required.name).value_or(0);
    for (const Peer& peer : ask_.gang.peers) {
      const auto leaf = network_.leaf_of(static_cast<std::size_t>(peer.node));
      if (!leaf || !peer.pins || peer.gpus.empty()) continue;
      const DomainId own = network_.ancestor(*leaf, depth);
      return {own, own + 1};
    }
    return network_.under(Network::kRoot, depth);
  }

  std::vector<DomainId> rank_scopes() {
    const auto [first, end] = list_scopes();
    if (end - first == 1) return {first};
    std::vector<std::pair<Price, DomainId>> priced;
    for (DomainId id = first; id < end; ++id) {
      const Attempt attempt(*this, id);
      if (free_missing_slots()) priced.emplace_back(price_of(victims_), id);
    }
    std::ranges::sort(priced);
    std::vector<DomainId> scopes(std::min(priced.size(), kMaxDomainsTried));
    for (std::size_t i = 0; i < scopes.size(); ++i) scopes[i] = priced[i].second;
    return scopes;
  }

  VictimEnumeration::Scope describe_scope() {
    VictimEnumeration::Scope scope{
        .shapes = shapes_,
        .slots_on = [this](NodeId id, const Shape& shape) { return slots_on(id, shape); },
        .is_enough =
            [this] {
              const Trial probe(cluster_);
              const bool is_complete = complete();
              marks_.unmark(std::exchange(victims_, {}));
              return is_complete;
            }};
    for (auto [leaf, end] = leaves(); leaf < end; ++leaf) scope.nodes.push_back(node_of(leaf));
    return scope;
  }

  // Verifying the victims with the planner.

  bool fits() {
    const Trial probe(cluster_);
    auto placement = admission_.place(ask_.gang, ask_.quota);
    if (!placement) return false;
    placement_ = *std::move(placement);
    return true;
  }

  // Takes victims until the gang is within quota. They come from under whichever queue is at its
  // limit or guarantee, which may be a parent that other queues have filled.
  bool free_quota() {
    for (;;) {
      const auto bound = accounts_.headroom(ask_.quota).find_excess(demand_);
      if (!bound) return true;
      const std::int64_t excess = demand_[bound->dimension] - bound->left();
      std::int64_t lacking = excess;
      for (auto next = cheapest_first_.begin(); lacking > 0 && next != cheapest_first_.end();
           ++next) {
        const std::int64_t freed = candidates_[*next].charge.amounts[bound->dimension];
        if (freed > 0 && is_under(bound->queue, *next) && take(*next)) lacking -= freed;
      }
      if (lacking == excess) return false;
    }
  }

  // Enough slots do not ensure that the gang fits: quotas, power budgets, segments, and shapes that
  // compete for the same capacity can still block it. So this takes victims in growing batches
  // until the gang fits.
  bool complete() {
    for (int batch = 1;; batch *= 2) {
      if (!free_quota()) return false;
      if (fits()) return true;

      const std::size_t before = victims_.size();
      const bool is_capped = admission_.explain(ask_.gang, ask_.quota).has_value();
      if (!is_capped) free_slots(shapes_[0], batch);
      if (victims_.size() == before) take_cheapest(batch);
      if (victims_.size() == before) return false;
    }
  }

  void take_cheapest(int count) {
    for (auto next = cheapest_first_.begin(); count > 0 && next != cheapest_first_.end(); ++next) {
      const bool could_help = shares_a_quota(*next) || !cluster_.settings().power.empty() ||
                              !leaves_under(std::span(next, 1)).empty();
      if (could_help && take(*next)) --count;
    }
  }

  VictimSet conclude() {
    reprieve_unneeded();
    VictimSet victims{victims_, std::move(placement_), price_of(victims_)};
    std::ranges::sort(victims.candidates);
    return victims;
  }

  // Reprieves each victim for which `can_reprieve` returns true, the most expensive first. The
  // followers of a remaining victim are not reprieved.
  void reprieve_if(const auto& can_reprieve) {
    std::ranges::sort(victims_, [this](Index a, Index b) { return is_cheaper(b, a); });
    std::set<Index> following;
    std::erase_if(victims_, [&](Index index) {
      if (following.contains(index)) return false;
      Trial trial(cluster_);
      marks_.set_victim(index, false);
      if (can_reprieve(index, trial)) {
        trial.keep();
        return true;
      }
      marks_.set_victim(index, true);
      following.insert(candidates_[index].followers.begin(), candidates_[index].followers.end());
      return false;
    });
  }

  void reprieve_unneeded() {
    // First reprieve the victims that do not conflict with the current placement, which needs no
    // call to the planner.
    for (const Allocation& allocation : placement_) trial_->allocate(allocation);
    reprieve_if([this](Index index, Trial& trial) {
      for (const Allocation* allocation : candidates_[index].allocations) {
        const bool is_in_the_way =
            std::ranges::count(placement_, allocation->node, &Allocation::node) > 0 &&
            !is_still_free(cluster_[allocation->node], *allocation);
        if (is_in_the_way) return false;
        trial.allocate(*allocation);
      }
      return !admission_.find_breach(placement_, ask_.quota) &&
             (!rules_.count(index) || meets_pod_rules(cluster_, ask_.gang, placement_));
    });
    for (const Allocation& allocation : placement_) trial_->release(allocation);

    // Then reprieve those that a different placement could avoid. The planner is called only if the
    // slot counts show that one might exist.
    std::vector<int> spare;
    spare.reserve(shapes_.size());
    for (const Shape& shape : shapes_) spare.push_back(slots_in_scope(shape) - shape.count());
    // The capacity that a victim frees in another domain may be enough for the gang there.
    const bool reaches_outside = std::ranges::any_of(victims_, [this](Index index) {
      return !std::ranges::all_of(candidates_[index].allocations,
                                  [this](const Allocation* allocation) {
                                    return leaf_in_scope(allocation->node).has_value();
                                  });
    });
    int attempts_left = kMaxFailedReprieves;
    reprieve_if([&](Index index, Trial& trial) {
      const std::set<DomainId> touched = leaves_under(std::span(&index, 1));
      std::vector<int> left = spare;
      const auto count = [&](int sign) {
        for (std::size_t i = 0; i < shapes_.size(); ++i) {
          for (const DomainId leaf : touched) left[i] += sign * slots_on(node_of(leaf), shapes_[i]);
        }
      };
      count(-1);
      for (const Allocation* allocation : candidates_[index].allocations) {
        trial.allocate(*allocation);
      }
      count(1);
      const bool might = (reaches_outside || std::ranges::min(left) >= 0) &&
                         admission_.is_within_limits(demand_, ask_.quota);
      if (!might || attempts_left == 0) return false;
      if (!fits()) {
        --attempts_left;
        return false;
      }
      spare = left;
      return true;
    });
  }

  Admission& admission_;
  Cluster& cluster_;
  Accounts& accounts_;
  const Network network_;  // A copy, since the planner may rebuild its network during the search.
  const VictimAsk& ask_;
  const std::span<const Candidate> candidates_;
  std::vector<Shape> shapes_;
  VictimRules rules_;
  const Amounts demand_;
  // The headroom if every candidate that shares a quota with the gang were evicted.
  Headroom best_headroom_;
  VictimMarks marks_;
  std::vector<Index> cheapest_first_;
  std::vector<std::vector<Index>> on_node_;  // The candidates on each node, cheapest first.

  DomainId scope_ = Network::kRoot;
  Trial* trial_ = nullptr;
  std::vector<Index> victims_;
  std::vector<Allocation> placement_;
};

}  // namespace

std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask) {
  return VictimSearch(admission, ask).run();
}

bool could_fit_if_empty(const Cluster& cluster, const GangAsk& gang) {
  return std::ranges::all_of(sort_into_shapes(cluster, gang), [&](const Shape& shape) {
    int lacking = shape.count();
    return std::ranges::any_of(cluster.nodes(), [&](const Node& node) {
      return (lacking -= count_slots_if_empty(node, *shape.request, lacking)) <= 0;
    });
  });
}

}  // namespace weft
