#include "codec/workloads/declared_roles.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/fields.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

constexpr std::size_t kMaxDepth = 16;
constexpr std::size_t kMaxSubRolesNamed = 16;

Requirement is_one_of(std::string_view key, const std::string& value) {
  return {std::string(key), Requirement::Operator::in, {value}};
}

class RoleReader {
 public:
  RoleReader(Json object, const Kind& kind) : object_(object), kind_(kind) {
    add({}, {{.json = object["spec"], .field = "spec"}, nullptr});
  }

  DeclaredRoles read() && {
    for (const SubRoles& where : kind_.sub_roles) {
      for (const Item& item : list_items(object_, where.items)) {
        where.selector.empty() ? add_named(item, where) : add_policy(item, where);
        if (where.items.form == Items::list) sources_[0].where = &where;
      }
    }
    if (roles_.size() == 1) return {};
    for (std::size_t index = 1; index < roles_.size(); ++index) link(index);
    for (std::size_t index = 1; index < roles_.size(); ++index) check_depth(index);
    drop_pod_set_minimums_if_void();
    const int least = settle(0);
    if (least > kMaxGangSize) {
      throw BadInput("spec: the minimums of its roles are over the limit of {} pods", kMaxGangSize);
    }
    const SubRoles* where = sources_[0].where;
    const bool is_required = where != nullptr && !where->parent.empty();
    return {std::move(roles_), least, is_required ? std::string(where->named_by) : ""};
  }

 private:
  struct Source {
    Item item;
    const SubRoles* where = nullptr;
  };

  void add(DeclaredRole role, Source source) {
    role.field = source.item.field;
    roles_.push_back(std::move(role));
    sources_.push_back(std::move(source));
  }

  std::optional<std::size_t> find(const std::string& name) const {
    for (std::size_t index = 1; index < roles_.size(); ++index) {
      if (roles_[index].role.name == name && roles_[index].split_by.empty()) return index;
    }
    return std::nullopt;
  }

  void add_named(const Item& item, const SubRoles& where) {
    if (item.name.empty()) item.refuse(where.items.name, "it is missing");
    if (find(item.name)) item.refuse(where.items.name, quote(item.name) + " is given twice");
    DeclaredRole role{.role = {item.name, item.minimum_at(where.minimum, 1)},
                      .selector = std::vector{is_one_of(where.named_by, item.name)},
                      .is_pod_set = where.items.form == Items::map};
    item.read_topology(where.fields, role.role);
    add(std::move(role), {item, &where});
  }

  // A policy is a role, whose sub-roles are the groups into which it splits its pods.
  void add_policy(const Item& item, const SubRoles& where) {
    const Json selector = follow(item.json, where.selector);
    DeclaredRole group{.role = {.minimum = std::max(item.minimum_at(where.minimum, 1), 1)},
                       .parent = roles_.size(),
                       .selector = decode_label_selector(selector),
                       .split_by = follow(item.json, where.split_by).strings()};
    item.read_topology(where.fields, group.role);
    const int groups = item.minimum_at(where.min_sub_roles, 0);
    if (group.split_by.empty()) {
      if (groups > 0) item.refuse(where.split_by, "it is missing, so there are no sub-groups");
      return;
    }
    const std::string pod_set = selector["matchLabels"][where.named_by].string();
    const std::optional<std::size_t> parent = find(pod_set);
    const bool is_taken = !parent && find(item.name);
    if (!parent && pod_set.empty()) cuts_across_pod_sets_ = true;
    add({.role = {.name = is_taken ? item.field : item.name, .min_sub_roles = groups},
         .parent = parent.value_or(0)},
        {item, nullptr});
    add(std::move(group), {item, nullptr});
  }

  void link(std::size_t index) {
    const auto& [item, where] = sources_[index];
    const std::string name = where == nullptr ? "" : text_at(item.json, where->parent);
    if (name.empty()) return;
    const std::optional<std::size_t> parent = find(name);
    if (!parent) item.refuse(where->parent, fmt::format("there is no role {}", quote(name)));
    roles_[index].parent = *parent;
    // Only a role without sub-roles has members of its own.
    roles_[*parent].selector.reset();
    roles_[*parent].role.minimum = 0;
  }

  void check_depth(std::size_t index) const {
    std::size_t depth = 0;
    for (std::size_t at = roles_[index].parent; at != 0 && depth < roles_.size(); ++depth) {
      if (at == index) sources_[index].item.refuse("parent", "the roles form a cycle");
      at = roles_[at].parent;
    }
    if (depth >= kMaxDepth && depth < roles_.size()) {
      sources_[index].item.refuse("parent", fmt::format("the limit is {} levels", kMaxDepth));
    }
  }

