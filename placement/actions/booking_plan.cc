#include "placement/actions/booking_plan.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "placement/actions/candidates.h"
#include "placement/actions/gang_restart.h"
#include "placement/actions/model_allowance.h"

namespace weft {
namespace {

// What it takes for some GPUs to be the queue's.
enum class Effort : std::uint8_t { own, free, scavenger, borrowed, protected_work, immovable };

// Some GPUs of one node, with the pods that will be on them when the booking begins.
struct Occupancy {
  Effort effort = Effort::free;
  std::int64_t gpus_evicted = 0;  // A gang counts with all its members.
  std::int64_t gpus = 0;
  QueueId queue = kNoQueue;
  std::vector<Pod*> pods;
};

// What one node has for the booking.
struct NodeOffer {
  NodeId node{};
  // Maintenance during the booking, taints that the queue may not tolerate, and a model other than
  // those that it is guaranteed.
  int drawbacks = 0;
  std::int64_t current = 0;            // What the last plan had here, or may have had.
  std::vector<Occupancy> occupancies;  // In order of effort.
  std::int64_t taken = 0;

  std::int64_t count_up_to(Effort effort) const {
    std::int64_t gpus = 0;
    for (const Occupancy& each : occupancies) gpus += each.effort <= effort ? each.gpus : 0;
    return gpus;
  }

  // The cheapest that make up so many GPUs, without those that a larger one makes needless.
  std::vector<const Occupancy*> choose(std::int64_t gpus) const {
    std::vector<const Occupancy*> chosen;
    for (const Occupancy& each : occupancies) {
      if (gpus <= 0) break;
      chosen.push_back(&each);
      gpus -= each.gpus;
    }
    for (std::size_t i = chosen.size(); i-- > 0;) {
      if (chosen[i]->effort <= Effort::free || chosen[i]->gpus > -gpus) continue;
      gpus += chosen[i]->gpus;
      chosen.erase(chosen.begin() + static_cast<std::ptrdiff_t>(i));
    }
    return chosen;
  }

  // The greatest effort, and the GPUs that are evicted.
  std::pair<Effort, std::int64_t> price(std::int64_t gpus) const {
    std::pair<Effort, std::int64_t> sum(Effort::free, 0);
    for (const Occupancy* each : choose(gpus)) {
      sum = {std::max(sum.first, each->effort), sum.second + each->gpus_evicted};
    }
    return sum;
  }

  // Takes out the GPUs that another booking has here: its queue's own, and then the cheapest.
  void deduct(std::int64_t gpus, QueueId queue, const QueueTree& tree) {
    const auto take_where = [&](const auto& holds) {
      for (Occupancy& each : occupancies) {
        const std::int64_t some = holds(each) ? std::min(gpus, each.gpus) : 0;
        each.gpus -= some;
        gpus -= some;
      }
    };
    take_where([&](const Occupancy& each) {
      return each.queue != kNoQueue && tree.contains(queue, each.queue);
    });
    take_where([](const Occupancy& each) { return each.effort != Effort::own; });
    take_where([](const Occupancy&) { return true; });
    std::erase_if(occupancies, [](const Occupancy& each) { return each.gpus == 0; });
  }
};

// Works out each node's offer.
class OfferLister {
 public:
  OfferLister(const State& state, const Reservations& reservations, const BookingQuestion& question,
              Time now)
      : state_(state),
        tree_(state.accounting().tree()),
        question_(question),
        now_(now),
        start_(std::max(question.window.from, now)) {
    for (const Reservation& member : reservations.all(Reservation::Kind::member)) {
      const Allocation& allocation = member.allocations.front();
      if (is_own(member.owner->queue)) own_reserved_[allocation.node] += allocation.resources.gpus;
    }
    for (const WindowReservation* other : question.beside) {
      if (!other->window.overlaps(question.window)) continue;
      for (const Allocation& each : other->allocations) {
        others_[each.node].emplace_back(other, each.resources.gpus);
      }
    }
    for (const Window& other : state.settings().windows) {
      if (!other.is_booking() || other.until <= now || !other.overlaps(question.window)) continue;
      if (const auto queue = tree_.find_with_descendants(other.queue)) {
        booking_queues_.insert(*queue);
      }
    }
    if (question.current == nullptr) return;
    for (const Allocation& each : question.current->allocations) {
      current_[each.node] = each.resources.gpus;
    }
  }

