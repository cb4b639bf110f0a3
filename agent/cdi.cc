#include "agent/cdi.h"

#include <algorithm>
#include <ranges>

#include "agent/sysfs.h"
#include "base/errors.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "codec/yaml/to_json.h"

namespace weft {
namespace {

constexpr std::string_view kOwnFile = "weft.scheduler-gpu.json";

// The entries of `deviceNodes`, by their paths in the container.
using DeviceNodes = std::map<std::string, JsonValue, std::less<>>;

DeviceNodes list_device_nodes(Json spec) {
  std::vector<Json> owners = spec["devices"].items();
  owners.push_back(spec);
  DeviceNodes nodes;
  for (const Json owner : owners) {
    for (const Json node : owner["containerEdits"]["deviceNodes"].items()) {
      nodes[node["path"].string()] = JsonValue::parse(node.dump());
    }
  }
  return nodes;
}

JsonValue pick(const DeviceNodes& nodes, const auto& paths) {
  JsonValue picked = JsonValue::array();
  for (const auto& path : paths) {
    if (const auto node = nodes.find(path); node != nodes.end()) picked.push_back(node->second);
  }
  return picked;
}

}  // namespace

std::string derive_cdi_spec(Json management, const Inventory& inventory) {
  if (management["cdiVersion"].text().empty()) {
    throw BadInput("the spec of kind {} has no cdiVersion", kManagementCdiKind);
  }
  const DeviceNodes nodes = list_device_nodes(management);
  JsonValue devices = JsonValue::array();
  for (const auto& [uuid, files] : inventory.device_files) {
    JsonValue own = pick(nodes, files);
    if (own.size() < files.size()) continue;
    devices.push_back({{"name", uuid}, {"containerEdits", {{"deviceNodes", std::move(own)}}}});
  }
  if (devices.empty() || !nodes.contains(kControlFiles.front())) return "";
  const Json shared = management["containerEdits"];
  JsonValue edits = shared.is_object() ? JsonValue::parse(shared.dump()) : JsonValue::object();
  edits["deviceNodes"] = pick(nodes, kControlFiles);
  return to_text({{"cdiVersion", management["cdiVersion"].text()},
                  {"kind", kOwnCdiKind},
                  {"devices", std::move(devices)},
                  {"containerEdits", std::move(edits)}},
                 2);
}

void CdiDirectories::refresh() {
  std::vector<File> files;
  for (const std::filesystem::path& directory : paths_) {
    for (const std::filesystem::path& path : entries_of(directory)) {
      if (path.extension() == ".json" || path.extension() == ".yaml") files.push_back(read(path));
    }
  }
  files_ = std::move(files);
}

CdiDirectories::File CdiDirectories::read(const std::filesystem::path& path) {
  File file{path};
  std::string problem;
  try {
    file.text = read_file(path);
    const auto known = std::ranges::find(files_, path, &File::path);
    if (known != files_.end() && known->text == file.text) return *known;
    std::vector<ManifestObject> objects = read_manifest_objects(file.text);
    if (objects.empty() || objects.front().json.root()["kind"].text().empty()) {
      throw BadInput("it has no kind");
    }
    for (const Json device : objects.front().json.root()["devices"].items()) device["name"].text();
    file.spec = std::move(objects.front().json);
  } catch (const BadInput& error) {
    problem = error.what();
  }
  problems_.note("ignoring a CDI spec that cannot be read", path, problem);
  return file;
}

std::optional<Json> CdiDirectories::find(std::string_view kind) const {
  for (const File& file : std::views::reverse(files_)) {
    if (file.spec && file.spec->root()["kind"].text() == kind) return file.spec->root();
  }
  return std::nullopt;
}

std::set<std::string> CdiDirectories::list_devices(std::string_view kind) const {
  std::set<std::string> names;
  for (const File& file : files_) {
    if (!file.spec || file.spec->root()["kind"].text() != kind) continue;
    for (const Json device : file.spec->root()["devices"].items()) {
      names.insert(device["name"].string());
    }
  }
  return names;
}

void CdiDirectories::write_own(const std::string& spec) {
  const std::filesystem::path path = paths_.back() / kOwnFile;
  const auto known = std::ranges::find(files_, path, &File::path);
  if (known != files_.end() && known->text == spec) return;
  const std::filesystem::path draft = path.string() + ".tmp";
  std::filesystem::create_directories(paths_.back());
  write_file(draft, spec);
  std::filesystem::rename(draft, path);
  log::info("wrote the CDI spec", {{"file", path.native()}});
  refresh();
}

}  // namespace weft
