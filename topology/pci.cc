#include "topology/pci.h"

#include <algorithm>

namespace weft {

Link link_between(const PciPlace& a, const PciPlace& b) {
  const auto [rest_of_a, rest_of_b] = std::ranges::mismatch(a.bridges, b.bridges);
  const auto shared = rest_of_a - a.bridges.begin();
  if (shared == 0) return {a.numa == b.numa ? Link::Kind::node : Link::Kind::sys};
  if (shared == 1) return {Link::Kind::phb};
  const auto farthest = std::max(a.bridges.end() - rest_of_a, b.bridges.end() - rest_of_b);
  return {farthest <= 1 ? Link::Kind::pix : Link::Kind::pxb};
}

Topology wire_by_pci(std::span<const PciGpu> gpus, std::span<const PciNic> nics) {
  Topology topology;
  for (const PciNic& nic : nics) topology.nics.push_back(nic.name);
  for (const PciGpu& gpu : gpus) {
    topology.gpus.emplace_back(gpu.gpu).numa = gpu.place.numa;
    std::vector<Link>& links = topology.links.emplace_back();
    for (const PciGpu& peer : gpus) {
      links.push_back(&peer == &gpu ? Link{Link::Kind::self} : link_between(gpu.place, peer.place));
    }
    if (nics.empty()) continue;
    std::vector<Link>& to_nics = topology.nic_links.emplace_back();
    for (const PciNic& nic : nics) to_nics.push_back(link_between(gpu.place, nic.place));
  }
  return topology;
}

void join_by_nvlink(Topology& topology, GpuIndex a, GpuIndex b, std::int64_t lanes) {
  if (a == b || lanes <= 0) return;
  topology.links[a][b] = topology.links[b][a] = {
      Link::Kind::nvlink, static_cast<std::uint8_t>(std::min<std::int64_t>(lanes, 99))};
}

void join_by_xgmi(Topology& topology, GpuIndex a, GpuIndex b) {
  if (a != b) topology.links[a][b] = topology.links[b][a] = {Link::Kind::xgmi};
}

}  // namespace weft
