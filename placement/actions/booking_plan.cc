#include "placement/actions/booking_plan.h"

#include <algorithm>
#include <limits>
#include <map>

#include "placement/actions/booking_offer.h"
#include "placement/actions/model_allowance.h"

namespace weft {
namespace {

// Takes GPUs from the offers of one domain.
class DomainBooking {
 public:
  struct Wanted {
    std::int64_t gpus = 0;
    std::vector<std::int64_t> limits;  // The whole GPUs that the queue may have, by dimension.
    bool is_open = false;
    bool is_inherited = false;  // As in BookingQuestion.
  };

  // Fields are compared in order, and lower is better.
  struct Rank {
    std::int64_t unavailable_gpus = 0;
    std::int64_t gpus_with_drawbacks = 0;
    std::pair<Effort, std::int64_t> price;
    std::int64_t unused_gpus = 0;
    std::int64_t minus_kept_gpus = 0;

    auto operator<=>(const Rank&) const = default;
  };

  DomainBooking(const Cluster& cluster, std::vector<NodeOffer> offers, const Wanted& wanted)
      : cluster_(&cluster),
        offers_(std::move(offers)),
        missing_(wanted.gpus),
        allowance_(wanted.limits) {
    take_own();
    unused_ = missing_;
    if (wanted.is_open && keep_current(wanted.is_inherited)) return;
    take_cheapest(Effort::protected_work);
    take_cheapest(Effort::immovable);
  }

  Rank rank() const {
    std::int64_t immovable = 0;
    std::int64_t with_drawbacks = 0;
    std::int64_t kept = 0;
    std::pair<Effort, std::int64_t> price(Effort::free, 0);
    for (const NodeOffer& offer : offers_) {
      immovable +=
          std::max<std::int64_t>(offer.taken - offer.count_up_to(Effort::protected_work), 0);
      with_drawbacks += offer.drawbacks > 0 ? offer.taken : 0;
      kept += std::min(offer.taken, offer.current);
      const auto [effort, evicted] = offer.price(offer.taken);
      price = {std::max(price.first, effort), price.second + evicted};
    }
    return {missing_ + immovable, with_drawbacks, price, unused_, -kept};
  }

  std::span<const NodeOffer> offers() const { return offers_; }
  std::int64_t missing() const { return missing_; }
  std::int64_t unused() const { return unused_ - missing_; }

 private:
  // Fields are compared in order, and lower is better.
  struct NodeRank {
    int drawbacks = 0;
    bool adds_a_blocked_node = false;
    bool is_partial = false;
    Effort effort = Effort::free;
    double evicted_per_gpu = 0;
    bool is_not_taken_yet = false;
    bool was_not_booked = false;
    std::int64_t minus_gpus = 0;
    std::int64_t free_gpus = 0;
    std::string_view name;

    auto operator<=>(const NodeRank&) const = default;
  };

  // What can still be taken on the node, within the queue's limit for its model.
  std::int64_t count_left(const NodeOffer& offer, Effort at_most) const {
    const std::int64_t gpus = std::max<std::int64_t>(offer.count_up_to(at_most) - offer.taken, 0);
    return allowance_.cap((*cluster_)[offer.node], gpus);
  }

  void take(NodeOffer& offer, std::int64_t gpus) {
    gpus = allowance_.take((*cluster_)[offer.node], std::clamp<std::int64_t>(gpus, 0, missing_));
    offer.taken += gpus;
    missing_ -= gpus;
  }

  void take_own() {
    std::ranges::stable_sort(offers_, std::greater(), [](const NodeOffer& offer) {
      return std::pair(offer.count_up_to(Effort::own), offer.current > 0);
    });
    for (NodeOffer& offer : offers_) take(offer, offer.count_up_to(Effort::own));
  }

  // The queue's pods come and go. If what they leave is enough, nothing is evicted for the sake of
  // whole nodes.
  bool keep_current(bool is_inherited) {
    const int tolerated = find_unavoidable_drawbacks();
    const auto keepable = [&](const NodeOffer& offer) -> std::int64_t {
      if (offer.drawbacks > tolerated) return 0;
      return std::clamp<std::int64_t>(
          offer.current - offer.taken, 0,
          count_left(offer, is_inherited ? Effort::free : Effort::scavenger));
    };
    std::int64_t gpus = 0;
    for (const NodeOffer& offer : offers_) gpus += keepable(offer);
    if (gpus < missing_) return false;
    std::ranges::stable_sort(offers_, std::greater(),
                             [&](const NodeOffer& offer) { return offer.taken + keepable(offer); });
    for (NodeOffer& offer : offers_) take(offer, keepable(offer));
    return missing_ == 0;
  }

  // The booking would have nodes with so many, even if it chose again.
  int find_unavoidable_drawbacks() const {
    std::map<int, std::int64_t> gpus_by_drawbacks;
    for (const NodeOffer& offer : offers_) {
      gpus_by_drawbacks[offer.drawbacks] += count_left(offer, Effort::protected_work);
    }
    std::int64_t gpus = 0;
    for (const auto& [drawbacks, more] : gpus_by_drawbacks) {
      gpus += more;
      if (gpus >= missing_) return drawbacks;
    }
    return std::numeric_limits<int>::max();
  }

