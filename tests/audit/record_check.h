// Judges the victims that a preemptor has stored, by rules that hold however late weft's news was.
#pragma once

#include "tests/audit/snapshot.h"

namespace audit {

// Returns one sentence for each broken rule. `staying` has every node that ever existed, and only
// the pods that weft must have charged when it chose the victims.
std::vector<std::string> examine_record(const Snapshot& staying, const Pod& preemptor,
                                        const Record& record, const std::vector<Pod>& victims,
                                        const std::set<std::string>& reserved_nodes);

}  // namespace audit