  NodeOffer make_offer(NodeId id) {
    const Node& node = state_.cluster()[id];
    NodeOffer offer{.node = id,
                    .drawbacks = count_unusual_taints(node) + (is_of_another_model(node) ? 1 : 0),
                    .current = question_.is_inherited ? count_bookable_gpus(node) : current_[id]};
    if (count_bookable_gpus(node) == 0) return offer;
    offer.occupancies = list_occupancies(id, node);
    if (!node.takes_pods()) {
      // The queue's pods go on running on a node that is only cordoned.
      const bool runs_pods = std::ranges::count(node.spec.taints, kCordonTaint, &Taint::key) > 0;
      std::erase_if(offer.occupancies, [&](const Occupancy& each) {
        return !runs_pods || each.effort != Effort::own;
      });
    }
    deduct_other_windows(offer);
    return offer;
  }

 private:
  using Others = std::vector<std::pair<const WindowReservation*, std::int64_t>>;

  // Nearly every GPU pod tolerates the taint that is named after its resource.
  static int count_unusual_taints(const Node& node) {
    return static_cast<int>(std::ranges::count_if(node.spec.taints, [](const Taint& taint) {
      return !taint.is_soft() && !taint.key.ends_with("/gpu");
    }));
  }

  bool is_of_another_model(const Node& node) const {
    const Bounds& guarantee = tree_[question_.queue].guarantee;
    Dimensions guaranteed = 0;
    for (Dimension model = kFirstModel; model < tree_.dimensions(); ++model) {
      if (guarantee[model] > 0) guaranteed |= Dimensions{1} << model;
    }
    return guaranteed != 0 && (guaranteed & node.models) == 0;
  }

  bool is_own(QueueId queue) const {
    return queue != kNoQueue && tree_.contains(question_.queue, queue);
  }

  std::vector<Occupancy> list_occupancies(NodeId id, const Node& node) {
    std::vector<Occupancy> all = {
        {.effort = Effort::own, .gpus = own_reserved_[id], .queue = question_.queue},
        {.effort = Effort::free, .gpus = node.free_resources().gpus}};
    std::map<GpuIndex, Occupancy> shared_cards;
    for (Pod* pod : state_.accounting().pods_on_node(id)) {
      if (!pod->entry.has_gpus) continue;
      const Allocation& allocation = *pod->allocation;
      Occupancy its = describe(*pod);
      GpuSet cards;
      for (const auto& [key, amount] : allocation.slices) cards.add(key.card);
      for (const GpuIndex card : cards& node.healthy) {
        Occupancy& shared = shared_cards.try_emplace(card, Occupancy{Effort::own}).first->second;
        shared.effort = std::max(shared.effort, its.effort);
        shared.gpus_evicted = std::max(shared.gpus_evicted, its.gpus_evicted);
        shared.gpus = 1;
        if (its.effort > Effort::free) shared.pods.push_back(pod);
      }
      its.gpus = allocation.resources.gpus - (allocation.gpus - node.healthy).size();
      all.push_back(std::move(its));
    }
    for (auto& [card, shared] : shared_cards) all.push_back(std::move(shared));
    std::erase_if(all, [](const Occupancy& each) { return each.gpus <= 0; });
    // What is left is reserved for other queues' members.
    std::int64_t left = count_bookable_gpus(node);
    for (const Occupancy& each : all) left -= each.gpus;
    if (left > 0) all.push_back({.effort = Effort::immovable, .gpus = left});
    std::ranges::stable_sort(
        all, {}, [](const Occupancy& each) { return std::pair(each.effort, each.gpus_evicted); });
    return all;
  }

