// The rules of eviction, applied by brute force to a small cluster in which no pod is on its way
// in or out.
#pragma once

#include "tests/audit/snapshot.h"

namespace audit {

// Some legal set of borrowers and scavengers without which the job fits within the guarantee of
// `guarantor`, or else of any queue on its path.
std::optional<Uids> find_reclaimable(const Snapshot& snapshot, const Ask& ask,
                                     const std::string& guarantor);
std::optional<Uids> find_reclaimable(const Snapshot& snapshot, const Ask& ask);

// Whether the job may evict exactly these pods, and then fits.
bool are_legal_and_enough(const Snapshot& snapshot, const Ask& ask, const Uids& victims);

// One pod of a job, or of some elastic members, without which the others are legal and enough.
std::optional<std::string> find_needless(const Snapshot& snapshot, const Ask& ask,
                                         const Uids& victims);

}  // namespace audit
