#include "codec/workloads/owner.h"

#include <algorithm>
#include <functional>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/pod.h"
#include "placement/model/membership.h"

namespace weft {
namespace {

constexpr std::string_view kKeyPath = "key ";
constexpr std::size_t kMaxRoles = 1024;
// The cap on counts. It is above every limit on pods, so a capped count is still rejected, and it
// is small enough that the product of two counts fits in an int.
constexpr int kMostCounted = 2 * kMaxGangSize;

Json follow(Json from, std::string_view paths) {
  if (paths.empty()) return {};
  for (const std::string_view path : split(paths, '|')) {
    Json at = from;
    for (const std::string_view step : split(path, '.')) {
      const std::vector<Json> items = step == "0" ? at.items() : std::vector{at[step]};
      at = items.empty() ? Json() : items.front();
    }
    if (at) return at;
  }
  return {};
}

std::string as_text(Json value) {
  return value.is_text() || !value ? value.string() : value.dump();
}

VolumeClaim decode_volume_claim(Json claim) {
  const Json annotations = claim["metadata"]["annotations"];
  const Json legacy_class = annotations["volume.beta.kubernetes.io/storage-class"];
  const std::string volume = claim["spec"]["volumeName"].string();
  return {
      .volume = volume,
      .storage_class = (legacy_class ? legacy_class : claim["spec"]["storageClassName"]).string(),
      .is_bound = !volume.empty() && annotations["pv.kubernetes.io/bind-completed"],
      .is_deleted = static_cast<bool>(claim["metadata"]["deletionTimestamp"]),
      .is_lost = claim["status"]["phase"].text() == "Lost"};
}

int count_at(Json from, std::string_view path, int fallback) {
  return static_cast<int>(
      std::clamp<std::int64_t>(follow(from, path).integer(fallback), 0, kMostCounted));
}

void add_role(std::vector<Role>& roles, std::string name, Json json, const Roles& where) {
  if (roles.size() == kMaxRoles) throw BadInput("the limit is {} roles", kMaxRoles);
  Role role{
      .name = std::move(name),
      .groups = count_at(json, where.groups, 1),
      .each = std::min(count_at(json, where.each, 1), count_at(json, where.at_most, kMostCounted)),
      .request = decode_request(follow(json, where.pod))};
  for (const Json wait : follow(json, where.waits_for).items()) {
    const auto earlier = std::ranges::find(roles, wait["name"].text(), &Role::name);
    if (earlier == roles.end()) continue;
    // The role gets its own stage, since roles with different dependencies are not created
    // together.
    role.stage = static_cast<int>(roles.size());
    role.after_end_of = std::max({role.after_end_of, earlier->after_end_of,
                                  wait["status"].text() == "Complete" ? earlier->stage : -1});
  }
  roles.push_back(std::move(role));
}

void for_each_role(Json object, const Kind& kind,
                   const std::function<void(std::string, Json, const Roles&)>& visit) {
  for (const Roles& where : kind.roles) {
    const Json json = follow(object, where.path);
    if (where.form == Roles::map) {
      for (const auto& [name, role] : json.members()) visit(to_lower(name), role, where);
    } else if (json) {
      for (const Json role : where.form == Roles::list ? json.items() : std::vector{json}) {
        visit(follow(role, where.name).string(), role, where);
      }
    }
  }
}

std::vector<Role> decode_roles(Json object, const Kind& kind) {
  std::vector<Role> roles;
  for_each_role(object, kind, std::bind_front(add_role, std::ref(roles)));
  return roles;
}

bool is_retired(Json object) {
  const auto has_ended = [](Json condition) {
    const std::string_view type = condition["type"].text();
    return condition["status"].text() == "True" &&
           (type == "Complete" || type == "Completed" || type == "Succeeded" || type == "Failed" ||
            type == "FailureTarget");
  };
  return object["metadata"]["deletionTimestamp"] ||
         follow(object, "spec.suspend|spec.runPolicy.suspend").flag() ||
         std::ranges::any_of(object["status"]["conditions"].items(), has_ended);
}

}  // namespace

std::vector<Json> find_pod_templates(Json object, const Kind& kind) {
  std::vector<Json> templates;
  for_each_role(object, kind, [&](const std::string&, Json role, const Roles& where) {
    templates.push_back(follow(role, where.pod));
  });
  return templates;
}

Labels decode_keys(Json metadata) {
  Labels keys;
  for (const std::string_view field : {"annotations", "labels"}) {
    for (const auto& [key, value] : metadata[field].members()) {
      if (key != "kubectl.kubernetes.io/last-applied-configuration") {
        keys.emplace(key, as_text(value));
      }
    }
  }
  return keys;
}

Staging::Order staging_by_keys(const Kind& kind, const Labels& keys) {
  for (const Staging& rule : kind.staging) {
    if (rule.path.starts_with(kKeyPath) && keys.contains(rule.path.substr(kKeyPath.size()))) {
      return rule.order;
    }
  }
  return Staging::together;
}

Owner decode_owner(Json object, const Kind& kind) {
  Owner owner{.uid = object["metadata"]["uid"].string(),
              .keys = decode_keys(object["metadata"]),
              .roles = decode_roles(object, kind),
              .retired = is_retired(object)};
  const auto is_empty = [](const Role& role) { return role.pods() == 0; };
  if (!owner.roles.empty() && std::ranges::all_of(owner.roles, is_empty)) owner.retired = true;
  for (const auto& [key, path] : kind.fields) {
    // These kinds use a minimum of 0 to mean that it is not set.
    if (const std::string value = as_text(follow(object, path)); !value.empty() && value != "0") {
      owner.keys.emplace(key, value);
    }
  }
  if (const Json required = follow(object, "spec.nodeAffinity.required")) {
    owner.nodes = decode_node_selector(required);
  }

  if (&kind == &device_claim_kind()) owner.devices = decode_device_claim(object);
  if (&kind == &claim_kind()) owner.claim = decode_volume_claim(object);
  if (&kind == &storage_class_kind()) {
    owner.waits_for_consumer = object["volumeBindingMode"].text() == "WaitForFirstConsumer";
  }

  owner.order = staging_by_keys(kind, owner.keys);
  for (const Staging& rule : kind.staging) {
    if (owner.order != Staging::together || rule.path.starts_with(kKeyPath)) continue;
    const std::string value = as_text(follow(object, rule.path));
    if (rule.equals.starts_with('!') ? value != rule.equals.substr(1) : value == rule.equals) {
      owner.order = rule.order;
    }
  }
  for (std::size_t i = 0; i < owner.roles.size(); ++i) {
    Role& role = owner.roles[i];
    if (owner.order == Staging::roles_in_turn) role.stage = static_cast<int>(i);
    if (owner.order == Staging::launcher_last) role.stage = role.name == "launcher" ? 1 : 0;
  }
  return owner;
}

}  // namespace weft
