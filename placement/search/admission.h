// Placement within the quotas and the power budgets.
//
// A quota on a GPU model and a power budget both cap the GPUs that a gang takes among some nodes.
// The planner is first asked as if there were none. Only if its answer breaks one are the nodes
// given allowances that add up to no more than any cap, and it is asked again.
#pragma once

#include "placement/search/planner.h"
#include "placement/search/power.h"
#include "quota/accounts.h"

namespace weft {

// The least that it could come to, before it is known which GPUs it gets.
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

  // As Planner::place. It charges nothing.
  [[nodiscard]] std::optional<std::vector<Allocation>> place(GangAsk gang, const QuotaScope& scope);

  bool is_within_limits(const Amounts& demand, const QuotaScope& scope) const {
    return !accounts_.headroom(scope).find_excess(demand);
  }

  // The quota or budget that `room` breaks. It is claimed, and not charged.
  std::optional<Refusal> find_breach(std::span<const Allocation> room, const QuotaScope& scope);

  // The quota or budget that keeps the gang from starting, if one does.
  std::optional<Refusal> explain(const GangAsk& gang, const QuotaScope& scope);

  Cluster& cluster() { return cluster_; }
  Planner& planner() { return planner_; }
  Accounts& accounts() { return accounts_; }
  PowerGrid& grid() { return grid_; }

 private:
  std::optional<Refusal> find_excess(const Amounts& amounts, const Headroom& headroom) const;
  Allowance ration(const GangAsk& gang, std::span<const Allocation> favoured,
                   const QuotaScope& scope);

  Cluster& cluster_;
  Planner& planner_;
  Accounts& accounts_;
  PowerGrid grid_;
};

}  // namespace weft
