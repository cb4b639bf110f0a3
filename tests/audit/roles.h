// The rules of a gang whose roles have minimums and racks of their own. Each function takes members
// of one gang. Where they state different minimums, as while the gang is scaled, the least counts.
#pragma once

#include "tests/audit/objects.h"

namespace audit {

using Members = std::vector<const Pod*>;

bool is_in_role(const Pod& pod, const std::string& role);
// Whether they are enough for the gang, and for as many of its roles as it needs.
bool meets_minimums(const Members& members);
// The roles that have some of these members, and too few.
std::set<std::string> list_short_roles(const Members& members);
// Whether the gang or a role that both are in needs one rack.
bool must_share_a_rack(const Pod& one, const Pod& other);

// What the gang can lose all at once, from the last rank: single members, and roles that go whole.
std::vector<Members> list_surplus(Members running);

// Each smallest set of waiting members that may be bound. A gang that has not started needs its
// minimums, and one that has started and lacks members takes only those.
std::vector<Members> list_ways_to_grow(const Members& running, const Members& waiting,
                                       bool has_started);

}  // namespace audit
