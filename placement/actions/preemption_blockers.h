// Words the rule that keeps a gang from evicting pods. `chosen` is the set of victims that the gang
// would have had without that rule.
#pragma once

#include "placement/actions/candidates.h"

namespace weft {

Refusal describe_pdb_blocker(const Gang& gang, const EvictionCandidates& listed,
                             const VictimSet& chosen, const PdbTracker& pdbs, Time now);
// The rule is minRuntime, or the pause after a refused eviction.
Refusal describe_protection(const Gang& gang, const EvictionCandidates& listed,
                            const VictimSet& chosen, const QueueTree& tree, Time now);
// The gang is within the guarantee of `scope`, and no set of victims would make it fit.
Refusal describe_unmet_guarantee(const Gang& gang, const QuotaScope& scope, const State& state);

}  // namespace weft
