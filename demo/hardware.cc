#include "demo/hardware.h"

#include <fmt/core.h>

#include "topology/formats.h"

namespace weft::sim {
namespace {

using enum Link::Kind;

// Half of the GPUs, and half of the NICs, are on each of two NUMA nodes.
Topology two_sockets(std::size_t gpus, std::size_t nics) {
  Topology topology = Topology::alike(gpus);
  for (std::size_t nic = 0; nic < nics; ++nic) topology.nics.push_back(fmt::format("mlx5_{}", nic));
  if (nics > 0) topology.nic_links.assign(gpus, std::vector<Link>(nics));
  for (GpuIndex gpu = 0; gpu < gpus; ++gpu) {
    const std::size_t side = gpu * 2 / gpus;
    topology.gpus[gpu].numa = static_cast<int>(side);
    for (GpuIndex peer = 0; peer < gpus; ++peer) {
      if (peer != gpu && peer * 2 / gpus == side) topology.links[gpu][peer] = {node};
    }
    for (std::size_t nic = 0; nic < nics; ++nic) {
      if (nic * 2 / nics == side) topology.nic_links[gpu][nic] = {node};
    }
  }
  return topology;
}

void connect(Topology& topology, GpuIndex a, GpuIndex b, Link link) {
  topology.links[a][b] = topology.links[b][a] = link;
}

}  // namespace

std::string nvswitch_server() {
  Topology topology = two_sockets(8, 8);
  for (GpuIndex gpu = 0; gpu < 8; ++gpu) {
    topology.nic_links[gpu][gpu] = {pix};
    for (GpuIndex peer = 0; peer < gpu; ++peer) connect(topology, gpu, peer, {nvlink, 18});
  }
  return write_topology_json(topology);
}

std::string bridged_pairs_server() {
  Topology topology = two_sockets(8, 2);
  for (const GpuIndex gpu : {0U, 1U}) connect(topology, gpu, gpu + 2, {nvlink, 12});
  for (const GpuIndex gpu : {4U, 6U}) connect(topology, gpu, gpu + 1, {nvlink, 12});
  return write_topology_json(topology);
}

std::string pcie_server() {
  Topology topology = two_sockets(4, 0);
  for (const GpuIndex gpu : {0U, 2U}) connect(topology, gpu, gpu + 1, {pix});
  return write_topology_json(topology);
}

}  // namespace weft::sim
