#include "placement/state/role_selection.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace weft {
namespace {

using Index = RoleTree::Index;

// Makes an algorithm take each of its paths in turn, when it is run again and again.
class Choices {
 public:
  // Returns a number below `options`. On the first run it is always 0.
  std::size_t choose(std::size_t options) {
    if (options < 2) return 0;
    if (next_ == made_.size()) made_.push_back({.options = options});
    return made_[next_++].chosen;
  }

  // Prepares the next run. Returns false if no path is left.
  bool advance() {
    made_.resize(std::exchange(next_, 0));
    while (!made_.empty() && ++made_.back().chosen == made_.back().options) made_.pop_back();
    return !made_.empty();
  }

 private:
  struct Choice {
    std::size_t chosen = 0;
    std::size_t options = 0;
  };

  std::vector<Choice> made_;
  std::size_t next_ = 0;
};

struct Member {
  Pod* pod = nullptr;
  Index role = RoleTree::kGang;
};

bool are_members_alike(const Member& a, const Member& b) {
  return a.role == b.role && a.pod->spec.request == b.pod->spec.request;
}

// Builds one selection.
class RoleSelector {
 public:
  RoleSelector(const RoleTree& tree, Choices& choices)
      : tree_(tree), choices_(choices), at_best_(tree.list_shortfalls_at_best()) {
    for (Index index = 0; index < tree.size(); ++index) {
      counts_.push_back(tree[index].count);
      is_complete_.push_back(tree[index].shortfall == 0);
    }
  }

  bool can_complete(Index index) const { return at_best_[index] == 0; }

  // Selects the members that the role lacks. After a failure the selection is of no use.
  bool complete(Index index) {
    is_complete_[index] =
        is_complete_[index] || (can_complete(index) && complete_children(index) && top_up(index));
    return is_complete_[index];
  }

  std::vector<Pod*> take_selection() {
    std::ranges::sort(selection_, in_rank_order);
    return std::exchange(selection_, {});
  }

 private:
  // What could still be added below a role.
  struct Supply {
    std::vector<Member> members;  // Each can join by itself.
    std::vector<Index> roles;     // Each must start whole.
  };

  bool complete_children(Index index) {
    int lacking = tree_[index].role->min_sub_roles;
    std::vector<Index> candidates;
    for (const Index child : tree_[index].children) {
      if (!tree_[child].has_minimum() || !can_complete(child)) continue;
      if (is_complete_[child]) {
        --lacking;
      } else {
        candidates.push_back(child);
      }
    }
    std::ranges::stable_partition(candidates, [this](Index child) { return counts_[child] > 0; });
    if (lacking > std::ssize(candidates)) return false;
    return std::ranges::all_of(
        pick(candidates, lacking, [this](Index a, Index b) { return are_roles_alike(a, b); }),
        [this](Index child) { return complete(child); });
  }

  bool top_up(Index index) {
    const auto lacking = [&] { return tree_[index].minimum - counts_[index]; };
    while (lacking() > 0) {
      Supply supply;
      collect(index, supply);
      if (std::ssize(supply.members) >= lacking()) {
        for (const Member& each : pick(supply.members, lacking(), are_members_alike)) select(each);
        break;
      }
      if (supply.roles.empty()) return false;
      const auto first = static_cast<std::ptrdiff_t>(choose_first(supply.roles));
      std::ranges::rotate(supply.roles, supply.roles.begin() + first);
      for (const Index role : supply.roles) {
        if (std::ssize(supply.members) < lacking() && !complete(role)) return false;
      }
    }
    return true;
  }

  // Chooses the position of a role that differs from the one before it.
  std::size_t choose_first(const std::vector<Index>& roles) {
    std::vector<std::size_t> starts = {0};
    for (std::size_t i = 1; i < roles.size(); ++i) {
      if (!are_roles_alike(roles[i - 1], roles[i])) starts.push_back(i);
    }
    return starts[choices_.choose(starts.size())];
  }

  void collect(Index index, Supply& supply) const {
    for (Pod* pod : tree_[index].available) {
      if (!selected_.contains(pod)) supply.members.push_back({pod, index});
    }
    for (const Index child : tree_[index].children) {
      if (is_complete_[child] || tree_[child].present > 0) {
        collect(child, supply);
      } else if (can_complete(child)) {
        supply.roles.push_back(child);
      }
    }
  }

