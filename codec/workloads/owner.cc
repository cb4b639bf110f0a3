#include "codec/workloads/owner.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/fields.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

constexpr std::string_view kKeyPath = "key ";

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

// The items of a built-in kind's list have neither a kind nor an apiVersion.
OwnerRef decode_ref(Json object, const Kind& kind) {
  OwnerRef ref{object["apiVersion"].string(), object["kind"].string(),
               object["metadata"]["name"].string(), object["metadata"]["uid"].string()};
  const std::vector<std::string_view> path = split(kind.collections.front(), '/');
  if (ref.api_version.empty()) {
    ref.api_version = path[1] == "api" ? "v1" : fmt::format("{}/{}", path[2], path[3]);
  }
  if (ref.kind.empty()) ref.kind = kind.name;
  return ref;
}

// A percentage is of the number of gangs, rounded up.
int decode_surge(std::string_view text, int gangs) {
  const bool is_percentage = text.ends_with('%');
  if (is_percentage) text.remove_suffix(1);
  const std::int64_t number =
      std::clamp<std::int64_t>(parse_integer(text).value_or(0), 0, kMostCounted);
  return static_cast<int>(
      std::min<std::int64_t>(is_percentage ? (number * gangs + 99) / 100 : number, gangs));
}

void decode_members(Json object, const Kind& kind, Owner& owner) {
  owner.pod_sets = decode_pod_sets(object, kind);
  owner.roles = decode_roles(object, kind);
  std::int64_t pods = 0;
  for (const PodSet& set : owner.pod_sets) pods += set.pods();
  if (!owner.pod_sets.empty() && pods == 0) owner.retired = true;
  const auto size = std::ranges::find_if(
      kind.fields, [](const auto& field) { return field.first.ends_with(word::kSize); });
  if (size == kind.fields.end() || pods == 0) return;
  for (const std::string_view path : split(size->second, '|')) {
    if (const std::int64_t minimum = follow(object, path).integer(); minimum > pods) {
      throw BadInput("{}: it is {}, but there will be only {}", path, minimum,
                     count_of(pods, "pod"));
    }
  }
  const int minimum = count_at(object, size->second, 0);
  for (PodSet& set : owner.pod_sets) {
    const std::int64_t left = minimum - (pods - set.pods());
    if (!set.name.empty() && set.name == kind.elastic_set && left > 0) {
      set.minimum = static_cast<int>(left);
    }
  }
}

void decode_order(Json object, const Kind& kind, Owner& owner) {
  owner.order = staging_by_keys(kind, owner.keys);
  for (const Staging& rule : kind.staging) {
    if (owner.order != Staging::together || rule.path.starts_with(kKeyPath)) continue;
    const std::string value = text_at(object, rule.path);
    if (rule.equals.starts_with('!') ? value != rule.equals.substr(1) : value == rule.equals) {
      owner.order = rule.order;
    }
  }
  for (std::size_t i = 0; i < owner.pod_sets.size(); ++i) {
    PodSet& set = owner.pod_sets[i];
    if (owner.order == Staging::roles_in_turn) set.stage = static_cast<int>(i);
    if (owner.order == Staging::launcher_last) set.stage = set.name == "launcher" ? 1 : 0;
  }
}

bool is_retired(Json object, const Kind& kind) {
  const auto has_ended = [](Json condition) {
    const std::string_view type = condition["type"].text();
    return condition["status"].text() == "True" &&
           (type == "Complete" || type == "Completed" || type == "Succeeded" || type == "Failed" ||
            type == "FailureTarget" || type == "SuccessCriteriaMet");
  };
  return object["metadata"]["deletionTimestamp"] ||
         std::ranges::count(kEndingPhases, text_at(object, kind.ending)) > 0 ||
         follow(object, "spec.suspend|spec.runPolicy.suspend").flag() ||
         std::ranges::any_of(object["status"]["conditions"].items(), has_ended);
}

bool replaces_pods(Json object, const Owner& owner) {
  const Json spec = object["spec"];
  if (owner.retired || !spec["template"]["spec"]["nodeName"].text().empty()) return false;
  // A Job that counts no completions creates no more pods once one has succeeded.
  if (owner.ref.kind == "Job") return spec["completions"] || spec["parallelism"].integer(1) <= 1;
  // An OrderedReady StatefulSet creates a pod only if all those before it are ready.
  const std::int64_t replicas = spec["replicas"].integer(1);
  return owner.order != Staging::one_by_one || replicas <= 1 ||
         object["status"]["readyReplicas"].integer() >= replicas;
}

}  // namespace

OwnerRef decode_controller(Json metadata) {
  for (const Json each : metadata["ownerReferences"].items()) {
    if (!each["controller"].flag()) continue;
    return {each["apiVersion"].string(), each["kind"].string(), each["name"].string(),
            each["uid"].string()};
  }
  return {};
}

Labels decode_keys(Json metadata) {
  Labels keys;
  for (const std::string_view field : {"annotations", "labels"}) {
    for (const auto& [key, value] : metadata[field].members()) {
      if (key != "kubectl.kubernetes.io/last-applied-configuration") {
        keys.emplace(key, text_at(value, "."));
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
  Owner owner{.ref = decode_ref(object, kind),
              .keys = decode_keys(object["metadata"]),
              .is_void = static_cast<bool>(follow(object, kind.is_void)),
              .retired = is_retired(object, kind)};
  if (const Json created = object["metadata"]["creationTimestamp"]) {
    owner.created = parse_time(created.text());
  }
  try {
    decode_members(object, kind, owner);
  } catch (const BadInput& error) {
    owner.invalid = fmt::format("{} {}: {}", owner.ref.kind, quote(owner.ref.name), error.what());
  }
  read_fields(object, kind.fields, owner.keys);
  if (follow(object, kind.gangs)) {
    owner.gangs = count_at(object, kind.gangs, 1);
    owner.surge = decode_surge(text_at(object, kind.surge), *owner.gangs);
  }
  if (const std::string phase = text_at(object, kind.admission_phase);
      !kind.admission_phase.empty() && (phase.empty() || phase == "Pending")) {
    owner.awaits_admission_for = decode_controller(object["metadata"]);
  }
  if (const Json required = follow(object, "spec.nodeAffinity.required")) {
    owner.nodes = decode_node_selector(required);
  }

  if (&kind == &claim_kind()) owner.claim = decode_volume_claim(object);
  if (&kind == &storage_class_kind()) {
    owner.waits_for_consumer = object["volumeBindingMode"].text() == "WaitForFirstConsumer";
  }
  decode_order(object, kind, owner);
  owner.replaces_pods = replaces_pods(object, owner);
  return owner;
}

}  // namespace weft
