#include "placement/explain/start_estimates.h"

#include <algorithm>
#include <map>

#include "placement/search/admission.h"
#include "placement/search/shapes.h"
#include "placement/state/gang_status.h"
#include "placement/state/runtime_prediction.h"

namespace weft {
namespace {

// The nth gang looks at this many nodes divided by n, and at no fewer than the least.
constexpr std::size_t kNodesForFirstEstimate = 40'000;
constexpr std::size_t kLeastNodesForAnEstimate = 32;
// It looks this many times further for as long as it has found too little capacity.
constexpr std::size_t kWidestEstimate = 8;

// What becomes free when, on one node or under one limit. GPUs are counted in parts.
class Timeline {
 public:
  void add(Time at, const FreeResources& freed) {
    if (at != kNever) by_time_[at] += freed;
  }

  // When each of up to `most` pods would fit.
  std::vector<Time> list_starts(const FreeResources& each, std::size_t most) const {
    std::vector<Time> starts;
    FreeResources free;
    for (const auto& [at, freed] : by_time_) {
      for (free += freed; starts.size() < most && free.take(each);) starts.push_back(at);
      if (starts.size() == most) break;
    }
    return starts;
  }

  // It takes what is freed last before `from`, and so leaves the earlier capacity to others.
  void use(const FreeResources& amount, Time from, Time until) {
    FreeResources lacking = amount;
    for (auto entry = by_time_.upper_bound(from); entry != by_time_.begin();) {
      FreeResources& freed = (--entry)->second;
      for (const auto resource :
           {&FreeResources::gpus, &FreeResources::cpu_milli, &FreeResources::memory_bytes}) {
        const auto taken = std::clamp<std::int64_t>(freed.*resource, 0, lacking.*resource);
        freed.*resource -= taken;
        lacking.*resource -= taken;
      }
      const bool is_used_up = freed.gpus == 0 && freed.cpu_milli == 0 && freed.memory_bytes == 0;
      if (is_used_up) entry = by_time_.erase(entry);
    }
    add(until, amount);
  }

  Time next_after(Time now) const {
    const auto next = by_time_.upper_bound(now);
    return next == by_time_.end() ? kNever : next->first;
  }

 private:
  std::map<Time, FreeResources> by_time_;
};

class StartEstimator {
 public:
  StartEstimator(const State& state, const Reservations& reservations, Planner& planner, Time now)
      : state_(state), reservations_(reservations), planner_(planner), now_(now) {}

  // Reads the limits that apply to those gangs, and when the running pods will free their quota.
  void read_limits(std::span<const Gang* const> line) {
    const Accounting& accounting = state_.accounting();
    for (const Gang* gang : line) {
      const auto [entry, is_new] = limits_of_.try_emplace(gang->queue);
      if (!is_new) continue;
      const Headroom headroom = accounting.accounts().headroom({gang->queue});
      for (const Headroom::Bound& bound : headroom.bounds()) {
        const Limit limit(bound.queue, bound.dimension);
        entry->second.push_back(limit);
        if (!by_limit_.contains(limit)) by_limit_[limit].add(now_, {bound.left()});
      }
    }
    if (by_limit_.empty()) return;
    for (const Pod* pod : accounting.all_pods()) release_quota(*pod);
  }

  // Returns kNever if there is no estimate.
  Time place(const Gang& gang) {
    const std::optional<GangAsk> ask = GangStatus(gang, reservations_).ask_for_next();
    if (!ask) return kNever;
    const MainMembers main = find_main_members(*ask);
    const Place place = find_place(*ask, main);
    if (place.slots.empty()) return kNever;

    Time start = std::max(place.slots.back().first, find_known_delay(gang));
    const std::vector<std::pair<Timeline*, FreeResources>> quotas = list_quotas(gang, *ask);
    for (const auto& [timeline, amount] : quotas) {
      const std::vector<Time> starts = timeline->list_starts(amount, 1);
      start = std::max(start, starts.empty() ? kNever : starts.front());
    }
    // The gang does not start now, so something that is left out here must change first.
    if (start <= now_) start = place.next_change;
    if (const Reservation* head = reservations_.find(gang, Reservation::Kind::queue_head);
        head != nullptr && head->keeps_gpus_idle() && head->is_first) {
      start = std::min(start, head->from);
    }
    if (start == kNever) return kNever;

    const Pod& member = gang.largest_member();
    const bool is_lasting =
        member.membership().is_service && !member.stated_runtime_in(state_.queue_of(gang));
    const Time end =
        is_lasting ? kNever : start + predict_runtime(state_, member, gang.queue).runtime;
    for (const auto& [at, node] : place.slots) {
      timeline_of(node).use(amount_on(node, main.least.resources), start, end);
    }
    for (const auto& [timeline, amount] : quotas) timeline->use(amount, start, end);
    return start;
  }

 private:
  using Limit = std::pair<QueueId, Dimension>;  // Its timeline counts any resource as GPUs.
  using Slots = std::vector<std::pair<Time, NodeId>>;

  struct Place {
    Slots slots;  // One for each main member, in order of time. It is empty if there are too few.
    Time next_change = kNever;  // On any node that the gang could use.
  };

  FreeResources amount_on(NodeId node, const Resources& resources) const {
    return {state_.cluster()[node].parts_of(resources), resources.cpu_milli,
            resources.memory_bytes};
  }

