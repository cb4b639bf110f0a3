// The text forms of a node's topology. Readers return a validated Topology or throw BadInput.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "topology/topology.h"

namespace weft {

inline constexpr std::size_t kMaxTopologyBytes = 4U << 20;

// Takes a sentence about something in the text that the topology leaves out.
using TopologyWarner = std::function<void(const std::string&)>;

// Any of the forms below, told apart by content, as it was pasted or saved.
Topology read_topology(std::string_view pasted, const TopologyWarner& warn = [](auto&) {});

// weft's own JSON, version 1.
Topology read_topology_json(std::string_view text);
std::string write_topology_json(const Topology& topology);

// The output of `nvidia-smi topo -m`, with anything around it.
Topology read_smi_matrix(std::string_view text);

// hwloc's or NCCL's.
Topology read_topology_xml(std::string_view text, const TopologyWarner& warn);

// `rocm-smi --showtopo` or `amd-smi topology`. Nothing if the text is neither.
std::optional<Topology> read_amd_tables(std::string_view text);

// What `nvidia-smi -L` and `nvidia-smi mig -lgipp` say of each GPU, wherever the text has them.
std::vector<Gpu> read_smi_lists(std::string_view text);

// For a person.
std::string draw_topology(const Topology& topology);

}  // namespace weft
