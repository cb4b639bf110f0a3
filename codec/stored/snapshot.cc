#include "codec/stored/snapshot.h"

#include "base/errors.h"
#include "base/json_stream.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/envelope.h"
#include "codec/stored/memory.h"

namespace weft {
namespace {

constexpr int kSnapshotVersion = 1;
constexpr std::string_view kKind = "WeftSnapshot";

JsonValue only(const JsonValue& object, std::initializer_list<const char*> keys) {
  JsonValue kept = JsonValue::object();
  for (const char* key : keys) {
    if (object.contains(key)) kept[key] = object[key];
  }
  return kept;
}

void trim_container(JsonValue& container) {
  const JsonValue environment = only(container, {"env"})["env"];
  container = only(container, {"name", "resources", "ports", "restartPolicy"});
  for (const JsonValue& variable : environment) {
    if (only(variable, {"name"})["name"] == "PET_NNODES") container["env"].push_back(variable);
  }
}

// Removes fields that scheduling does not use. It recurses, because owners have pod templates at
// many depths.
void trim(JsonValue& value) {
  if (!value.is_structured()) return;
  if (value.is_object()) value.erase("kubectl.kubernetes.io/last-applied-configuration");
  for (auto each = value.begin(); each != value.end(); ++each) {
    const std::string key = value.is_object() && each->is_array() ? each.key() : "";
    if (key == "containers" || key == "initContainers" || key == "ephemeralContainers") {
      std::for_each(each->begin(), each->end(), trim_container);
    } else if (key == "containerStatuses" || key == "initContainerStatuses") {
      for (JsonValue& status : *each) {
        status = only(status, {"name", "resources", "allocatedResources", "state"});
        if (status.contains("state")) status["state"] = only(status["state"], {"running"});
      }
    } else if (key == "volumes") {
      for (JsonValue& volume : *each) {
        volume = only(volume, {"name", "persistentVolumeClaim", "ephemeral"});
      }
    } else if (key == "managedFields" || key == "images") {
      each->clear();
    } else {
      trim(*each);
    }
  }
}

bool is_wefts(Json config_map, const Installation& weft) {
  const Json metadata = config_map["metadata"];
  return metadata["labels"][keys::kConfig] || metadata["labels"][keys::kLedger] ||
         metadata["labels"][keys::kHistory] ||
         metadata["name"].text() == weft.accepted_settings() ||
         metadata["name"].text() == weft.gang_recovery();
}

}  // namespace

std::string encode_snapshot(const ListObjects& list, const Installation& weft, Time now,
                            const Memory& memory) {
  // The snapshot keeps the collections that decode_state lists. Each object is written on its own
  // line, so that the file can be searched with grep.
  std::map<std::string, std::vector<std::string>, std::less<>> lines;
  const ListObjects record = [&](std::string_view collection, const auto& each) {
    std::vector<std::string> objects;
    const bool listed = list(collection, [&](Json object) {
      if (collection == weft.config_maps() && !is_wefts(object, weft)) return;
      JsonValue kept = JsonValue::parse(object.dump());
      // A device's attributes and a driver's configuration may have any names.
      trim(collection.starts_with("/apis/resource.k8s.io/") ? kept["metadata"] : kept);
      if (collection == volume_kind().collections.front()) {
        kept["spec"] = only(kept["spec"], {"nodeAffinity"});
      }
      if (collection == storage_class_kind().collections.front()) {
        kept = only(kept, {"metadata", "volumeBindingMode"});
      }
      if (collection == collections::kNamespaces) {
        kept = {{"metadata", only(kept["metadata"], {"name", "labels"})}};
      }
      objects.push_back('\n' + to_text(kept));
      each(object);
    });
    if (listed) lines[std::string(collection)] = std::move(objects);
    return listed;
  };
  std::vector<std::string> warnings;
  decode_state(record, weft, now, {}, warnings);
  // Also keep the collections that `weft plan` may need for new pods.
  for (const std::string_view collection :
       {collections::kPriorities, claim_kind().collections.front(),
        volume_kind().collections.front(), storage_class_kind().collections.front()}) {
    if (!lines.contains(collection)) record(collection, [](Json) {});
  }

  const JsonValue head = {{"kind", kKind},
                          {"version", kSnapshotVersion},
                          {"takenAt", format_time(now)},
                          {"namespace", weft.ns},
                          {"schedulerName", weft.scheduler}};
  JsonStream out;
  const auto key_on_new_line = [&](std::string_view key) -> JsonStream& {
    return out.encoded('\n' + to_text(key));
  };
  const auto write_collections = [&] {
    while (!lines.empty()) {
      const auto collection = lines.extract(lines.begin());  // Freed once it is written.
      key_on_new_line(collection.key()).array([&] {
        for (const std::string& object : collection.mapped()) out.encoded(object);
      });
    }
  };
  out.object([&] {
    for (const auto& member : head.items()) {
      out.string(member.key()).encoded(to_text(member.value()));
    }
    key_on_new_line("memory").encoded(encode_memory(memory));
    key_on_new_line("collections").object(write_collections);
  });
  return fmt::format("{}\n", out.text());
}

Snapshot::Snapshot(std::string_view text) {
  if (const std::string_view whole = weft::trim(text); !whole.empty() && !whole.starts_with('{')) {
    throw BadInput("not a snapshot: it starts with {}; `weft snapshot` writes one",
                   quote(whole.substr(0, whole.find_first_of("\r\n"))));
  }
  const JsonDocument document =
      in_context("not a whole snapshot", [&] { return JsonDocument(text); });
  const Json root = document.root();
  if (!root.is_object() || root["kind"].text() != kKind) {
    throw BadInput("not a snapshot; `weft snapshot` writes one");
  }
  check_version(root, kSnapshotVersion);
  if (!root["collections"][collections::kNodes] || !root["collections"][collections::kPods]) {
    throw BadInput("collections: the nodes or the pods are missing");
  }
  weft = {root["namespace"].string(), root["schedulerName"].string()};
  taken_at = in_context("takenAt", [&] { return parse_time(root["takenAt"].text()); });
  memory = in_context("memory", [&] { return decode_memory(root["memory"]); });
  list = [document](std::string_view collection, const auto& each) {
    const Json objects = document.root()["collections"][collection];
    for (const Json object : objects.items()) each(object);
    return static_cast<bool>(objects);
  };
}

}  // namespace weft
