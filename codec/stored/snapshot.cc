#include "codec/stored/snapshot.h"

#include <fmt/core.h>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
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

// Wherever it lies: owners carry pod templates at many depths.
void trim(JsonValue& value) {
  if (!value.is_structured()) return;
  if (value.is_object()) value.erase("kubectl.kubernetes.io/last-applied-configuration");
  for (auto each = value.begin(); each != value.end(); ++each) {
    const std::string key = value.is_object() && each->is_array() ? each.key() : "";
    if (key == "containers" || key == "initContainers" || key == "ephemeralContainers") {
      std::for_each(each->begin(), each->end(), trim_container);
    } else if (key == "containerStatuses" || key == "initContainerStatuses") {
      for (JsonValue& status : *each) {
        status = only(status, {"name", "resources", "allocatedResources"});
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
         metadata["name"].text() == weft.accepted_settings() ||
         metadata["name"].text() == weft.gang_recovery();
}

}  // namespace

std::string encode_snapshot(const ListObjects& list, const Installation& weft, Time now,
                            const Memory& memory) {
  // The collections to keep are those that making facts asks for. One object a line suits grep.
  std::map<std::string, std::string, std::less<>> lines;
  const ListObjects record = [&](std::string_view collection, const auto& each) {
    std::string text;
    const bool listed = list(collection, [&](Json object) {
      if (collection == weft.config_maps() && !is_wefts(object, weft)) return;
      JsonValue kept = JsonValue::parse(object.dump());
      trim(kept);
      if (collection == volume_kind().collections.front()) {
        kept["spec"] = only(kept["spec"], {"nodeAffinity"});
      }
      text += (text.empty() ? "\n" : ",\n") + to_text(kept);
      each(object);
    });
    if (listed) lines[std::string(collection)] = std::move(text);
    return listed;
  };
  std::vector<std::string> warnings;
  decode_state(record, weft, now, {}, warnings);
  // And those that a plan may.
  for (const std::string_view collection :
       {collections::kPriorities, claim_kind().collections.front(),
        volume_kind().collections.front()}) {
    if (!lines.contains(collection)) record(collection, [](Json) {});
  }

  std::string out = to_text({{"kind", kKind},
                             {"version", kSnapshotVersion},
                             {"takenAt", format_time(now)},
                             {"namespace", weft.ns},
                             {"schedulerName", weft.scheduler}});
  out.pop_back();
  out += fmt::format(",\n\"memory\":{},\n\"collections\":{{", encode_memory(memory));
  for (const auto& [collection, text] : lines) {
    out += fmt::format("\n{}:[{}],", to_text(collection), text);
  }
  out.back() = '}';
  return out + "}\n";
}

Snapshot::Snapshot(std::string_view bytes) {
  // Only PowerShell's and Notepad's encodings are undone: spaces inside its strings are data.
  const bool is_plain = bytes.starts_with('{') && bytes.substr(0, 2).back() != '\0';
  const JsonDocument document = in_context("not a whole snapshot", [&] {
    return is_plain ? JsonDocument(bytes) : JsonDocument(normalize_text(bytes));
  });
  const Json root = document.root();
  if (!root.is_object() || root["kind"].text() != kKind) {
    throw BadInput("not a snapshot; `weft snapshot` writes one");
  }
  if (const auto version = root["version"].integer(); version != kSnapshotVersion) {
    throw BadInput("it has version {}, and this weft reads version {}", version, kSnapshotVersion);
  }
  if (!root["collections"][collections::kNodes] || !root["collections"][collections::kPods]) {
    throw BadInput("collections: it lacks the nodes or the pods");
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
