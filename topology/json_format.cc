#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.h"
#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr int kFormatVersion = 1;

// The fast parser does not say where a fault is, and a person who typed this needs the line.
JsonDocument parse_typed_json(std::string_view text) {
  try {
    return JsonDocument(text);
  } catch (const BadInput&) {
    try {
      std::ignore = JsonValue::parse(text, [](int, auto, auto&) { return false; });
    } catch (const JsonValue::exception& error) {
      const std::string_view what = error.what();
      throw BadInput("not valid JSON: {}", printable(clip(what.substr(what.find(' ') + 1), 200)));
    }
    throw;
  }
}

std::optional<AgentMode> read_mode(Json mode) {
  if (!mode) return std::nullopt;
  if (equal_ignoring_case(mode.text(), "discover")) return AgentMode::discover;
  if (equal_ignoring_case(mode.text(), "allocate")) return AgentMode::allocate;
  throw BadInput(R"("mode": {} is neither discover nor allocate)", quote(mode.text()));
}

std::optional<std::int64_t> read_amount(Json gpu, std::string_view key) {
  if (!gpu[key]) return std::nullopt;
  const double amount = gpu[key].number();
  if (amount < 0 || amount > 1e12) throw BadInput("{}: {} is out of range", quote(key), amount);
  return std::llround(amount);
}

int read_small(Json number) {
  return static_cast<int>(std::clamp<std::int64_t>(number.integer(), 0, 1024));
}

std::string read_profile_name(Json name, std::string_view key) {
  if (!compute_slices_of(name.text())) {
    throw BadInput("{}: {} is not a profile, such as 1g.10gb", quote(key), quote(name.text()));
  }
  return name.string();
}

MigPlacement read_mig_placement(Json json) {
  MigPlacement placement{read_small(json["profileId"]), read_small(json["size"])};
  for (const Json start : json["starts"].items()) placement.starts.push_back(read_small(start));
  return placement;
}

JsonValue write_mig_placement(const MigPlacement& placement) {
  return {
      {"profileId", placement.profile_id}, {"size", placement.size}, {"starts", placement.starts}};
}

Gpu read_gpu(Json json) {
  Gpu gpu{.uuid = json["uuid"].string(),
          .model = json["model"].string(),
          .memory_mib = read_amount(json, "memoryMiB"),
          .watts = read_amount(json, "watts")};
  const std::int64_t numa = json["numa"].integer(-1);  // Linux's own word for "none".
  if (numa < -1 || numa > 4095) throw BadInput(R"("numa": {} is out of range)", numa);
  if (numa >= 0) gpu.numa = static_cast<int>(numa);
  if (json["healthy"]) gpu.healthy = json["healthy"].flag();
  gpu.fault = clip(printable(json["fault"].text()), 200);
  for (const Json instance : json["mig"].items()) {
    gpu.mig.push_back({read_profile_name(instance["profile"], "mig"), instance["uuid"].string()});
  }
  for (const Json each : json["migPlacements"].items()) {
    gpu.mig_placements.push_back(read_mig_placement(each));
  }
  gpu.hides_mig = json["hidesMig"].flag();
  return gpu;
}

LinkMatrix read_matrix(Json root, std::string_view key) {
  LinkMatrix matrix;
  for (const Json row : root[key].items()) {
    auto& links = matrix.emplace_back();
    for (const Json cell : row.items()) {
      const auto link = Link::parse(trim(cell.text()));
      if (!link) {
        throw BadInput("{}, row GPU{}: {} is not a link, such as NV12, PIX or SYS", quote(key),
                       matrix.size() - 1, quote(cell.text()));
      }
      links.push_back(*link);
    }
  }
  return matrix;
}

// The matrices follow the order of the list, which need not be the order of the indices.
Topology sorted_by_index(const Topology& listed, const std::vector<std::int64_t>& indices) {
  std::vector<std::size_t> positions(indices.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, {}, [&](std::size_t position) { return indices[position]; });
  Topology sorted = listed;
  for (GpuIndex a = 0; a < positions.size(); ++a) {
    if (std::cmp_not_equal(indices[positions[a]], a)) {
      throw BadInput(R"("gpus": the indices must be 0 to {}, each once, but {} is not there)",
                     positions.size() - 1, a);
    }
    sorted.gpus[a] = listed.gpus[positions[a]];
    if (!listed.nic_links.empty()) sorted.nic_links[a] = listed.nic_links[positions[a]];
    for (GpuIndex b = 0; b < positions.size(); ++b) {
      sorted.links[a][b] = listed.links[positions[a]][positions[b]];
    }
  }
  return sorted;
}