  NodeRank rank_node(const NodeOffer& offer, Effort at_most) const {
    const std::int64_t gpus = std::min(count_left(offer, at_most), missing_);
    const Node& node = (*cluster_)[offer.node];
    const auto [effort, evicted] = offer.price(offer.taken + gpus);
    return {.drawbacks = offer.drawbacks,
            .adds_a_blocked_node = at_most == Effort::immovable && offer.taken == 0,
            .is_partial = gpus < std::min(count_bookable_gpus(node) - offer.taken, missing_),
            .effort = effort,
            .evicted_per_gpu = static_cast<double>(evicted) / static_cast<double>(gpus),
            .is_not_taken_yet = offer.taken == 0,
            .was_not_booked = offer.current == 0,
            .minus_gpus = -gpus,
            .free_gpus = node.free_resources().gpus,
            .name = node.spec.name};
  }

  // The nodes are ranked again for the rest, once that is less than the next node has.
  void take_cheapest(Effort at_most) {
    const auto left_on = [&](const NodeOffer& offer) { return count_left(offer, at_most); };
    while (missing_ > 0) {
      std::vector<std::pair<NodeRank, NodeOffer*>> ranked;
      for (NodeOffer& offer : offers_) {
        if (left_on(offer) > 0) ranked.emplace_back(rank_node(offer, at_most), &offer);
      }
      if (ranked.empty()) return;
      std::ranges::sort(ranked, {}, &std::pair<NodeRank, NodeOffer*>::first);
      for (const auto& [ignored, offer] : ranked) {
        if (offer != ranked.front().second && left_on(*offer) > missing_) break;
        take(*offer, left_on(*offer));
      }
    }
  }

  const Cluster* cluster_;
  std::vector<NodeOffer> offers_;
  std::int64_t missing_;
  ModelAllowance allowance_;
  std::int64_t unused_ = 0;
};

// GPUs are of no use without CPU and memory, so the booking has its part of what other schedulers'
// pods leave of those.
Allocation make_booked_allocation(const NodeOffer& offer, const State& state) {
  const Node& node = state.cluster()[offer.node];
  Resources left = node.size;
  for (const Pod* pod : state.accounting().pods_on_node(offer.node)) {
    if (!pod->spec.ours) left -= pod->allocation->resources;
  }
  const auto part_of = [&](std::int64_t amount) {
    return std::max<std::int64_t>(amount, 0) / count_bookable_gpus(node) * offer.taken;
  };
  return {offer.node, {offer.taken, part_of(left.cpu_milli), part_of(left.memory_bytes)}};
}

}  // namespace

BookingPlan plan_booking(const State& state, const Reservations& reservations, Networks& networks,
                         const BookingQuestion& question, Time now) {
  const Window& window = question.window;
  // GPUs beyond the queue's limit would be kept for work that cannot start.
  DomainBooking::Wanted wanted{
      .limits = state.accounting().tree().most_gpus(question.queue, std::max(window.from, now)),
      .is_open = window.is_open_at(now),
      .is_inherited = question.is_inherited};
  wanted.gpus = std::min(window.gpus, wanted.limits[kGpu]);
  const auto domains = list_booking_domains(window, question.nodes, networks);
  std::optional<DomainBooking> best;
  for (std::vector<NodeOffer>& offers :
       list_booking_offers(state, reservations, question, domains, now)) {
    DomainBooking here(state.cluster(), std::move(offers), wanted);
    if (!best || here.rank() < best->rank()) best = std::move(here);
  }
  if (!best) return {.missing_gpus = wanted.gpus};

  BookingPlan plan{.unused_gpus = best->unused(), .missing_gpus = best->missing()};
  for (const NodeOffer& offer : best->offers()) {
    if (offer.taken == 0) continue;
    plan.allocations.push_back(make_booked_allocation(offer, state));
    for (const Occupancy* each : offer.choose(offer.taken)) {
      if (each->effort <= Effort::free) continue;
      std::vector<Pod*>& pods = each->effort == Effort::immovable ? plan.blockers : plan.to_evict;
      pods.insert(pods.end(), each->pods.begin(), each->pods.end());
    }
  }
  std::ranges::sort(plan.allocations, {}, &Allocation::node);
  return plan;
}

std::vector<std::vector<NodeId>> list_booking_domains(const Window& window, const NodeBits& nodes,
                                                      Networks& networks) {
  const Network& network = networks.for_layout({.required = {window.topology}});
  const auto depth =
      window.topology.empty() ? std::optional<std::size_t>(0) : network.depth_of(window.topology);
  std::vector<std::vector<NodeId>> domains;
  if (!depth) return domains;
  for (auto [domain, last] = network.under(Network::kRoot, *depth); domain < last; ++domain) {
    std::vector<NodeId> its;
    for (auto [leaf, end] = network.under(domain, network.node_depth()); leaf < end; ++leaf) {
      const auto id = static_cast<NodeId>(network[leaf].host);
      if (nodes.contains(id)) its.push_back(id);
    }
    if (!its.empty()) domains.push_back(std::move(its));
  }
  return domains;
}

NodeBits list_selected_nodes(const Window& window, const Cluster& cluster) {
  NodeBits nodes;
  for (const Node& node : cluster.nodes()) {
    nodes.set(cluster.id_of(node), node.in_pool && has_all(node.spec.labels, window.selector));
  }
  return nodes;
}

}  // namespace weft
