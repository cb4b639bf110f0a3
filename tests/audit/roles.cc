#include "tests/audit/roles.h"

#include <algorithm>
#include <iterator>
#include <ranges>

namespace audit {
namespace {

Members list_in_role(const Members& members, const std::string& role) {
  Members its;
  std::ranges::copy_if(members, std::back_inserter(its),
                       [&](const Pod* pod) { return is_in_role(*pod, role); });
  return its;
}

bool is_complete(const Members& members, const std::string& role, std::size_t depth);

int count_complete_roles(const Members& members, std::size_t depth) {
  std::set<std::string> roles;
  for (const Pod* pod : members) {
    if (depth < pod->roles.size() && pod->roles[depth].minimum > 0) {
      roles.insert(pod->roles[depth].name);
    }
  }
  return static_cast<int>(std::ranges::count_if(
      roles, [&](const std::string& role) { return is_complete(members, role, depth); }));
}

bool is_complete(const Members& members, const std::string& role, std::size_t depth) {
  const Members its = list_in_role(members, role);
  return std::ranges::any_of(its, [&](const Pod* pod) {
    const Role& stated = pod->roles[depth];
    return std::ssize(its) >= stated.minimum &&
           count_complete_roles(its, depth + 1) >= stated.min_sub_roles;
  });
}

bool is_lacked(const Pod& pod, const Members& running) {
  for (std::size_t depth = 0; depth < pod.roles.size(); ++depth) {
    const Role& role = pod.roles[depth];
    if (role.minimum > 0 && is_complete(running, role.name, depth)) return false;
  }
  return true;
}

bool may_join(const Members& joining, const Members& running, bool has_started) {
  Members all = running;
  std::ranges::copy(joining, std::back_inserter(all));
  if (!has_started && !meets_minimums(all)) return false;
  const auto is_needed = [&](const Pod* pod) { return is_lacked(*pod, running); };
  if (!meets_minimums(running) && !std::ranges::all_of(joining, is_needed)) return false;
  return std::ranges::none_of(list_short_roles(all), [&](const std::string& role) {
    return list_in_role(running, role).empty();
  });
}

}  // namespace

bool is_in_role(const Pod& pod, const std::string& role) {
  return std::ranges::count(pod.roles, role, &Role::name) > 0;
}

bool meets_minimums(const Members& members) {
  return std::ranges::any_of(members, [&](const Pod* pod) {
    return std::ssize(members) >= pod->minimum &&
           (pod->min_roles == 0 || count_complete_roles(members, 0) >= pod->min_roles);
  });
}

std::set<std::string> list_short_roles(const Members& members) {
  std::set<std::string> roles;
  for (const Pod* pod : members) {
    for (std::size_t depth = 0; depth < pod->roles.size(); ++depth) {
      const std::string& role = pod->roles[depth].name;
      if (!is_complete(members, role, depth)) roles.insert(role);
    }
  }
  return roles;
}

bool must_share_a_rack(const Pod& one, const Pod& other) {
  const auto binds_both = [&](const Role& role) {
    return role.in_one_rack && is_in_role(other, role.name);
  };
  return one.job == other.job && (one.in_one_rack || std::ranges::any_of(one.roles, binds_both));
}

std::vector<Members> list_surplus(Members running) {
  std::ranges::sort(running, {}, &Pod::rank);
  std::vector<Members> surplus;
  const auto take = [&](const Members& item) {
    Members rest = running;
    std::erase_if(rest, [&](const Pod* pod) { return std::ranges::count(item, pod) > 0; });
    if (!meets_minimums(rest) ||
        !std::ranges::includes(list_short_roles(running), list_short_roles(rest))) {
      return false;
    }
    running = std::move(rest);
    surplus.push_back(item);
    return true;
  };
  for (const Pod* pod : Members(running.rbegin(), running.rend())) {
    if (std::ranges::count(running, pod) == 0) continue;
    if (pod->roles.empty() || !take(list_in_role(running, pod->roles.back().name))) take({pod});
  }
  return surplus;
}

std::vector<Members> list_ways_to_grow(const Members& running, const Members& waiting,
                                       bool has_started) {
  std::vector<Members> ways;
  std::vector<unsigned> found;
  for (unsigned subset = 1; subset < 1U << waiting.size(); ++subset) {
    if (std::ranges::any_of(found, [&](unsigned each) { return (subset & each) == each; })) {
      continue;
    }
    Members joining;
    bool skips_its_like = false;  // Then another subset stands for this one.
    for (std::size_t i = 0; i < waiting.size(); ++i) {
      if ((subset >> i & 1U) == 0) continue;
      joining.push_back(waiting[i]);
      skips_its_like |=
          i > 0 && (subset >> (i - 1) & 1U) == 0 && waiting[i - 1]->roles == waiting[i]->roles;
    }
    if (skips_its_like || !may_join(joining, running, has_started)) continue;
    found.push_back(subset);
    ways.push_back(std::move(joining));
  }
  return ways;
}

}  // namespace audit
