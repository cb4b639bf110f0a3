#include "placement/actions/eviction_grounds.h"

#include <algorithm>

namespace weft {
namespace {

// Whether the demand would exceed the guarantee on some kind of GPU that the gang could get.
bool may_exceed(const QuotaScope& scope, const Gang& gang, const Amounts& demand,
                const Accounts& accounts) {
  return std::ranges::any_of(gang.gpu_kinds, [&](const Dimensions& kind) {
    return !accounts.stays_within_guarantee(scope, demand, std::span(&kind, 1));
  });
}

}  // namespace

std::vector<QuotaScope> list_grounds(State& state, const Gang& gang, const Amounts& demand) {
  if (!gang.may_evict(state.settings())) return {};
  const Accounting& accounting = state.accounting();
  const Accounts& accounts = accounting.accounts();
  const std::optional<Charge> own_victims = accounting.sum_lower(gang.queue, gang.priority());
  std::vector<QuotaScope> scopes;
  std::vector<QuotaScope> at_own_cost;
  if (own_victims || !accounting.first_victims().empty()) at_own_cost.push_back(gang.scope());
  for (const QueueId within : accounts.tree()[gang.queue].path) {
    if (!accounts.has_guarantee_for(within, demand)) continue;
    QuotaScope scope{gang.queue, gang.non_preemptible, within, demand[kGpu] > 0};
    if (accounts.stays_within_guarantee(scope, demand, gang.gpu_kinds)) scopes.push_back(scope);
    if (!own_victims || !may_exceed(scope, gang, demand, accounts)) continue;
    Statement at_best = state.open_statement();
    at_best.refund(*own_victims);
    scope.may_shrink = true;
    if (accounts.stays_within_guarantee(scope, demand, gang.gpu_kinds)) {
      at_own_cost.push_back(scope);
    }
  }
  scopes.insert(scopes.end(), at_own_cost.begin(), at_own_cost.end());
  return scopes;
}

}  // namespace weft
