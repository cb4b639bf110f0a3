#include "codec/offline/manifests.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/dra.h"
#include "codec/offline/field_check.h"
#include "codec/offline/pod_checks.h"
#include "codec/yaml/to_json.h"

namespace weft {
namespace {

const Kind& replicated_kind() {
  static const Kind kind{.name = "ReplicaSet",
                         .collections = {"/apis/apps/v1/deployments", "/apis/apps/v1/replicasets"},
                         .pod_sets = {{.items = {"spec"}, .each = "replicas", .pod = "template"}}};
  return kind;
}

const Kind* find_kind(Json object) {
  const std::string_view api_version = object["apiVersion"].text();
  const std::string_view kind = object["kind"].text();
  return replicated_kind().is(api_version, kind) ? &replicated_kind()
                                                 : weft::find_kind(api_version, kind);
}

// The Job that a CronJob would create next.
JsonDocument make_job(Json cron_job) {
  const Json from = cron_job["spec"]["jobTemplate"];
  if (!from["spec"]) throw BadInput("it needs spec.jobTemplate.spec");
  JsonValue job = JsonValue::parse(from.dump());
  job.update({{"apiVersion", "batch/v1"}, {"kind", "Job"}});
  const Json metadata = cron_job["metadata"];
  const Json name = metadata["name"] ? metadata["name"] : metadata["generateName"];
  if (!name) throw BadInput("it needs metadata.name");
  job["metadata"]["name"] = name.string() + "-next";
  job["metadata"]["namespace"] = metadata["namespace"].string();
  return JsonDocument(to_text(job));
}

std::string name_place(const ManifestObject& object) {
  return fmt::format("the object at line {}", object.line);
}

bool is_dra_object(Json object) {
  const std::string_view kind = object["kind"].text();
  return kind == kResourceClaims.kind || kind == kClaimTemplates.kind ||
         kind == kDeviceClasses.kind;
}

struct Priority {
  std::int64_t value = 0;
  std::string policy;
};

class Reader {
 public:
  explicit Reader(const Manifests::Context& context) : context_(context), owners_(context.cluster) {
    knows_priorities_ =
        context.cluster(collections::kPriorities, [this](Json each) { add_priority(each); });
  }

  // Checks the object's fields, and replaces a CronJob by its Job.
  void prepare(JsonDocument& document) {
    const Json object = document.root();
    if (!object["kind"] || !object["apiVersion"]) {
      throw BadInput("it needs a kind and an apiVersion");
    }
    for (std::string& note : check_fields(object)) {
      if (notes_.size() < kMaxNotes) notes_.insert(std::move(note));
    }
    if (object["kind"].text() == "CronJob" && object["apiVersion"].text().starts_with("batch/")) {
      notes_.insert("A CronJob is planned as one Job that it creates now.");
      document = make_job(object);
    }
  }

  void index_object(Json object) {
    if (object["kind"].text() == "PriorityClass") {
      add_priority(object);
      owners_.add(priority_class_kind(), "", name_of(object),
                  decode_owner(object, priority_class_kind()));
    }
    if (object["kind"].text() == claim_kind().name) {
      owners_.expect(claim_kind(), namespace_of(object), name_of(object));
    }
    if (is_dra_object(object)) add_dra_object(object);
    if (const Kind* kind = find_kind(object)) {
      owners_.add(*kind, namespace_of(object), name_of(object), decode_owner(object, *kind));
    }
  }

  void expand(Json object) {
    const Kind* kind = find_kind(object);
    if (object["kind"].text() == "Pod") {
      add_pod(as_pod(object), namespace_of(object), name_of(object));
    } else if (kind != nullptr && !kind->is_group) {
      expand_roles(object, *kind);
    } else if (kind == nullptr && object["kind"].text() != "PriorityClass" &&
               !is_dra_object(object)) {
      notes_.insert(fmt::format("Objects of kind {} are ignored.", quote(object["kind"].text())));
    }
  }

  Manifests finish() && {
    if (pods_.empty()) {
      throw BadInput("the manifests would create no pods{}",
                     notes_.empty() ? "" : ". " + *notes_.begin());
    }
    return {std::move(pods_), {notes_.begin(), notes_.end()}, std::move(dra_objects_)};
  }

 private:
  static std::string name_of(Json object) {
    const Json metadata = object["metadata"];
    if (metadata["name"]) return metadata["name"].string();
    if (!metadata["generateName"]) throw BadInput("it needs metadata.name");
    return metadata["generateName"].string() + "new";
  }

