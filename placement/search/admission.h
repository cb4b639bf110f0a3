// Places gangs within the quotas and the power budgets.
//
// A quota on a GPU model and a power budget both cap the GPUs that a gang may take on some set of
// nodes. The planner first runs without these caps. Only if its placement exceeds one does it run
// again, with an allowance for each node, chosen so that the allowances add up to no more than any
// cap. If that fails for a gang of unlike members, a last search backtracks over the caps too.
#pragma once

#include <set>

#include "placement/search/planner.h"
#include "placement/search/power.h"
#include "quota/accounts.h"

namespace weft {

// A lower bound on the quota that the gang will use, for when its GPUs have not been chosen yet.
Amounts demand_of(const GangAsk& gang);

Amounts amounts_of(const Cluster& cluster, const Allocation& allocation);
Amounts amounts_of(const Cluster& cluster, std::span<const Allocation> allocations);

class Admission {
 public:
  Admission(Cluster& cluster, Planner& planner, Accounts& accounts)
      : cluster_(cluster),
        planner_(planner),
        accounts_(accounts),
        grid_(cluster, planner.networks()) {}

  // Like Planner::place, but within the quotas and power budgets. It does not charge the queue.
  [[nodiscard]] std::optional<std::vector<Allocation>> place(GangAsk gang, const QuotaScope& scope);

  bool is_within_limits(const Amounts& demand, const QuotaScope& scope) const {
    return !accounts_.headroom(scope).find_excess(demand);
  }

  // Returns the quota or power budget that `placement` exceeds, if any. The placement must already
  // be allocated in the cluster, and not yet charged to the queue.
  std::optional<Refusal> find_breach(std::span<const Allocation> placement,
                                     const QuotaScope& scope);

  // Returns the quota or power budget that prevents the gang from starting, if any.
  std::optional<Refusal> explain(const GangAsk& gang, const QuotaScope& scope);
  // Returns the quota of a GPU model that prevents it, on whichever of those kinds of GPU are free.
  std::optional<Refusal> explain_models(const GangAsk& gang, const QuotaScope& scope,
                                        std::span<const Dimensions> kinds) const;

  Cluster& cluster() { return cluster_; }
  Planner& planner() { return planner_; }
  Accounts& accounts() { return accounts_; }
  PowerGrid& grid() { return grid_; }

 private:
  Refusal describe_excess(const Amounts& amounts, const Headroom::Bound& bound) const;
  std::optional<std::vector<Allocation>> place_once(const GangAsk& gang, const QuotaScope& scope,
                                                    std::vector<Allocation>& refused);
  std::optional<std::vector<Allocation>> place_on_one_kind(GangAsk gang,
                                                           const std::set<Dimensions>& kinds,
                                                           std::span<const Allocation> favoured,
                                                           const QuotaScope& scope);
  Allowance compute_allowance(const GangAsk& gang, std::span<const Allocation> favoured,
                              const QuotaScope& scope);

  Cluster& cluster_;
  Planner& planner_;
  Accounts& accounts_;
  PowerGrid grid_;
};

}  // namespace weft
