#include "sim/locality.h"

#include <algorithm>
#include <set>

#include "placement/cluster/networks.h"
#include "placement/cluster/span.h"
#include "placement/search/fit.h"

namespace weft::sim {
namespace {

// The fewest domains of one depth that would hold a gang, were they empty.
class Yardstick {
 public:
  Yardstick(const Cluster& cluster, const Network& network, std::size_t depth)
      : cluster_(cluster), network_(network), depth_(depth) {}

  DomainId domain_of(NodeId node) const {
    return network_.ancestor(*network_.leaf_of(static_cast<std::size_t>(node)), depth_);
  }

  std::size_t fewest(const Request& request, std::int64_t pods) {
    const auto [entry, fresh] = slots_.try_emplace(request);
    if (fresh) entry->second = count_slots_by_domain(request);
    std::size_t domains = 0;
    while (pods > 0 && domains < entry->second.size()) pods -= entry->second[domains++];
    return domains;
  }

 private:
  // Returns how many such pods fit in each domain, largest count first.
  std::vector<std::int64_t> count_slots_by_domain(const Request& request) const {
    std::vector<std::int64_t> slots(network_.size());
    for (const Node& node : cluster_.nodes()) {
      if (!node.in_pool) continue;
      slots[domain_of(cluster_.id_of(node))] += count_slots_if_empty(node, request, kMaxGangSize);
    }
    std::erase(slots, 0);
    std::ranges::sort(slots, std::greater());
    return slots;
  }

  const Cluster& cluster_;
  const Network& network_;
  std::size_t depth_;
  std::map<Request, std::vector<std::int64_t>> slots_;
};

// The first runs of each gang's GPU members.
std::vector<std::vector<const Run*>> list_gangs(const Scenario& scenario, const Outcome& outcome) {
  std::map<std::size_t, std::vector<const Run*>> by_job;
  std::set<std::pair<std::size_t, std::size_t>> seen;
  for (const Run& run : outcome.runs) {
    const bool counts = run.gpu_parts > 0 && scenario.jobs[run.job].members.size() > 1;
    if (counts && seen.emplace(run.job, run.member).second) by_job[run.job].push_back(&run);
  }
  std::vector<std::vector<const Run*>> gangs;
  for (auto& [job, runs] : by_job) {
    if (runs.size() > 1) gangs.push_back(std::move(runs));
  }
  return gangs;
}

// A gang whose pods differ in size is measured in units of its largest pod.
bool is_tight(const Scenario& scenario, const std::vector<const Run*>& gang, Yardstick& yardstick) {
  const Run& largest = *std::ranges::max(gang, {}, &Run::gpu_parts);
  std::set<DomainId> domains;
  std::int64_t parts = 0;
  for (const Run* run : gang) {
    domains.insert(yardstick.domain_of(run->node));
    parts += run->gpu_parts;
  }
  const Request& request = scenario.jobs[largest.job].members[largest.member].spec.request;
  return domains.size() <= yardstick.fewest(request, (parts - 1) / largest.gpu_parts + 1);
}

}  // namespace

std::vector<Tightness> measure_locality(const Scenario& scenario, const Cluster& cluster,
                                        const Outcome& outcome) {
  std::vector<Tightness> measures;
  const auto gangs = list_gangs(scenario, outcome);
  Networks networks(cluster);
  const Network& network = networks.for_layout({});
  for (std::size_t depth = 1; depth <= network.node_depth() && !gangs.empty(); ++depth) {
    Yardstick yardstick(cluster, network, depth);
    const auto tight = std::ranges::count_if(
        gangs, [&](const auto& gang) { return is_tight(scenario, gang, yardstick); });
    measures.push_back({std::string(network.name_of_depth(depth)), tight, std::ssize(gangs)});
  }

  Tightness on_nvlink{"nvlink"};
  for (const Run& run : outcome.runs) {
    if (run.gpus.size() < 2) continue;
    const std::string_view locality = name_locality(cluster[run.node], run.gpus);
    on_nvlink.all += locality == "unknown" ? 0 : 1;
    on_nvlink.tight += locality == "nvlink" ? 1 : 0;
  }
  if (on_nvlink.all > 0) measures.push_back(on_nvlink);
  return measures;
}

}  // namespace weft::sim
