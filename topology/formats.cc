#include "topology/formats.h"

#include "base/errors.h"
#include "base/text.h"

namespace weft {

Topology read_topology(std::string_view pasted, const TopologyWarner& warn) {
  if (pasted.size() > kMaxTopologyBytes) {
    throw BadInput("larger than the limit of {} MiB", kMaxTopologyBytes >> 20);
  }
  const std::string text = without_code_fence(normalize_text(pasted));
  if (trim(text).empty()) throw BadInput("it is empty");
  if (trim(text).starts_with('{')) return read_topology_json(text);
  if (trim(text).starts_with('<')) return read_topology_xml(text, warn);
  if (auto of_amd = read_amd_tables(text)) return *std::move(of_amd);

  const std::vector<Gpu> listed = read_smi_lists(text);
  const bool has_matrix = to_lower(text).find("gpu0") != std::string::npos;
  // With a comment or a prompt above it, of which the JSON reader names the line.
  if (listed.empty() && !has_matrix && text.find("\"links\"") != std::string::npos) {
    return read_topology_json(text);
  }
  Topology topology =
      has_matrix || listed.empty() ? read_smi_matrix(text) : Topology::alike(listed.size());
  for (GpuIndex gpu = 0; gpu < std::min(listed.size(), topology.gpus.size()); ++gpu) {
    const std::optional<int> numa = topology.gpus[gpu].numa;
    (topology.gpus[gpu] = listed[gpu]).numa = numa;
  }
  topology.validate();
  return topology;
}

}  // namespace weft
