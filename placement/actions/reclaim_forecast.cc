#include "placement/actions/reclaim_forecast.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/actions/eviction_grounds.h"

namespace weft {
namespace {

// The work limit, in victim searches.
constexpr int kMaxSearches = 16;
// How long a controller may take to replace a reclaimed pod.
constexpr Duration kTimeToComeBack = 1min;

// It is the dearest of all candidates, so a search takes it only if no others will do.
Candidate describe_as_candidate(const Gang& preemptor, const std::vector<Allocation>& allocations,
                                const Cluster& cluster) {
  Candidate candidate{.price = {{kOwnQueueRank + 1}},
                      .charge = {preemptor.scope(), amounts_of(cluster, allocations)}};
  for (const Allocation& each : allocations) candidate.allocations.push_back(&each);
  return candidate;
}

// The nodes that share a domain of that depth with the candidate.
std::vector<NodeId> list_nodes_near(const Candidate& candidate, const Network& network,
                                    std::size_t depth) {
  std::set<DomainId> domains;
  for (const Allocation* each : candidate.allocations) {
    const auto leaf = network.leaf_of(static_cast<std::size_t>(each->node));
    if (leaf) domains.insert(network.ancestor(*leaf, depth));
  }
  std::vector<NodeId> nodes;
  for (const DomainId domain : domains) {
    for (auto [leaf, end] = network.under(domain, network.node_depth()); leaf < end; ++leaf) {
      nodes.push_back(static_cast<NodeId>(network[leaf].host));
    }
  }
  return nodes;
}

}  // namespace

std::optional<Refusal> ReclaimForecast::find_objection(const Gang& preemptor,
                                                       const VictimSelection& selection, Time now) {
  const Accounts& accounts = admission_.accounts();
  const auto is_own = [&](const Pod* victim) {
    return victim->entry.charge.scope.queue == preemptor.queue && !victim->is_first_victim();
  };
  if (preemptor.non_preemptible || !accounts.tree().has_guarantees() ||
      std::ranges::none_of(selection.victims, is_own)) {
    return std::nullopt;
  }
  const Candidate running =
      describe_as_candidate(preemptor, selection.allocations, state_.cluster());
  Statement afterwards = selector_.view_after_departures(preemptor, {}, now);
  for (const Pod* victim : selection.victims) {
    afterwards.release(*victim->allocation);
    afterwards.refund(victim->entry.charge);
  }
  for (const Allocation& each : selection.allocations) afterwards.allocate(each);
  afterwards.charge(running.charge);

  const auto has_just_reclaimed = [&](const Pod* victim) {
    return is_own(victim) && victim->has_reclaimed &&
           now < victim->spec.terms.bound_at + kTimeToComeBack;
  };
  if (std::ranges::any_of(selection.victims, has_just_reclaimed) &&
      accounts.is_borrowed(running.charge)) {
    return Refusal{Reason::no_room,
                   "Not preempting yet: it would run on borrowed capacity, in place of pods that "
                   "reclaimed it less than a minute ago."};
  }
  const EvictionRules rules{.spared_pods = {selection.victims.begin(), selection.victims.end()},
                            .spared_gang = &preemptor,
                            .ignores_protection = true};
  const Gang* reclaimer = find_reclaimer(running, rules, now);
  if (reclaimer == nullptr) return std::nullopt;
  return Refusal{
      Reason::no_room,
      fmt::format("Not preempting: it would run on borrowed capacity, which waiting work "
                  "of queue {} would reclaim.",
                  accounts.tree()[reclaimer->queue].spec.name)};
}

// Returns a waiting gang that could start by evicting the preemptor, and in no other way.
const Gang* ReclaimForecast::find_reclaimer(const Candidate& preemptor, EvictionRules rules,
                                            Time now) {
  const Accounts& accounts = admission_.accounts();
  const QueueId queue = preemptor.charge.scope.queue;
  int searches = 0;
  for (const Gang* rival : queue_.list_distinct_waiting()) {
    if (rival->queue == queue || rival->queue == kNoQueue ||
        accounts.how_borrowed(preemptor.charge, rival->queue) == Borrowed::none) {
      continue;
    }
    if (accounts.find_guarantor(rival->queue, rival->next_demand()) == kNoQueue &&
        rival->next_demand().parts > 0 &&
        !state_.accounting().sum_lower(rival->queue, rival->priority())) {
      continue;
    }
    const GangStatus status(*rival, reservations_);
    const std::optional<GangAsk> ask = status.ask_for_next();
    if (!ask || status.find_obstacle(admission_.planner())) continue;
    for (const QuotaScope& scope : list_grounds(state_, *rival, demand_of(*ask))) {
      if (scope.within == kNoQueue || accounts.tree().contains(scope.within, queue)) continue;
      if (++searches > kMaxSearches) return nullptr;
      rules.scope = scope;
      const std::optional<Price> price = find_price(*rival, *ask, preemptor, rules, now);
      if (!price) continue;
      if (price->rank == preemptor.price.rank) return rival;
      break;
    }
  }
  return nullptr;
}

// In a large cluster, the rival is first tried near the preemptor, where most rivals do not fit.
std::optional<Price> ReclaimForecast::find_price(const Gang& rival, const GangAsk& ask,
                                                 const Candidate& preemptor, EvictionRules rules,
                                                 Time now) {
  const auto search = [&](const SearchArea& area) -> std::optional<Price> {
    if (area.pods) rules.shortlisted = *area.pods;
    EvictionCandidates listed = list_for_eviction(state_, reservations_, rival, rules, now);
    listed.candidates.push_back(preemptor);
    const auto chosen = find_victims(
        admission_, {area.ask, rules.scope, listed.candidates,
                     count_disruptions_allowed(listed, state_.pdbs(), now), rival.is_elastic()});
    return chosen ? std::optional(chosen->price) : std::nullopt;
  };
  if (!needs_a_shortlist(state_)) return search(SearchArea(ask));

  const Planner& planner = admission_.planner();
  const Network& network = planner.network_for(ask);
  const std::optional<std::size_t> depth = network.depth_of(ask.layout.required.name);
  Shortlist near{.nodes = list_nodes_near(preemptor, network, depth.value_or(network.node_depth())),
                 .is_local = is_local(ask, state_.cluster())};
  const bool may_need_others = !depth && ask.members.size() > 1;
  if (!may_need_others) {
    const std::optional<Price> price = search({ask, near, planner, state_.accounting()});
    if (!price || price->rank != preemptor.price.rank) return price;
  }
  Hindrances ignored;
  const Shortlist others = selector_.shortlister().make(
      rival, ask, rules, ignored, now, may_need_others ? Extent::cheapest : Extent::any);
  std::ranges::copy(others.nodes, std::back_inserter(near.nodes));
  const bool lacks_nodes = may_need_others && others.nodes.empty();
  return search(lacks_nodes ? SearchArea(ask)
                            : SearchArea(ask, near, planner, state_.accounting()));
}

void note_reclaim(Gang& preemptor, std::span<Pod* const> victims) {
  const bool reclaims = std::ranges::any_of(victims, [&](const Pod* victim) {
    return victim->entry.charge.scope.queue != preemptor.queue && !victim->is_first_victim();
  });
  for (Pod* member : preemptor.members) {
    if (member->waits()) member->has_reclaimed = reclaims;
  }
}

}  // namespace weft