  std::string namespace_of(Json object) const {
    const std::string own = object["metadata"]["namespace"].string();
    if (context_.only_that_namespace && !own.empty() && own != context_.default_namespace) {
      throw BadInput("it is in namespace {}, not {}", quote(own),
                     quote(context_.default_namespace));
    }
    return own.empty() ? context_.default_namespace : own;
  }

  // A saved claim is planned as a new one, without its allocation.
  void add_dra_object(Json object) {
    if (object["apiVersion"].text() != "resource.k8s.io/v1") {
      throw BadInput("apiVersion: weft reads only resource.k8s.io/v1");
    }
    const JsonValue fresh = {
        {"metadata",
         {{"name", name_of(object)},
          {"namespace", namespace_of(object)},
          {"uid", fmt::format("planned-object-{}", dra_objects_.size())}}},
        {"spec", object["spec"] ? JsonValue::parse(object["spec"].dump()) : JsonValue()}};
    const JsonDocument document(to_text(fresh));
    dra_objects_.push_back(dra_decoder_.decode(object["kind"].text(), document.root()));
  }

  void add_priority(Json object) {
    const Priority priority{object["value"].integer(), object["preemptionPolicy"].string()};
    priorities_[object["metadata"]["name"].string()] = priority;
    if (object["globalDefault"].flag()) priorities_[""] = priority;
  }

  // Builds a new pod from a pod template, or from a saved pod, whose status is dropped.
  JsonValue as_pod(Json from) {
    check_pod_template(from);
    const Json spec = from["spec"];
    JsonValue pod = {{"spec", JsonValue::parse(spec.dump())}};
    for (const std::string field : {"labels", "annotations"}) {
      for (const auto& [key, value] : from["metadata"][field].members()) {
        pod["metadata"][field][std::string(key)] = value.text();
      }
    }
    if (spec["schedulerName"].text() != context_.scheduler_name) {
      notes_.insert(
          fmt::format("Some pods lack `schedulerName: {}`, and are planned as if they had it.",
                      context_.scheduler_name));
    }
    if (spec["nodeName"] || spec["schedulingGates"]) {
      notes_.insert("Pods are planned without their nodeName and schedulingGates.");
    }
    pod["spec"].merge_patch(
        {{"schedulerName", context_.scheduler_name}, {"nodeName", {}}, {"schedulingGates", {}}});

    const std::string name = spec["priorityClassName"].string();
    if (const auto known = priorities_.find(name); known != priorities_.end()) {
      if (!name.empty() || !spec["priority"]) pod["spec"]["priority"] = known->second.value;
      if (!spec["preemptionPolicy"]) pod["spec"]["preemptionPolicy"] = known->second.policy;
    } else if (!name.empty()) {
      throw BadInput("priorityClassName: {} {}", quote(name),
                     knows_priorities_ ? "does not exist"
                                       : "is unknown, since PriorityClasses cannot be listed");
    }
    return pod;
  }

  void expand_roles(Json object, const Kind& kind) {
    const std::string name = name_of(object);
    const std::vector<PodSet> roles = decode_pod_sets(object, kind);
    const std::vector<Json> templates = find_pod_templates(object, kind);
    const bool is_split = !kind.split_by.empty();
    const std::int64_t sets = is_split ? object["spec"]["replicas"].integer(1) : 1;
    for (std::size_t i = 0; i < roles.size(); ++i) {
      const PodSet& role = roles[i];
      if (role.after_end_of >= 0) {
        notes_.insert("Roles that start after another has ended are left out.");
      }
      const std::int64_t groups = is_split ? sets : role.groups;
      if (role.after_end_of >= 0 || role.each == 0 || groups <= 0) continue;
      const Json leader = object["spec"]["leaderWorkerTemplate"]["leaderTemplate"];
      const JsonValue first = as_pod(leader ? leader : templates[i]);
      const JsonValue other = leader && role.each > 1 ? as_pod(templates[i]) : first;
      const auto pods = static_cast<std::size_t>(
          std::min<std::int64_t>(groups, Manifests::kMaxPods + 1) * role.each);
      check_size_limits(pods, (pods - 1) * std::min(to_text(first).size(), to_text(other).size()));
      for (std::int64_t group = 0; group < groups; ++group) {
        const std::string stem = name + (role.name.empty() ? "" : '-' + role.name) +
                                 (is_split || role.groups > 1 ? fmt::format("-{}", group) : "");
        for (int index = 0; index < role.each; ++index) {
          JsonValue pod = index == 0 ? first : other;
          label_as_member(pod, kind, name, role.name, std::to_string(group));
          label_as_replica(pod, kind, role, group * role.each + index);
          add_pod(std::move(pod), namespace_of(object), fmt::format("{}-{}", stem, index));
        }
      }
    }
  }

