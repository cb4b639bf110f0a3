// The history's records, as `history` and `explain` print them.
#pragma once

#include <span>
#include <string>

#include "history/record.h"

namespace weft::cli {

// One row for each.
std::string show_records(std::span<const Record* const> records);
// A few with all their steps, the evicted and failed ones first, and then a row for each of the
// others.
std::string show_records_in_detail(std::vector<const Record*> records);

}  // namespace weft::cli
