#include "topology/topology.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr std::size_t kMaxMigInstances = 64;

void validate_shape(const LinkMatrix& matrix, std::string_view name, std::size_t rows,
                    std::size_t columns, std::string_view column_noun) {
  if (matrix.size() != rows) {
    throw BadInput("{} has {} for {}", quote(name), count_of(std::ssize(matrix), "row"),
                   count_of(static_cast<std::int64_t>(rows), "GPU"));
  }
  for (GpuIndex gpu = 0; gpu < rows; ++gpu) {
    if (matrix[gpu].size() == columns) continue;
    throw BadInput("{}, row GPU{}: {} for {}", quote(name), gpu,
                   count_of(std::ssize(matrix[gpu]), "link"),
                   count_of(static_cast<std::int64_t>(columns), column_noun));
  }
}

// NIC names end up in a comma-separated annotation, and from there in NCCL's environment.
void validate_nic_names(const std::vector<std::string>& nics) {
  std::set<std::string_view> seen;
  for (const std::string& name : nics) {
    const auto allowed = [](char c) { return c > ' ' && c <= '~' && c != ','; };
    if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, allowed)) {
      throw BadInput("{} is not a NIC's name", quote(name));
    }
    if (!seen.insert(name).second) throw BadInput("two NICs are named {}", quote(name));
  }
}

}  // namespace

Topology Topology::alike(std::size_t count) {
  Topology topology{.gpus = std::vector<Gpu>(count),
                    .links = LinkMatrix(count, std::vector<Link>(count))};
  for (GpuIndex gpu = 0; gpu < count; ++gpu) topology.links[gpu][gpu].kind = Link::Kind::self;
  return topology;
}

GpuSet Topology::healthy() const {
  GpuSet set;
  for (GpuIndex gpu = 0; gpu < gpus.size(); ++gpu) {
    if (gpus[gpu].healthy.value_or(true)) set.add(gpu);
  }
  return set;
}

std::vector<int> Topology::numa_nodes(GpuSet set) const {
  std::set<int> nodes;
  for (const GpuIndex gpu : set) {
    if (const auto numa = gpus.at(gpu).numa) nodes.insert(*numa);
  }
  return {nodes.begin(), nodes.end()};
}

std::optional<Link> Topology::nearest_nic_link(GpuIndex gpu) const {
  if (nic_links.empty()) return std::nullopt;
  return std::ranges::max(nic_links[gpu], {}, &Link::bandwidth);
}

std::vector<std::string> Topology::nics_for(GpuSet set) const {
  if (nic_links.empty()) return {};
  // Every GPU takes its turn, in the set or not, so that two pods under one switch also differ.
  std::vector<int> turns(nics.size());
  std::vector<bool> taken(nics.size());
  for (GpuIndex gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto rank = [&](std::size_t nic) {
      return std::tuple(-nic_links[gpu][nic].bandwidth(), set.has(gpu) && taken[nic], turns[nic]);
    };
    std::size_t best = 0;
    for (std::size_t nic = 1; nic < nics.size(); ++nic) {
      if (rank(nic) < rank(best)) best = nic;
    }
    ++turns[best];
    if (set.has(gpu)) taken[best] = true;
  }
  // Each NIC that is left over goes to a GPU that has none nearer, unless it is on another socket.
  std::vector<int> extras(gpus.size());
  for (std::size_t nic = 0; nic < nics.size(); ++nic) {
    std::optional<GpuIndex> owner;
    for (GpuIndex gpu = 0; turns[nic] == 0 && gpu < gpus.size(); ++gpu) {
      const Link link = nic_links[gpu][nic];
      if (link.kind < Link::Kind::node || link.bandwidth() < nearest_nic_link(gpu)->bandwidth()) {
        continue;
      }
      if (!owner || extras[gpu] < extras[*owner]) owner = gpu;
    }
    if (!owner) continue;
    ++extras[*owner];
    taken[nic] = set.has(*owner);
  }
  std::vector<std::string> names;
  for (std::size_t nic = 0; nic < nics.size(); ++nic) {
    if (taken[nic]) names.push_back(nics[nic]);
  }
  return names;
}

void Topology::validate() const {
  if (gpus.empty()) throw BadInput("no GPUs are listed");
  if (gpus.size() > kMaxGpusPerNode || nics.size() > kMaxNicsPerNode) {
    throw BadInput("{} and {}; the limit for a node is {} GPUs and {} NICs",
                   count_of(std::ssize(gpus), "GPU"), count_of(std::ssize(nics), "NIC"),
                   kMaxGpusPerNode, kMaxNicsPerNode);
  }
  validate_nic_names(nics);
  validate_shape(links, "links", gpus.size(), gpus.size(), "GPU");
  if (!nic_links.empty()) validate_shape(nic_links, "nicLinks", gpus.size(), nics.size(), "NIC");

  for (GpuIndex a = 0; a < gpus.size(); ++a) {
    if (gpus[a].mig.size() > kMaxMigInstances) {
      throw BadInput("GPU{}: the limit is {} MIG instances", a, kMaxMigInstances);
    }
    for (GpuIndex b = 0; b < gpus.size(); ++b) {
      const Link link = links[a][b];
      if ((link.kind == Link::Kind::self) != (a == b)) {
        throw BadInput("row GPU{}: its link to GPU{} is {}, but X belongs on the diagonal alone", a,
                       b, link.code());
      }
      if (b < a && link.bandwidth() != links[b][a].bandwidth()) {
        throw BadInput("row GPU{}: its link to GPU{} is {}, but row GPU{} says {}", a, b,
                       link.code(), b, links[b][a].code());
      }
    }
    if (!nic_links.empty() && std::ranges::count(nic_links[a], Link{Link::Kind::self}) > 0) {
      throw BadInput("row GPU{}: a link to a NIC cannot be X", a);
    }
  }
}

}  // namespace weft
