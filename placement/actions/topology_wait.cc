#include "placement/actions/topology_wait.h"

#include <algorithm>

#include "base/text.h"
#include "placement/cluster/span.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// A queue head accepts a delay of a quarter of its runtime for a tight place, and of 8 h at most.
constexpr int kRuntimeToDelayRatio = 4;
constexpr Duration kLongestDelay = 8h;
// It accepts no delay that would make its whole wait longer than this many times maxWait.
constexpr int kLongestWaitInMaxWaits = 2;

bool has_yet_to_choose_a_place(const Gang& gang, const GangStatus& status) {
  return gang.members.size() > 1 && !status.available().empty() && !status.is_running() &&
         status.holders().empty() && !status.has_reservation(Reservation::Kind::member) &&
         !status.has_reservation(Reservation::Kind::preemption);
}

}  // namespace

TopologyWait::TopologyWait(const Gang& gang, const GangStatus& status, const State& state,
                           Planner& planner)
    : cluster_(state.cluster()), planner_(planner) {
  if (!has_yet_to_choose_a_place(gang, status)) return;
  std::optional<Duration> wait;
  for (const Pod* pod : status.available()) {
    wait = std::max(wait, pod->membership().hints->topology_wait);
  }
  if (wait == 0s) return;
  if (wait) deadline_ = gang.first_seen_waiting() + *wait;
  // A queue's maxRuntime says nothing about how long this gang runs.
  const std::optional<Duration> runtime = gang.largest_member().stated_runtime_in(QueueSpec());
  accepted_delay_ = std::min(runtime.value_or(0s) / kRuntimeToDelayRatio, kLongestDelay);
  accepts_delay_until_ =
      gang.first_seen_waiting() + kLongestWaitInMaxWaits * state.settings().max_wait;
}

std::optional<Gang::DomainWait> TopologyWait::decline(const GangAsk& ask,
                                                      std::span<const Allocation> place,
                                                      const Reservation* head, Time now) const {
  const bool starts_soon = head != nullptr && head->keeps_gpus_idle() && head->from > now &&
                           head->from <= latest_start(now) &&
                           head->allocations.size() == place.size();
  if (now >= deadline_ && !starts_soon) return std::nullopt;
  const std::optional<Goal> goal = find_missed_goal(ask, place);
  if (!goal) return std::nullopt;

  Time until = deadline_;
  if (starts_soon && count_domains(ask, head->allocations, goal->depth) <= goal->domains) {
    until = std::max(until, head->from);
  }
  if (now >= until) return std::nullopt;
  const std::string level = printable(planner_.network_for(ask).name_of_depth(goal->depth));
  return Gang::DomainWait{until, goal->domains == 1
                                     ? "one " + level
                                     : count_of(static_cast<std::int64_t>(goal->domains), level)};
}

// If no tight place is known to be free in time, the wider one stays reserved, so that the gang
// does start when its topology-wait is over.
Reservation TopologyWait::tighten(const GangAsk& ask, Reservation soonest, const Search& search,
                                  Time now) const {
  if (soonest.from == kNever || (now >= deadline_ && accepted_delay_ == 0s)) return soonest;
  const std::optional<Goal> goal = find_missed_goal(ask, soonest.allocations);
  if (!goal) return soonest;
  if (goal->domains == 1) {
    GangAsk narrowed = ask;
    narrowed.layout.required = {std::string(planner_.network_for(ask).name_of_depth(goal->depth))};
    std::optional<Reservation> tight = search(narrowed);
    if (tight && tight->from <= latest_start(soonest.from) && tight->status == soonest.status) {
      return *std::move(tight);
    }
  }
  soonest.from = std::max(soonest.from, deadline_);
  soonest.not_before = std::max(soonest.not_before, deadline_);
  return soonest;
}

// How late a tight place may be free, if a wider one is free at `otherwise`: at the end of the
// topology-wait, or after the accepted delay, whichever is later.
Time TopologyWait::latest_start(Time otherwise) const {
  return std::max(
      {deadline_, otherwise, std::min(otherwise + accepted_delay_, accepts_delay_until_)});
}

// Returns nothing if the place is tight.
std::optional<TopologyWait::Goal> TopologyWait::find_missed_goal(
    const GangAsk& ask, std::span<const Allocation> place) const {
  const Network& network = planner_.network_for(ask);
  const std::optional<std::size_t> preferred = network.depth_of(ask.layout.preferred.name);
  const std::size_t narrowest = preferred.value_or(network.node_depth() - 1);
  if (count_domains(ask, place, narrowest) <= 1) return std::nullopt;

  Goal goal{narrowest, count_fewest_domains(ask, narrowest)};
  const auto is_met = [&] { return count_domains(ask, place, goal.depth) <= goal.domains; };
  // A gang that is larger than a rack should first of all be under one spine.
  for (std::size_t depth = narrowest - 1; !preferred && goal.domains > 1 && depth > 0; --depth) {
    if (count_fewest_domains(ask, depth) > 1) continue;
    if (count_domains(ask, place, depth) > 1) goal = {depth, 1};
    break;
  }
  return is_met() ? std::nullopt : std::optional(goal);
}

// How many domains the main members would need if the nodes were empty.
std::size_t TopologyWait::count_fewest_domains(const GangAsk& ask, std::size_t depth) const {
  const Network& network = planner_.network_for(ask);
  const MainMembers main = find_main_members(ask);
  std::vector<int> slots;
  for (auto [id, end] = network.under(Network::kRoot, depth); id < end; ++id) {
    int& sum = slots.emplace_back();
    for (auto [leaf, last] = network.under(id, network.node_depth()); leaf < last; ++leaf) {
      const Node& node = cluster_[static_cast<NodeId>(network[leaf].host)];
      cluster_.count_steps(1);
      if (find_obstacle(node, main.least) <= Obstacle::taint) continue;
      sum += count_slots_if_empty(node, main.least, main.count);
    }
  }
  std::ranges::sort(slots, std::greater());
  std::size_t domains = 0;
  for (int left = main.count; left > 0 && domains < slots.size();) left -= slots[domains++];
  return domains;
}

// Members without GPUs do not count, unless the gang has no others.
std::size_t TopologyWait::count_domains(const GangAsk& ask, std::span<const Allocation> place,
                                        std::size_t depth) const {
  const auto has_gpus = [](const Allocation& each) { return each.resources.gpus > 0; };
  const bool counts_all = std::ranges::none_of(place, has_gpus);
  std::vector<NodeId> nodes;
  for (const Allocation& each : place) {
    if (counts_all || has_gpus(each)) nodes.push_back(each.node);
  }
  return domains_at(planner_.network_for(ask), nodes, depth).size();
}

}  // namespace weft