JsonValue write_gpu(const Gpu& gpu, GpuIndex index) {
  JsonValue json = {{"index", index}};
  if (gpu.numa) json["numa"] = *gpu.numa;
  if (!gpu.uuid.empty()) json["uuid"] = gpu.uuid;
  if (!gpu.model.empty()) json["model"] = gpu.model;
  if (gpu.memory_mib) json["memoryMiB"] = *gpu.memory_mib;
  if (gpu.watts) json["watts"] = *gpu.watts;
  if (gpu.healthy) json["healthy"] = *gpu.healthy;
  if (!gpu.fault.empty()) json["fault"] = gpu.fault;
  for (const auto& [profile, uuid] : gpu.mig) {
    json["mig"].push_back({{"profile", profile}, {"uuid", uuid}});
  }
  for (const MigPlacement& each : gpu.mig_placements) {
    json["migPlacements"].push_back(write_mig_placement(each));
  }
  if (gpu.hides_mig) json["hidesMig"] = true;
  return json;
}

JsonValue write_matrix(const LinkMatrix& matrix) {
  JsonValue rows = JsonValue::array();
  for (const auto& links : matrix) {
    JsonValue& row = rows.emplace_back(JsonValue::array());
    for (const Link link : links) row.push_back(link.code());
  }
  return rows;
}

}  // namespace

Topology read_topology_json(std::string_view text) {
  const JsonDocument document = parse_typed_json(text);
  const Json root = document.root();
  if (const auto version = root["version"].integer(kFormatVersion); version != kFormatVersion) {
    throw BadInput(R"("version" is {}, and this weft reads version {})", version, kFormatVersion);
  }
  for (const std::string_view key : {"gpus", "links"}) {
    if (!root[key]) throw BadInput("{} is missing", quote(key));
  }

  Topology listed{.mode = read_mode(root["mode"]), .links = read_matrix(root, "links")};
  std::vector<std::int64_t> indices;
  for (const Json gpu : root["gpus"].items()) {
    in_context(fmt::format("gpus[{}]", indices.size()), [&] {
      if (!gpu["index"]) throw BadInput(R"("index" is missing)");
      indices.push_back(gpu["index"].integer());
      listed.gpus.push_back(read_gpu(gpu));
    });
  }
  for (const Json nic : root["nics"].items()) listed.nics.push_back(nic["name"].string());
  listed.nic_links = read_matrix(root, "nicLinks");
  if (listed.nics.empty() && std::ranges::all_of(listed.nic_links, &std::vector<Link>::empty)) {
    listed.nic_links.clear();
  }
  if (root["mps"]) listed.mps = root["mps"].flag();
  listed.clique = root["clique"].text();
  listed.boot_id = root["bootId"].text();
  for (const Json each : root["migProfiles"].items()) {
    listed.mig_profiles.push_back({read_profile_name(each["name"], "migProfiles"),
                                   read_mig_placement(each), read_small(each["most"])});
  }
  listed.validate();
  return sorted_by_index(listed, indices);
}

std::string write_topology_json(const Topology& topology) {
  JsonValue json = {{"version", kFormatVersion}};
  if (topology.mode) json["mode"] = topology.mode == AgentMode::discover ? "discover" : "allocate";
  if (topology.mps) json["mps"] = *topology.mps;
  if (!topology.clique.empty()) json["clique"] = topology.clique;
  if (!topology.boot_id.empty()) json["bootId"] = topology.boot_id;
  for (GpuIndex gpu = 0; gpu < topology.gpus.size(); ++gpu) {
    json["gpus"].push_back(write_gpu(topology.gpus[gpu], gpu));
  }
  for (const std::string& name : topology.nics) json["nics"].push_back({{"name", name}});
  for (const auto& [name, placement, most] : topology.mig_profiles) {
    JsonValue profile = {{"name", name}, {"most", most}};
    profile.update(write_mig_placement(placement));
    json["migProfiles"].push_back(std::move(profile));
  }
  json["links"] = write_matrix(topology.links);
  if (!topology.nic_links.empty()) json["nicLinks"] = write_matrix(topology.nic_links);
  return to_text(json);
}

}  // namespace weft
