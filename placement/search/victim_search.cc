#include "placement/search/victim_search.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include <set>
#include <utility>
#include "placement/search/shapes.h"

namespace weft {
namespace {

// The search's budget: domains that looked good and were not, and placements to let one off.
constexpr std::size_t kMaxDomainsTried = 8;
constexpr int kMaxSecondThoughts = 64;

using Index = std::size_t;  // Of an occupant.

class VictimSearch {
 public:
  VictimSearch(Admission& admission, const VictimAsk& ask)
      : admission_(admission),
        cluster_(admission.cluster()),
        accounts_(admission.accounts()),
        network_(admission.planner().networks().for_layout(ask.gang.layout)),
        ask_(ask),
        candidates_(ask.candidates),
        shapes_(sort_into_shapes(ask.gang)),
        demand_(demand_of(ask.gang)),
        allowed_(ask.disruptions_allowed),
        cheapest_first_(candidates_.size()),
        on_node_(cluster_.nodes().size()),
        booked_(candidates_.size()) {
    // Members without GPUs may lie outside the domain, and seldom lack room.
    if (shapes_[0].gpus() > 0) std::erase_if(shapes_, [](auto& each) { return each.gpus() == 0; });
    std::iota(cheapest_first_.begin(), cheapest_first_.end(), 0);
    std::ranges::sort(cheapest_first_, [this](Index a, Index b) { return is_cheaper(a, b); });
    Supposing at_best(accounts_);
    for (const Index index : cheapest_first_) {
      if (shares_a_quota(index)) at_best.without(candidates_[index].charge);
      for (const Allocation* allocation : candidates_[index].allocations) {
        std::vector<Index>& here = on_node_[static_cast<std::size_t>(allocation->node)];
        if (here.empty() || here.back() != index) here.push_back(index);
      }
    }
    best_headroom_ = accounts_.headroom(ask.quota);
  }

  std::optional<VictimSet> run() {
    if (best_headroom_.find_excess(demand_)) return std::nullopt;
    for (const DomainId scope : rank_scopes()) {
      const Attempt attempt(*this, scope);
      if (!buy_slots() || !complete()) continue;
      let_off_the_needless();
      VictimSet victims{taken_, std::move(allocations_), price_of(taken_)};
      std::ranges::sort(victims.candidates);
      return victims;
    }
    return std::nullopt;
  }

 private:
  // All that is taken within one domain is put back at the end.
  struct Attempt {
    Attempt(VictimSearch& owner, DomainId scope) : search(owner), trial(owner.cluster_) {
      search.scope_ = scope;
      search.trial_ = &trial;
    }
    ~Attempt() { search.unbook(std::exchange(search.taken_, {})); }
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;

    VictimSearch& search;
    mutable Trial trial;  // The search changes it.
  };

  // The cheapest way to room for more members on one node.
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

  // The quotas and the budgets. These leave the cluster alone.

  void post(Index index, bool goes) {
    const Candidate& candidate = candidates_[index];
    booked_[index] = goes;
    goes ? accounts_.remove(candidate.charge) : accounts_.add(candidate.charge);
    for (const std::size_t budget : candidate.budgets) allowed_[budget] += goes ? -1 : 1;
  }

  void unbook(std::span<const Index> some) {
    for (const Index index : some) post(index, false);
  }

  // Adds the occupant and its followers to `booked`, unless a guarantee or a budget forbids it.
  bool book(Index index, std::vector<Index>& booked) {
    const std::size_t before = booked.size();
    const auto book_one = [&](Index one) {
      const Candidate& candidate = candidates_[one];
      if (booked_[one]) return true;
      const bool has_payer = candidate.charge.scope.queue != kNoQueue;
      if (has_payer && !accounts_.can_spare(candidate.charge, ask_.quota)) return false;
      post(booked.emplace_back(one), true);
      return std::ranges::all_of(candidate.budgets, [&](auto each) { return allowed_[each] >= 0; });
    };
    if (std::ranges::all_of(candidates_[index].followers, book_one) && book_one(index)) return true;
    unbook(std::span(booked).subspan(before));
    booked.resize(before);
    return false;
  }