  Occupancy describe(Pod& pod) {
    Occupancy its{.queue = pod.entry.charge.scope.queue, .pods = {&pod}};
    const bool ends_before = now_ < start_ && pod.ends_by(now_) <= start_;
    if (is_own(its.queue) && !ends_before && !pod.is_stuck(now_)) {
      its.effort = Effort::own;
    } else if (!ends_before && !pod.is_leaving(now_)) {
      std::tie(its.effort, its.gpus_evicted) =
          pod.gang == nullptr ? price_eviction(its.pods) : price_eviction(*pod.gang);
      if (pod.spec.terminating || pod.is_victim()) its.effort = Effort::immovable;
    }
    return its;
  }

  std::pair<Effort, std::int64_t> price_eviction(const Gang& gang) {
    const auto [entry, is_new] = gangs_.try_emplace(&gang);
    if (!is_new) return entry->second;
    std::vector<Pod*> members;
    std::ranges::copy_if(gang.members, std::back_inserter(members), [](const Pod* pod) {
      return pod->allocation && !pod->spec.terminating && !pod->is_victim();
    });
    return entry->second = price_eviction(members);
  }

  std::pair<Effort, std::int64_t> price_eviction(std::span<Pod* const> pods) const {
    const bool is_allowed =
        state_.settings().evictions && do_budgets_allow(pods, state_.pdbs(), now_);
    Effort effort = is_allowed ? Effort::scavenger : Effort::immovable;
    std::int64_t gpus = 0;
    for (const Pod* pod : pods) {
      effort = std::max(effort, effort_to_evict(*pod));
      gpus += std::max<std::int64_t>(pod->allocation->resources.gpus, 1);
    }
    return {effort, gpus};
  }

  Effort effort_to_evict(const Pod& pod) const {
    const Charge& charge = pod.entry.charge;
    if (charge.scope.queue == kNoQueue || !pod.spec.terms.preemptible ||
        protected_until(pod, tree_) > start_) {
      return Effort::immovable;
    }
    if (!state_.pdbs().covering(pod.spec).empty()) return Effort::protected_work;
    if (pod.spec.terms.scavenger) return Effort::scavenger;
    const bool has_booked = std::ranges::any_of(
        tree_[charge.scope.queue].path, [&](QueueId id) { return booking_queues_.contains(id); });
    const bool is_borrowed = !has_booked && state_.accounting().accounts().is_borrowed(charge);
    return is_borrowed ? Effort::borrowed : Effort::protected_work;
  }

  // Other bookings that do not overlap each other may have the same GPUs.
  void deduct_other_windows(NodeOffer& offer) const {
    const auto entry = others_.find(offer.node);
    if (entry == others_.end()) return;
    Others at_peak;
    std::int64_t peak = 0;
    for (const auto& [first, ignored] : entry->second) {
      offer.drawbacks += first->window.is_booking() ? 0 : 1;
      Others open;
      std::int64_t gpus = 0;
      for (const auto& other : entry->second) {
        const Window& window = other.first->window;
        if (!window.is_booking() || !window.is_open_at(std::max(first->from, start_))) continue;
        gpus += open.emplace_back(other).second;
      }
      if (gpus > peak) at_peak = std::move(open);
      peak = std::max(peak, gpus);
    }
    for (const auto& [other, gpus] : at_peak) offer.deduct(gpus, other->queue, tree_);
  }

  const State& state_;
  const QueueTree& tree_;
  const BookingQuestion& question_;
  const Time now_;
  const Time start_;
  std::map<NodeId, std::int64_t> own_reserved_;  // For the lost or future members of its gangs.
  std::map<NodeId, std::int64_t> current_;
  std::map<NodeId, Others> others_;
  std::set<QueueId> booking_queues_;  // Those that have a booking at the same time.
  std::unordered_map<const Gang*, std::pair<Effort, std::int64_t>> gangs_;
};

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
  OfferLister lister(state, reservations, question, now);
  std::optional<DomainBooking> best;
  for (const std::vector<NodeId>& domain : list_booking_domains(window, question.nodes, networks)) {
    std::vector<NodeOffer> offers;
    offers.reserve(domain.size());
    for (const NodeId node : domain) offers.push_back(lister.make_offer(node));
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
