#include "placement/actions/booking_offer.h"

#include <algorithm>
#include <unordered_map>

#include "placement/actions/candidates.h"
#include "placement/actions/gang_restart.h"

namespace weft {
namespace {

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

}  // namespace

std::int64_t NodeOffer::count_up_to(Effort effort) const {
  std::int64_t gpus = 0;
  for (const Occupancy& each : occupancies) gpus += each.effort <= effort ? each.gpus : 0;
  return gpus;
}

std::vector<const Occupancy*> NodeOffer::choose(std::int64_t gpus) const {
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

std::pair<Effort, std::int64_t> NodeOffer::price(std::int64_t gpus) const {
  std::pair<Effort, std::int64_t> sum(Effort::free, 0);
  for (const Occupancy* each : choose(gpus)) {
    sum = {std::max(sum.first, each->effort), sum.second + each->gpus_evicted};
  }
  return sum;
}

void NodeOffer::deduct(std::int64_t gpus, QueueId queue, const QueueTree& tree) {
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

std::vector<std::vector<NodeOffer>> list_booking_offers(
    const State& state, const Reservations& reservations, const BookingQuestion& question,
    std::span<const std::vector<NodeId>> domains, Time now) {
  OfferLister lister(state, reservations, question, now);
  std::vector<std::vector<NodeOffer>> all;
  all.reserve(domains.size());
  for (const std::vector<NodeId>& domain : domains) {
    std::vector<NodeOffer>& offers = all.emplace_back();
    offers.reserve(domain.size());
    for (const NodeId node : domain) offers.push_back(lister.make_offer(node));
  }
  return all;
}

}  // namespace weft