  Timeline& timeline_of(NodeId id) {
    const auto [entry, is_new] = by_node_.try_emplace(id);
    if (!is_new) return entry->second;
    const Node& node = state_.cluster()[id];
    FreeResources free{node.usable_cards() * kWholeGpu, node.size.cpu_milli,
                       node.size.memory_bytes};
    entry->second.add(now_, free -= amount_on(id, node.usage.resources()));
    for (const Pod* pod : state_.accounting().pods_on_node(id)) {
      entry->second.add(predict_end(state_, *pod, now_), amount_on(id, pod->allocation->resources));
    }
    return entry->second;
  }

  void release_quota(const Pod& pod) {
    const Charge& charge = pod.entry.charge;
    if (charge.scope.queue == kNoQueue) return;
    for (const QueueId queue : state_.accounting().tree()[charge.scope.queue].path) {
      for (auto each = by_limit_.lower_bound({queue, 0});
           each != by_limit_.end() && each->first.first == queue; ++each) {
        each->second.add(predict_end(state_, pod, now_), {charge.amounts[each->first.second]});
      }
    }
  }

  // A limit on a GPU model applies only to a gang that can get no other model.
  std::vector<std::pair<Timeline*, FreeResources>> list_quotas(const Gang& gang,
                                                               const GangAsk& ask) {
    Dimensions models = gang.gpu_kinds.empty() ? 0 : gang.gpu_kinds.front();
    for (const Dimensions kind : gang.gpu_kinds) models &= kind;
    const Amounts any = demand_of(ask);
    const Amounts demand(any[kGpu], any[kCpu], any[kMemory], models);
    std::vector<std::pair<Timeline*, FreeResources>> quotas;
    for (const Limit& limit : limits_of_.at(gang.queue)) {
      const std::int64_t amount = demand[limit.second];
      if (amount > 0) quotas.emplace_back(&by_limit_.at(limit), FreeResources{amount});
    }
    return quotas;
  }

  // The end of the gang's wait for a domain, or of the first window that keeps it out.
  Time find_known_delay(const Gang& gang) const {
    if (gang.domain_wait) return gang.domain_wait->until;
    const Reason reason = gang.largest_member().reason();
    if (reason != Reason::maintenance && reason != Reason::booked) return now_;
    Time until = kNever;
    for (const WindowReservation* each : reservations_.windows().list(gang.windows)) {
      until = std::min(until, each->until);
    }
    return until == kNever ? now_ : until;
  }

  // Each gang begins where the last one stopped, so that a long line uses all the nodes.
  Place find_place(const GangAsk& ask, const MainMembers& main) {
    const Network& network = planner_.network_for(ask);
    const std::size_t depth = network.depth_of(ask.layout.required.name).value_or(0);
    const auto [first, end] = network.under(Network::kRoot, network.node_depth());
    const NodeBits& permitted = planner_.nodes().of(main.least).permitted;
    const auto count = static_cast<std::size_t>(main.count);
    const std::size_t enough =
        std::max({kNodesForFirstEstimate / ++gangs_, kLeastNodesForAnEstimate, 2 * count});

    Place place;
    std::map<DomainId, Slots> by_domain;
    std::size_t most_slots = 0;
    for (std::size_t i = 0, seen = 0;
         i < end - first && seen < enough * (most_slots < count ? kWidestEstimate : 1); ++i) {
      const DomainId leaf = first + cursor_++ % (end - first);
      const auto id = static_cast<NodeId>(network[leaf].host);
      const Node& node = state_.cluster()[id];
      if (!permitted.contains(id) || find_obstacle(node, main.least) <= Obstacle::taint ||
          !could_ever_hold(node, main.least) ||
          (main.least.locality != Locality() && !could_ever_meet_locality(node, main.least))) {
        continue;
      }
      ++seen;
      const Timeline& timeline = timeline_of(id);
      place.next_change = std::min(place.next_change, timeline.next_after(now_));
      Slots& slots = by_domain[network.ancestor(leaf, depth)];
      for (const Time at : timeline.list_starts(amount_on(id, main.least.resources), count)) {
        slots.emplace_back(at, id);
      }
      most_slots = std::max(most_slots, slots.size());
    }

    for (auto& [domain, slots] : by_domain) {
      if (slots.size() < count) continue;
      std::ranges::stable_sort(slots, {}, &Slots::value_type::first);
      slots.resize(count);
      if (place.slots.empty() || slots.back().first < place.slots.back().first) {
        place.slots = std::move(slots);
      }
    }
    return place;
  }

  const State& state_;
  const Reservations& reservations_;
  Planner& planner_;
  const Time now_;
  std::unordered_map<NodeId, Timeline> by_node_;
  std::map<Limit, Timeline> by_limit_;
  std::map<QueueId, std::vector<Limit>> limits_of_;
  std::size_t gangs_ = 0;
  std::size_t cursor_ = 0;
};

}  // namespace

StartEstimates estimate_starts(const State& state, const Reservations& reservations,
                               Planner& planner, std::span<const Gang* const> line, Time now) {
  StartEstimator estimator(state, reservations, planner, now);
  estimator.read_limits(line);
  // A preemptor, or a gang that lacks members, gets its capacity whichever queue heads there are.
  std::vector<const Gang*> gangs(line.begin(), line.end());
  std::ranges::stable_partition(gangs, [](const Gang* gang) { return !gang->sort_key.is_new; });
  StartEstimates estimates;
  for (const Gang* gang : gangs) {
    if (const Time start = estimator.place(*gang); start != kNever) estimates[gang] = start;
  }
  return estimates;
}

}  // namespace weft
