#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include "base/quantity.h"
#include "base/table.h"
#include "base/text.h"
#include "topology/formats.h"

namespace weft {
namespace {

std::string describe_gpu(const Topology& topology, GpuIndex index) {
  const Gpu& gpu = topology.gpus[index];
  std::vector<std::string> facts;
  if (const auto link = topology.nearest_nic_link(index)) {
    facts.push_back(fmt::format("─{}─ {}", link->code(), join(topology.nics_for({index}), ",")));
  }
  if (!gpu.model.empty()) facts.push_back(printable(gpu.model));
  if (gpu.memory_mib) facts.push_back(format_bytes(*gpu.memory_mib << 20));
  if (gpu.watts) facts.push_back(fmt::format("{} W", *gpu.watts));
  for (const MigInstance& instance : gpu.mig) facts.push_back("MIG " + printable(instance.profile));
  if (gpu.hides_mig) facts.emplace_back("MIG, with instances that the agent cannot see");
  if (gpu.healthy == false) {
    facts.push_back("UNHEALTHY" + (gpu.fault.empty() ? "" : ": " + gpu.fault));
  }
  for (const auto& [id, size, starts] : gpu.mig_placements) {
    facts.push_back(fmt::format("\n       MIG profile {}: size {}, may start at {}", id, size,
                                fmt::join(starts, ",")));
  }
  return fmt::format("GPU{}{}{}", index, facts.empty() ? "" : " ", join(facts, "  "));
}

std::string draw_numa_tree(const Topology& topology) {
  std::map<std::optional<int>, GpuSet> by_numa;
  for (GpuIndex gpu = 0; gpu < topology.gpus.size(); ++gpu) {
    by_numa[topology.gpus[gpu].numa].add(gpu);
  }
  std::string out;
  for (const auto& [numa, gpus] : by_numa) {
    out += numa ? fmt::format("NUMA node {}\n", *numa) : "NUMA node unknown\n";
    int left = gpus.size();
    for (const GpuIndex gpu : gpus) {
      out += fmt::format("  {} {}\n", --left > 0 ? "├─" : "└─", describe_gpu(topology, gpu));
    }
  }
  return out;
}

// The GPUs that `start` reaches over NVLink, in any number of hops.
GpuSet nvlink_island(const Topology& topology, GpuIndex start) {
  GpuSet island{start};
  for (GpuSet visited; visited != island;) {
    const GpuIndex gpu = (island - visited).lowest();
    visited.add(gpu);
    for (GpuIndex peer = 0; peer < topology.gpus.size(); ++peer) {
      if (topology.links[gpu][peer].is_nvlink()) island.add(peer);
    }
  }
  return island;
}

std::string describe_island(const Topology& topology, GpuSet island) {
  std::vector<Link> links;
  for (const GpuIndex a : island) {
    for (const GpuIndex b : island& GpuSet::first(a)) links.push_back(topology.links[a][b]);
  }
  const auto [slowest, fastest] = std::ranges::minmax(links, {}, &Link::bandwidth);
  if (!slowest.is_nvlink()) return "a mesh: not every pair is joined";
  if (slowest == fastest) return (island.size() > 2 ? "every pair by " : "by ") + slowest.code();
  return fmt::format("every pair, by {} to {}", slowest.code(), fastest.code());
}

std::string draw_nvlink(const Topology& topology) {
  std::vector<TableRow> rows;
  for (GpuSet left = GpuSet::first(topology.gpus.size()); !left.empty();) {
    const GpuSet island = nvlink_island(topology, left.lowest());
    left = left - island;
    if (island.size() > 1) {
      rows.push_back({"GPUs " + island.to_string(), describe_island(topology, island)});
    }
  }
  return rows.empty() ? "No NVLink\n" : "NVLink\n" + format_table(rows, 2);
}

std::string draw_links(const Topology& topology) {
  std::vector<TableRow> rows = {{""}};
  for (GpuIndex gpu = 0; gpu < topology.gpus.size(); ++gpu) {
    rows[0].push_back(fmt::format("GPU{}", gpu));
    TableRow row = {rows[0].back()};
    for (const Link link : topology.links[gpu]) row.push_back(link.code());
    rows.push_back(std::move(row));
  }
  return "Links (fastest first: NV#, PIX, PXB, PHB, NODE, SYS)\n" + format_table(rows, 2, 2);
}

}  // namespace

std::string draw_topology(const Topology& topology) {
  std::string title = fmt::format("{}, {}", count_of(std::ssize(topology.gpus), "GPU"),
                                  count_of(std::ssize(topology.nics), "NIC"));
  if (topology.mode == AgentMode::discover) title += "; the stock device plugin picks the GPUs";
  return fmt::format("{}\n\n{}\n{}\n{}", title, draw_numa_tree(topology), draw_nvlink(topology),
                     draw_links(topology));
}

}  // namespace weft
