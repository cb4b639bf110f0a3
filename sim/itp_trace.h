// Microsoft's ITP form of trace, with the optional columns that `weft history -o trace` writes. A
// row is some identical pods, and is a job by itself unless it shares a `gang_id` with other rows.
#pragma once

#include "sim/csv.h"
#include "sim/scenario.h"

namespace weft::sim {

// Adds the jobs. A resident pod that the trace records too is removed from the residents.
void read_itp_jobs(Csv& csv, Scenario& scenario);

}  // namespace weft::sim