  void select(const Member& member) {
    selected_.insert(member.pod);
    selection_.push_back(member.pod);
    for (Index at = member.role; at != RoleTree::kGang; at = tree_[at].parent) ++counts_[at];
    ++counts_[RoleTree::kGang];
  }

  // Picks `wanted` items. Within a run of like items it only matters how many are picked.
  template <class Item, class Alike>
  std::vector<Item> pick(const std::vector<Item>& items, int wanted, const Alike& are_alike) {
    std::vector<Item> picked;
    auto left = static_cast<std::size_t>(std::max(wanted, 0));
    for (std::size_t first = 0, end = 0; left > 0; first = end) {
      for (end = first + 1; end < items.size() && are_alike(items[first], items[end]);) ++end;
      const std::size_t most = std::min(left, end - first);
      const std::size_t least = left - std::min(left, items.size() - end);
      const std::size_t count = most - choices_.choose(most - least + 1);
      std::ranges::copy(std::span(items).subspan(first, count), std::back_inserter(picked));
      left -= count;
    }
    return picked;
  }

  // Whether one role would fit wherever the other does.
  bool are_roles_alike(Index a, Index b) const {
    const auto terms = [this](Index index) {
      const Role& role = *tree_[index].role;
      return std::tie(role.minimum, role.min_sub_roles, role.required);
    };
    const auto request_of = [](const Pod* pod) -> const Request& { return pod->spec.request; };
    return counts_[a] == 0 && counts_[b] == 0 && terms(a) == terms(b) &&
           std::ranges::equal(tree_[a].available, tree_[b].available, {}, request_of, request_of) &&
           std::ranges::equal(tree_[a].children, tree_[b].children, [this](Index one, Index other) {
             return are_roles_alike(one, other);
           });
  }

  const RoleTree& tree_;
  Choices& choices_;
  const std::vector<int> at_best_;
  std::vector<int> counts_;
  std::vector<bool> is_complete_;
  std::set<const Pod*> selected_;
  std::vector<Pod*> selection_;
};

void add_singles(std::span<Pod* const> members, std::vector<Addition>& additions) {
  const Pod* last = nullptr;
  for (Pod* pod : members) {
    if (last == nullptr || last->spec.request != pod->spec.request) additions.emplace_back();
    additions.back().members.push_back(pod);
    last = pod;
  }
}

// With `only_needed`, the role is short, and only what makes it less so is added.
void add_below(const RoleTree& tree, Index index, bool only_needed, RoleSelector& selector,
               std::vector<Addition>& additions) {
  const RoleTree::Entry& entry = tree[index];
  const bool takes_any = !only_needed || tree.has_its_sub_roles(index);
  // Sub-roles that are short come first, since a surplus cannot make up for them.
  for (const bool are_short : {true, false}) {
    if (!are_short && !takes_any) return;
    if (!are_short) add_singles(entry.available, additions);
    for (const Index child : entry.children) {
      if ((tree[child].shortfall > 0) != are_short) continue;
      if (!are_short || tree[child].present > 0) {
        add_below(tree, child, only_needed && are_short, selector, additions);
        continue;
      }
      const bool is_complete = selector.complete(child);
      std::vector<Pod*> members = selector.take_selection();
      if (is_complete && !members.empty()) additions.push_back({std::move(members), true});
    }
  }
}

}  // namespace

std::vector<std::vector<Pod*>> list_completions(const RoleTree& tree, bool starts_gang,
                                                std::size_t limit) {
  constexpr int kMaxFailures = 16;
  std::vector<std::vector<Pod*>> ways;
  Choices choices;
  int failures = 0;
  do {
    RoleSelector selector(tree, choices);
    bool is_complete = true;
    for (Index index = tree.size(); is_complete && index-- > 1;) {
      is_complete = !tree.is_starting(index) || selector.complete(index);
    }
    if (is_complete && (!starts_gang || selector.complete(RoleTree::kGang))) {
      ways.push_back(selector.take_selection());
    } else {
      ++failures;
    }
  } while (ways.size() < limit && failures < kMaxFailures && choices.advance());
  return ways;
}

std::vector<Addition> list_additions(const RoleTree& tree) {
  Choices first_choices;
  RoleSelector selector(tree, first_choices);
  std::vector<Addition> additions;
  add_below(tree, RoleTree::kGang, /*only_needed=*/tree.shortfall() > 0, selector, additions);
  return additions;
}

}  // namespace weft