  bool take(Index index) {
    const std::size_t before = taken_.size();
    if (booked_[index] || !book(index, taken_)) return false;
    for (const Index each : std::span(taken_).subspan(before)) {
      for (const Allocation* allocation : candidates_[each].allocations)
        trial_->release(*allocation);
    }
    return true;
  }

  // Room, node by node.

  int slots_on(NodeId id, const Shape& shape) const {
    const Node& node = cluster_[id];
    const std::int64_t each = node.parts_of(shape.request->resources);
    std::int64_t most = shape.keeps_apart ? 1 : shape.count();
    if (each > 0) most = std::min(most, best_headroom_.gpus_left(node.models) / each);
    return most > 0 && shape.may_use(id) ? count_slots(node, *shape.request, static_cast<int>(most))
                                         : 0;
  }

  int slots_in_scope(const Shape& shape) const {
    int slots = 0;
    for (auto [leaf, end] = leaves(); leaf < end; ++leaf) slots += slots_on(node_of(leaf), shape);
    return slots;
  }

  void set_released(Trial& trial, Index index, NodeId node, bool goes) const {
    for (const Allocation* allocation : candidates_[index].allocations) {
      if (allocation->node == node) goes ? trial.release(*allocation) : trial.allocate(*allocation);
    }
  }

  // From the cheapest of `among` up, until there is a slot more. `met_a_refusal` says that
  // starting from another might do better.
  std::optional<Offer> make_offer(DomainId leaf, std::span<const Index> among, const Shape& shape,
                                  int wanted, bool& met_a_refusal) {
    const NodeId node = node_of(leaf);
    const int before = slots_on(node, shape);
    Trial trial(cluster_);
    std::vector<Index> booked;
    bool gained = false;
    for (auto next = among.begin(); next != among.end() && !gained; ++next) {
      const std::size_t known = booked.size();
      if (booked_[*next]) continue;
      met_a_refusal |= !book(*next, booked) && known > 0;
      for (const Index each : std::span(booked).subspan(known)) {
        set_released(trial, each, node, true);
      }
      gained = slots_on(node, shape) > before;
    }
    unbook(booked);
    if (!gained) return std::nullopt;

    // The last was needed. Of those before it, the dearest are let off first.
    Offer offer{.leaf = leaf, .candidates = {booked.back()}};
    for (std::size_t i = booked.size() - 1; i-- > 0;) {
      const bool follows = std::ranges::any_of(offer.candidates, [&](Index leader) {
        return std::ranges::count(candidates_[leader].followers, booked[i]) > 0;
      });
      set_released(trial, booked[i], node, false);
      if (!follows && slots_on(node, shape) > before) continue;
      set_released(trial, booked[i], node, true);
      offer.candidates.push_back(booked[i]);
    }
    // An occupant that spans nodes makes room on the others too.
    const int gain = std::min(slots_on(node, shape) - before, wanted);
    for (const Index index : offer.candidates) {
      const Candidate& candidate = candidates_[index];
      const auto here = std::ranges::count(candidate.allocations, node, &Allocation::node);
      const auto nodes = std::ssize(candidate.allocations) / std::max<std::ptrdiff_t>(here, 1);
      const auto slots = std::clamp<std::ptrdiff_t>(gain * nodes, 1, std::max(wanted, 1));
      offer.each += {candidate.price.rank, candidate.price.loss / static_cast<double>(slots)};
    }
    return offer;
  }

  std::optional<Offer> best_offer(DomainId leaf, const Shape& shape, int wanted) {
    std::span<const Index> among = on_node_[network_[leaf].host];
    if (among.empty() || !could_ever_hold(cluster_[node_of(leaf)], *shape.request)) {
      return std::nullopt;
    }
    for (bool met_a_refusal = true; std::exchange(met_a_refusal, false); among = among.subspan(1)) {
      if (auto offer = make_offer(leaf, among, shape, wanted, met_a_refusal)) return offer;
    }
    return std::nullopt;
  }