  static void label_as_member(JsonValue& pod, const Kind& kind, const std::string& owner,
                              const std::string& role, const std::string& group) {
    for (const auto& [keys, value] :
         {std::pair(kind.named_by, owner), std::pair(kind.role_key, role),
          std::pair(kind.group_key, group), std::pair(kind.split_by, group)}) {
      if (!keys.empty()) pod["metadata"]["labels"][std::string(split(keys, '|').front())] = value;
    }
    pod["metadata"]["ownerReferences"].push_back(
        {{"kind", kind.name}, {"name", owner}, {"controller", true}});
  }

  static void label_as_replica(JsonValue& pod, const Kind& kind, const PodSet& set,
                               std::int64_t index) {
    if (!set.replica.has_minimum()) return;
    pod["metadata"]["labels"][std::string(split(kind.replica_key, '|').front())] =
        std::to_string(index / set.replica.minimum);
  }

  void check_size_limits(std::size_t pods, std::size_t bytes) const {
    if (pods_.size() + pods > Manifests::kMaxPods || bytes_ + bytes > kMaxExpandedBytes) {
      throw BadInput("the limit is {} pods, and 128 MiB in all", Manifests::kMaxPods);
    }
  }

  void add_pod(JsonValue pod, const std::string& ns, const std::string& name) {
    pod["metadata"].update({{"name", name},
                            {"namespace", ns},
                            {"uid", fmt::format("planned-{}", pods_.size())},
                            {"creationTimestamp", format_time(context_.now)}});
    const std::string text = to_text(pod);
    check_size_limits(1, text.size());
    bytes_ += text.size();
    const JsonDocument document(text);
    for (const Json volume : document.root()["spec"]["volumes"].items()) {
      if (volume["ephemeral"]) {
        owners_.expect(claim_kind(), ns, name + '-' + volume["name"].string());
      }
    }
    pods_.push_back(owners_.decode(document.root(), context_.scheduler_name));
    labels_and_rules_ += count_labels_and_rules(pods_.back());
    if (labels_and_rules_ > kMaxLabelsAndRules) {
      throw BadInput("the limit is {} labels, tolerations and other rules over all pods",
                     kMaxLabelsAndRules);
    }
  }

  static constexpr std::size_t kMaxNotes = 100;
  static constexpr std::size_t kMaxLabelsAndRules = 100 * Manifests::kMaxPods;
  static constexpr std::size_t kMaxExpandedBytes = 128U << 20;

  const Manifests::Context& context_;
  OwnerIndex owners_;
  std::map<std::string, Priority> priorities_;  // The global default has the key "".
  bool knows_priorities_ = false;
  std::vector<PodSpec> pods_;
  DraDecoder dra_decoder_{context_.scheduler_name};
  std::vector<DraObject> dra_objects_;
  std::size_t bytes_ = 0;
  std::size_t labels_and_rules_ = 0;
  std::set<std::string> notes_;
};

}  // namespace

Manifests read_manifests(std::string_view text, const Manifests::Context& context) {
  if (text.size() > Manifests::kMaxBytes) throw BadInput("it is over the limit of 4 MiB");
  std::vector<ManifestObject> objects = read_manifest_objects(text);
  Reader reader(context);
  for (ManifestObject& object : objects) {
    in_context(name_place(object), [&] { reader.prepare(object.json); });
  }
  // Two passes are needed, since a pod may come before the PodGroup or PriorityClass that it names.
  for (const auto step : {&Reader::index_object, &Reader::expand}) {
    for (const ManifestObject& object : objects) {
      in_context(name_place(object), [&] { (reader.*step)(object.json.root()); });
    }
  }
  return std::move(reader).finish();
}

void check_manifest_fields(std::string_view text) {
  for (const ManifestObject& object : read_manifest_objects(text)) {
    in_context(name_place(object), [&] { check_fields(object.json.root()); });
  }
}

}  // namespace weft
