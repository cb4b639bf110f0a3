#include "placement/search/victim_search.h"

#include <algorithm>

#include "placement/search/victim_enumeration.h"
#include "placement/search/victim_offers.h"
#include "placement/search/victim_reprieve.h"

namespace weft {
namespace {

using Index = VictimPool::Index;

// The work limit of the greedy search.
constexpr std::size_t kMaxDomainsTried = 8;

Network::Run list_domains(const VictimPool& pool) {
  return list_required_domains(pool.network(), pool.ask().gang);
}

std::vector<DomainId> list_cheapest_domains(VictimPool& pool) {
  const auto [first, end] = list_domains(pool);
  if (end - first == 1) return {first};
  std::vector<std::pair<Price, DomainId>> priced;
  for (DomainId id = first; id < end; ++id) {
    VictimTrial trial(pool, id);
    if (free_missing_slots(trial)) priced.emplace_back(pool.price_of(trial.victims()), id);
  }
  std::ranges::sort(priced);
  std::vector<DomainId> domains(std::min(priced.size(), kMaxDomainsTried));
  for (std::size_t i = 0; i < domains.size(); ++i) domains[i] = priced[i].second;
  return domains;
}

// Takes victims until the gang is within quota. They come from under whichever queue is at its
// limit or guarantee, which may be a parent that other queues have filled.
bool take_for_quota(VictimTrial& trial, std::span<const Index> order) {
  const VictimPool& pool = trial.pool();
  const Accounts& accounts = pool.admission().accounts();
  while (const auto bound = accounts.headroom(pool.ask().quota).find_excess(pool.demand())) {
    const std::int64_t excess = pool.demand()[bound->dimension] - bound->left();
    std::int64_t lacking = excess;
    for (const Index index : order) {
      if (lacking <= 0) break;
      const std::int64_t freed = pool[index].charge.amounts[bound->dimension];
      if (freed > 0 && pool.is_under(bound->queue, index) && trial.take(index)) lacking -= freed;
    }
    if (lacking == excess) return false;
  }
  return true;
}

// Small victims can end their queue's borrowing and free too little, where a large one would do.
bool free_quota(VictimTrial& trial) {
  VictimPool& pool = trial.pool();
  if (pool.admission().is_within_limits(pool.demand(), pool.ask().quota)) return true;
  std::vector<Index> order(pool.cheapest_first().begin(), pool.cheapest_first().end());
  if (VictimTrial probe(pool, trial.domain()); !take_for_quota(probe, order)) {
    std::ranges::stable_sort(order, std::greater(),
                             [&](Index index) { return pool[index].charge.amounts[kGpu]; });
  }
  return take_for_quota(trial, order);
}

void take_cheapest(VictimTrial& trial, int count) {
  const VictimPool& pool = trial.pool();
  for (const Index index : pool.cheapest_first()) {
    const bool could_help = pool.shares_a_quota(index) ||
                            !pool.cluster().settings().power.empty() ||
                            !trial.leaves_under(std::span(&index, 1)).empty();
    if (could_help && trial.take(index) && --count == 0) return;
  }
}

// Enough slots do not ensure that the gang fits: quotas, power budgets, segments, and shapes that
// compete for the same capacity can still block it. So this takes victims in growing batches until
// the planner places the gang.
std::optional<std::vector<Allocation>> take_until_placed(VictimTrial& trial) {
  const VictimPool& pool = trial.pool();
  for (int batch = 1; free_quota(trial); batch *= 2) {
    if (auto placement = trial.place()) return placement;

    const std::size_t before = trial.victims().size();
    const bool is_capped = pool.admission().explain(pool.ask().gang, pool.ask().quota).has_value();
    if (!is_capped) free_slots(trial, pool.shapes()[0], batch);
    if (trial.victims().size() == before) take_cheapest(trial, batch);
    if (trial.victims().size() == before) break;
  }
  return std::nullopt;
}

// Makes a victim set of victims that free enough slots.
std::optional<VictimSet> complete(VictimTrial& trial) {
  auto placement = take_until_placed(trial);
  if (!placement) return std::nullopt;
  VictimSet set{.placement = reprieve_unneeded(trial, *std::move(placement))};
  set.candidates.assign(trial.victims().begin(), trial.victims().end());
  set.price = trial.pool().price_of(set.candidates);
  std::ranges::sort(set.candidates);
  return set;
}

std::optional<VictimSet> search_greedily(VictimPool& pool, std::span<const DomainId> domains,
                                         bool (*free_capacity)(VictimTrial&)) {
  for (const DomainId domain : domains) {
    VictimTrial trial(pool, domain);
    if (!free_capacity(trial)) continue;
    if (auto set = complete(trial)) return set;
  }
  return std::nullopt;
}

std::optional<VictimSet> search_every_set(VictimPool& pool) {
  VictimEnumeration enumeration(pool);
  for (auto [domain, end] = list_domains(pool); domain < end; ++domain) {
    VictimTrial trial(pool, domain);
    std::vector<NodeId> nodes;
    for (auto [leaf, last] = trial.leaves(); leaf < last; ++leaf) {
      nodes.push_back(pool.node_of(leaf));
    }
    const auto found = enumeration.find(nodes, [&] {
      VictimTrial further(pool, trial.domain());
      return take_until_placed(further).has_value();
    });
    if (!found) continue;
    for (const Index index : *found) trial.take(index);
    if (auto set = complete(trial)) return set;
  }
  return std::nullopt;
}

}  // namespace

std::optional<VictimSet> find_victims(Admission& admission, const VictimAsk& ask) {
  VictimPool pool(admission, ask);
  if (!pool.could_be_within_quota()) return std::nullopt;
  const std::vector<DomainId> domains = list_cheapest_domains(pool);
  std::optional<VictimSet> set = search_greedily(pool, domains, free_missing_slots);
  if (set || !pool.marks().has_refused()) return set;
  set = search_greedily(pool, domains, free_slots_in_order);
  return set ? set : search_every_set(pool);
}

bool could_fit_if_empty(Admission& admission, const GangAsk& gang) {
  const Cluster& cluster = admission.cluster();
  return std::ranges::all_of(sort_into_shapes(cluster, gang), [&](const Shape& shape) {
    int lacking = shape.count();
    return admission.planner().nodes().of(*shape.request).permitted.any([&](NodeId id) {
      cluster.count_steps(1);
      return (lacking -= count_slots_if_empty(cluster[id], *shape.request, lacking)) <= 0;
    });
  });
}

}  // namespace weft