  // Takes the cheapest offers until the scope has `wanted` more slots. False if they run out.
  bool buy(const Shape& shape, int wanted) {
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
      // What was taken since may have changed its price.
      auto offer = best_offer(offers.top().leaf, shape, wanted);
      offers.pop();
      if (!offer) continue;
      if (!offers.empty() && *offer > offers.top()) {
        offers.push(*std::move(offer));
        continue;
      }
      const std::size_t known = taken_.size();
      for (const Index index : offer->candidates) take(index);
      for (const DomainId leaf : leaves_under(std::span(taken_).subspan(known))) {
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

  bool buy_slots() {
    return std::ranges::all_of(shapes_, [this](const Shape& shape) {
      return buy(shape, shape.count() - slots_in_scope(shape));
    });
  }

  std::vector<DomainId> rank_scopes() {
    const std::size_t depth = network_.depth_of(ask_.gang.layout.required.name).value_or(0);
    for (const Peer& peer : ask_.gang.peers) {
      const auto leaf = network_.leaf_of(static_cast<std::size_t>(peer.node));
      if (leaf && peer.pins && !peer.gpus.empty()) return {network_.ancestor(*leaf, depth)};
    }
    if (depth == 0) return {Network::kRoot};
    std::vector<std::pair<Price, DomainId>> priced;
    for (auto [id, end] = network_.under(Network::kRoot, depth); id < end; ++id) {
      const Attempt attempt(*this, id);
      if (buy_slots()) priced.emplace_back(price_of(taken_), id);
    }
    std::ranges::sort(priced);
    std::vector<DomainId> scopes(std::min(priced.size(), kMaxDomainsTried));
    for (std::size_t i = 0; i < scopes.size(); ++i) scopes[i] = priced[i].second;
    return scopes;
  }

  // The planner's word.

  bool fits() {
    const Trial probe(cluster_);
    auto room = admission_.place(ask_.gang, ask_.quota);
    if (!room) return false;
    allocations_ = *std::move(room);
    return true;
  }

  // From under whichever queue is at its bound, which may be a parent that others have filled.
  bool free_quota() {
    for (;;) {
      const Headroom headroom = accounts_.headroom(ask_.quota);
      const auto excess = headroom.find_excess(demand_);
      if (!excess) return true;
      const Headroom::Bound bound = headroom.bounds[*excess];
      std::int64_t lacking = demand_[*excess] - bound.left();
      for (auto next = cheapest_first_.begin(); lacking > 0 && next != cheapest_first_.end();
           ++next) {
        const std::int64_t freed = candidates_[*next].charge.amounts[*excess];
        if (freed > 0 && is_under(bound.queue, *next) && take(*next)) lacking -= freed;
      }
      if (lacking == demand_[*excess] - bound.left()) return false;
    }
  }

  // Slots are not all: there are quotas, power, segments, and shapes that want the same room. So
  // ever more is taken, until the gang fits.
  bool complete() {
    for (int batch = 1;; batch *= 2) {
      if (!free_quota()) return false;
      if (fits()) return true;

      const std::size_t before = taken_.size();
      const bool is_capped = admission_.explain(ask_.gang, ask_.quota).has_value();
      if (!is_capped) buy(shapes_[0], batch);
      if (taken_.size() == before) take_cheapest(batch);
      if (taken_.size() == before) return false;
    }
  }

  void take_cheapest(int count) {
    for (auto next = cheapest_first_.begin(); count > 0 && next != cheapest_first_.end(); ++next) {
      const bool could_help = shares_a_quota(*next) || !cluster_.settings().power.empty() ||
                              !leaves_under(std::span(next, 1)).empty();
      if (could_help && take(*next)) --count;
    }
  }

  // Keeps the occupant back where it was if `can_do_without` says so then.
  void let_off_if(const auto& can_do_without) {
    std::ranges::sort(taken_, [this](Index a, Index b) { return is_cheaper(b, a); });
    std::set<Index> following;
    std::erase_if(taken_, [&](Index index) {
      if (following.contains(index)) return false;
      Trial trial(cluster_);
      post(index, false);
      if (can_do_without(index, trial)) {
        trial.keep();
        return true;
      }
      post(index, true);
      following.insert(candidates_[index].followers.begin(), candidates_[index].followers.end());
      return false;
    });
  }

  void let_off_the_needless() {
    // First those that are simply not in the way, which costs no placement.
    for (const Allocation& allocation : allocations_) trial_->allocate(allocation);
    let_off_if([this](Index index, Trial& trial) {
      for (const Allocation* allocation : candidates_[index].allocations) {
        const bool is_in_the_way =
            std::ranges::count(allocations_, allocation->node, &Allocation::node) > 0 &&
            !is_still_free(cluster_[allocation->node], *allocation);
        if (is_in_the_way) return false;
        trial.allocate(*allocation);
      }
      return !admission_.find_breach(allocations_, ask_.quota);
    });
    for (const Allocation& allocation : allocations_) trial_->release(allocation);

    // Then those that the gang could move around, as far as the slots show that it might.
    std::vector<int> spare;
    spare.reserve(shapes_.size());
    for (const Shape& shape : shapes_) spare.push_back(slots_in_scope(shape) - shape.count());
    // What an occupant frees in another domain may be room enough there.
    const bool reaches_outside = std::ranges::any_of(taken_, [this](Index index) {
      return !std::ranges::all_of(candidates_[index].allocations,
                                  [this](const Allocation* allocation) {
                                    return leaf_in_scope(allocation->node).has_value();
                                  });
    });
    int budget = kMaxSecondThoughts;
    let_off_if([&](Index index, Trial& trial) {
      const std::set<DomainId> touched = leaves_under(std::span(&index, 1));
      std::vector<int> left = spare;
      const auto count = [&](int sign) {
        for (std::size_t i = 0; i < shapes_.size(); ++i) {
          for (const DomainId leaf : touched) left[i] += sign * slots_on(node_of(leaf), shapes_[i]);
        }
      };
      count(-1);
      for (const Allocation* allocation : candidates_[index].allocations)
        trial.allocate(*allocation);
      count(1);
      const bool might = (reaches_outside || std::ranges::min(left) >= 0) &&
                         admission_.is_within_limits(demand_, ask_.quota);
      if (!might || budget == 0) return false;
      if (!fits()) {
        --budget;
        return false;
      }
      spare = left;
      return true;
    });
  }

  Admission& admission_;
  Cluster& cluster_;
  Accounts& accounts_;
  const Network network_;  // A copy, since the planner's may be built anew while this is in use.
  const VictimAsk& ask_;
  const std::span<const Candidate> candidates_;
  std::vector<Shape> shapes_;
  const Amounts demand_;
  Headroom best_headroom_;  // With all gone that share a quota with it.
  std::vector<int> allowed_;
  std::vector<Index> cheapest_first_;
  std::vector<std::vector<Index>> on_node_;  // Likewise.

  std::vector<bool> booked_;
  DomainId scope_ = Network::kRoot;
  Trial* trial_ = nullptr;
  std::vector<Index> taken_;
  std::vector<Allocation> allocations_;
};

}  // namespace

std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask) {
  return VictimSearch(admission, ask).run();
}

bool could_fit_if_empty(const Cluster& cluster, const GangAsk& gang) {
  return std::ranges::all_of(sort_into_shapes(gang), [&](const Shape& shape) {
    int lacking = shape.count();
    return std::ranges::any_of(cluster.nodes(), [&](const Node& node) {
      return (lacking -= count_slots_if_empty(node, *shape.request, lacking)) <= 0;
    });
  });
}

}  // namespace weft
