#include "placement/state/role_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace weft {

RoleTree::RoleTree(std::span<Pod* const> members, int minimum,
                   const std::function<Standing(const Pod&)>& standing_of) {
  static const Role no_role;
  entries_.push_back({.role = &no_role, .minimum = minimum});
  std::map<std::pair<Index, std::string_view>, Index> by_name;
  for (Pod* pod : members) {
    const Standing standing = standing_of(*pod);
    if (standing == Standing::absent) continue;
    const RolePath& path = *pod->membership().roles;
    // A member that has succeeded keeps the roles that its owner had at the time.
    const bool is_current = pod->phase != Phase::succeeded;
    if (!path.empty() && (is_current || entries_[kGang].role == &no_role)) {
      entries_[kGang].role = &path.front();
    }
    Index at = kGang;
    for (const Role& role : path | std::views::drop(1)) {
      const auto [known, is_new] = by_name.try_emplace({at, role.name}, entries_.size());
      if (is_new) {
        entries_[at].children.push_back(entries_.size());
        entries_.push_back({.parent = at});
      }
      at = known->second;
      if (!is_new && !is_current) continue;
      entries_[at].role = &role;
      entries_[at].minimum = role.minimum;
    }
    Entry& own = entries_[at];
    (standing == Standing::available ? own.available : own.placed).push_back(pod);
    own.present += standing == Standing::present ? 1 : 0;
  }
  add_up();
}

void RoleTree::add_up() {
  for (Index index = size(); index-- > 0;) {
    Entry& entry = entries_[index];
    entry.count += static_cast<int>(entry.placed.size());
    if (index == kGang) break;
    entries_[entry.parent].count += entry.count;
    entries_[entry.parent].present += entry.present;
  }
  const std::vector<int> shortfalls = list_shortfalls(/*counts_available=*/false);
  for (Index index = 0; index < size(); ++index) entries_[index].shortfall = shortfalls[index];
}

std::vector<int> RoleTree::list_shortfalls(bool counts_available) const {
  std::vector<int> shortfalls(size());
  std::vector<int> counts(size());
  for (Index index = size(); index-- > 0;) {
    const Entry& entry = entries_[index];
    counts[index] += static_cast<int>(entry.placed.size());
    if (counts_available) counts[index] += static_cast<int>(entry.available.size());
    std::vector<int> of_children;
    for (const Index child : entry.children) {
      if (entries_[child].has_minimum()) of_children.push_back(shortfalls[child]);
    }
    std::ranges::sort(of_children);
    // A sub-role that has no member yet lacks at least one.
    of_children.resize(static_cast<std::size_t>(entry.role->min_sub_roles), 1);
    shortfalls[index] = std::max(entry.minimum - counts[index],
                                 std::reduce(of_children.begin(), of_children.end()));
    // The members of a role that cannot start are of no use to its parent.
    if (index != kGang && (shortfalls[index] == 0 || entry.present > 0)) {
      counts[entry.parent] += counts[index];
    }
  }
  return shortfalls;
}

std::vector<int> RoleTree::list_shortfalls_at_best() const {
  return list_shortfalls(/*counts_available=*/true);
}

bool RoleTree::has_starting_role() const {
  for (Index index = 1; index < size(); ++index) {
    if (is_starting(index)) return true;
  }
  return false;
}

bool RoleTree::has_broken_role() const {
  return shortfall() > 0 || std::ranges::any_of(entries_, [](const Entry& entry) {
           return entry.present > 0 && entry.shortfall > 0;
         });
}

int RoleTree::count_complete_children(Index index) const {
  return static_cast<int>(std::ranges::count_if(entries_[index].children, [this](Index child) {
    return entries_[child].has_minimum() && entries_[child].shortfall == 0;
  }));
}

std::string RoleTree::name_of(Index index) const {
  const Entry& entry = entries_[index];
  const std::string own = printable(entry.role->name);
  return entry.parent == kGang ? own : name_of(entry.parent) + '/' + own;
}

// It describes the first incomplete role that has nothing incomplete below it.
std::string RoleTree::describe_shortfall() const {
  Index at = kGang;
  const auto find_incomplete_child = [&]() -> std::optional<Index> {
    for (const Index child : entries_[at].children) {
      if (entries_[child].shortfall > 0) return child;
    }
    return std::nullopt;
  };
  while (const auto child = find_incomplete_child()) at = *child;

  const Entry& entry = entries_[at];
  const std::string where = at == kGang ? "" : " in role " + name_of(at);
  for (const std::string& name : entry.role->sub_roles) {
    const auto has_that_name = [&](Index child) { return entries_[child].role->name == name; };
    if (std::ranges::any_of(entry.children, has_that_name)) continue;
    return fmt::format("role {}{}, which has no member so far",
                       at == kGang ? "" : name_of(at) + '/', printable(name));
  }
  if (const int complete = count_complete_children(at); complete < entry.role->min_sub_roles) {
    return fmt::format("{}{}, and has {} so far",
                       count_of(entry.role->min_sub_roles, "complete sub-role"), where, complete);
  }
  return fmt::format("{}{}, and has {} so far", count_of(entry.minimum, "member"), where,
                     entry.count);
}

void RoleTree::collect_placed(Index index, std::vector<Pod*>& members) const {
  std::ranges::copy(entries_[index].placed, std::back_inserter(members));
  for (const Index child : entries_[index].children) collect_placed(child, members);
}

std::set<const Pod*> RoleTree::list_in_short_roles() const {
  std::vector<Pod*> members;
  for (Index index = 0; index < size(); ++index) {
    if (entries_[index].shortfall > 0) collect_placed(index, members);
  }
  return {members.begin(), members.end()};
}

std::vector<std::vector<Pod*>> RoleTree::list_surplus() const {
  std::vector<int> spare_members(size());
  std::vector<int> spare_children(size());
  for (Index index = 0; index < size(); ++index) {
    spare_members[index] = entries_[index].count - entries_[index].minimum;
    spare_children[index] = count_complete_children(index) - entries_[index].role->min_sub_roles;
  }
  // Takes that many members from the role and from those above it, if all can spare them.
  const auto take = [&](Index from, int count) {
    std::vector<Index> path = {from};
    while (path.back() != kGang) path.push_back(entries_[path.back()].parent);
    if (std::ranges::any_of(path, [&](Index each) { return spare_members[each] < count; })) {
      return false;
    }
    for (const Index each : path) spare_members[each] -= count;
    return true;
  };

  std::vector<std::vector<Pod*>> surplus;
  if (shortfall() > 0) return surplus;
  const std::function<void(Index)> visit = [&](Index index) {
    for (const Index child : entries_[index].children | std::views::reverse) {
      const Entry& entry = entries_[child];
      const int counts = entry.shortfall == 0 ? 1 : 0;
      const bool can_go_whole =
          entry.has_minimum() && entry.count > 0 && spare_children[index] >= counts;
      if (can_go_whole && take(index, entry.count)) {
        spare_children[index] -= counts;
        collect_placed(child, surplus.emplace_back());
      } else {
        visit(child);
      }
    }
    for (Pod* pod : entries_[index].placed | std::views::reverse) {
      if (take(index, 1)) surplus.push_back({pod});
    }
  };
  visit(kGang);
  return surplus;
}

bool has_role_minimums(std::span<Pod* const> members) {
  return std::ranges::any_of(members, [](const Pod* pod) {
    return std::ranges::any_of(*pod->membership().roles, &Role::has_minimum);
  });
}

}  // namespace weft