  // Volcano ignores its tasks' minimums if they add up to more than the gang's. weft also does if a
  // policy may select pods of several tasks, since the roles would then be no tree.
  void drop_pod_set_minimums_if_void() {
    std::int64_t sum = 0;
    for (const DeclaredRole& each : roles_) sum += each.is_pod_set ? each.role.minimum : 0;
    const int stated = count_at(object_, "spec.minMember", 0);
    if (sum <= stated && !cuts_across_pod_sets_) return;
    for (DeclaredRole& each : roles_) {
      if (each.is_pod_set) each.role.minimum = 0;
    }
  }

  // Works out which sub-roles the role needs, and returns the fewest members that complete it.
  int settle(std::size_t index) {
    Role& role = roles_[index].role;
    std::vector<int> sizes;
    int children = 0;
    for (std::size_t child = 1; child < roles_.size(); ++child) {
      if (roles_[child].parent != index) continue;
      const int size = settle(child);
      if (!roles_[child].split_by.empty()) return std::min(role.min_sub_roles * size, kMostCounted);
      ++children;
      if (size == 0) continue;
      sizes.push_back(size);
      require_sub_role(role, roles_[child].role.name);
    }
    const auto& [item, where] = sources_[index];
    if (where != nullptr && !where->parent.empty() && follow(item.json, where->min_sub_roles)) {
      const int stated = item.minimum_at(where->min_sub_roles, 0);
      if (stated > children) {
        item.refuse(where->min_sub_roles, fmt::format("it is {}, but the role has only {}", stated,
                                                      count_of(children, "sub-role")));
      }
      // The sub-roles that have no minimum are complete from the start.
      if (stated < children) role.sub_roles.clear();
      role.min_sub_roles = std::max(stated - (children - static_cast<int>(sizes.size())), 0);
    }
    std::ranges::sort(sizes);
    const int least = std::reduce(sizes.begin(), sizes.begin() + role.min_sub_roles);
    return std::min(std::max(role.minimum, least), kMostCounted);
  }

  const Json object_;
  const Kind& kind_;
  std::vector<DeclaredRole> roles_;
  std::vector<Source> sources_;  // One for each role.
  bool cuts_across_pod_sets_ = false;
};

bool selects(const DeclaredRole& role, const Labels& keys) {
  return role.selector &&
         std::ranges::all_of(*role.selector,
                             [&](const auto& each) { return each.matches(keys); }) &&
         std::ranges::none_of(role.split_by,
                              [&](const std::string& key) { return first_of(keys, key).empty(); });
}

}  // namespace

void require_sub_role(Role& parent, const std::string& name) {
  ++parent.min_sub_roles;
  if (parent.sub_roles.size() < kMaxSubRolesNamed) parent.sub_roles.push_back(name);
}

DeclaredRoles decode_roles(Json object, const Kind& kind) {
  return kind.sub_roles.empty() ? DeclaredRoles() : RoleReader(object, kind).read();
}

RolePath DeclaredRoles::path_of(const Labels& keys) const {
  Labels with_default = keys;
  if (!required_key.empty()) with_default.emplace(required_key, "default");
  // A policy's sub-group comes before the pod set that it lies in.
  const DeclaredRole* own = nullptr;
  for (const DeclaredRole& each : roles) {
    const bool is_narrower = own == nullptr || (own->split_by.empty() && !each.split_by.empty());
    if (is_narrower && selects(each, with_default)) own = &each;
  }
  if (own == nullptr && !required_key.empty()) {
    const std::string name = first_of(keys, required_key);
    throw BadInput("{}: {}", required_key,
                   name.empty()
                       ? "it is missing, but the pod's PodGroup has sub-groups"
                       : quote(name) + " is not an innermost sub-group of the pod's PodGroup");
  }
  RolePath path;
  for (const DeclaredRole* at = own; at != nullptr && at != roles.data(); at = &roles[at->parent]) {
    Role& role = path.emplace_back(at->role);
    for (const std::string& key : at->split_by) {
      role.name += (role.name.empty() ? "" : ",") + first_of(keys, key);
    }
  }
  if (!roles.empty()) path.push_back(roles.front().role);
  std::ranges::reverse(path);
  return path;
}

}  // namespace weft
