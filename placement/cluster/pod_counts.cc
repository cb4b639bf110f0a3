#include "placement/cluster/pod_counts.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "placement/cluster/cluster.h"

namespace weft {
namespace {

// The counts of one query take at most 24 bytes for each node in the cluster.
constexpr std::size_t kMaxCachedQueries = 512;

TopologyDomains number_domains(const Cluster& cluster, const std::string& label) {
  TopologyDomains domains;
  std::unordered_map<std::string_view, int> numbers;
  for (const Node& node : cluster.nodes()) {
    const auto value = node.spec.labels.find(label);
    domains.by_node.push_back(
        value == node.spec.labels.end()
            ? TopologyDomains::kNone
            : numbers.try_emplace(value->second, static_cast<int>(numbers.size())).first->second);
  }
  domains.count = static_cast<int>(numbers.size());
  return domains;
}

}  // namespace

bool PodQuery::SpreadNodes::contains(const NodeSpec& node) const {
  const auto has = [&](const std::string& label) { return node.labels.contains(label); };
  const auto is_harmless = [&](const Taint& taint) {
    return taint.is_soft() || rules.tolerates(taint);
  };
  return std::ranges::all_of(labels, has) &&
         (!honors_node_affinity || rules.selects(node.name, node.labels)) &&
         (!honors_taints || std::ranges::all_of(node.taints, is_harmless));
}

int PodQuery::weight_of(const PodProfile& pod, const PodIndex& index) const {
  if (!matching.empty()) {
    // A spread constraint counts no terminating pod, and no pod at all if its selector is empty.
    if (spread && (pod.terminating || matching.front().labels == LabelSelector())) return 0;
    const auto selects = [&](const PodSelector& each) { return index.selects(each, pod); };
    return std::ranges::all_of(matching, selects) ? 1 : 0;
  }
  int weight = 0;
  for (const AffinityTerm& term : pod.rules.anti_affinity) {
    if (std::ranges::binary_search(stating, term)) ++weight;
  }
  for (const AffinityTerm& term : pod.rules.preferred) {
    if (std::ranges::binary_search(stating, term)) weight += term.weight;
  }
  return weight;
}

PodCounts::PodCounts(PodQuery query, std::shared_ptr<const TopologyDomains> domains)
    : query_(std::move(query)),
      domains_(std::move(domains)),
      nodes_(domains_->by_node.size()),
      tallies_(static_cast<std::size_t>(domains_->count)) {}

void PodCounts::update(const Cluster& cluster) {
  if (seen_ == cluster.stamp()) return;
  for (std::size_t first = 0; first < nodes_.size(); first += Cluster::kBlockSize) {
    if (cluster.block_stamps()[first / Cluster::kBlockSize] <= seen_) continue;
    const std::size_t end = std::min(first + Cluster::kBlockSize, nodes_.size());
    for (std::size_t node = first; node < end; ++node) {
      if (cluster.node_stamps()[node] > seen_) recount(cluster, node);
    }
  }
  seen_ = cluster.stamp();
}

void PodCounts::recount(const Cluster& cluster, std::size_t node) {
  const auto id = static_cast<NodeId>(node);
  if (domain_of(id) == TopologyDomains::kNone) return;
  Tally now;
  if (!query_.spread || query_.spread->contains(cluster[id].spec)) {
    now.nodes = 1;
    for (const PodIndex::Entry& entry : cluster.pods().on(id)) {
      const int weight = query_.weight_of(*entry.pod, cluster.pods());
      now.pods.with_reserved += weight;
      if (!entry.is_reserved) now.pods.present += weight;
    }
  }

  const Tally before = std::exchange(nodes_[node], now);
  Tally& domain = tallies_[static_cast<std::size_t>(domain_of(id))];
  enter_in_histograms(domain, -1);
  domain.nodes += now.nodes - before.nodes;
  for (Count* sum : {&domain.pods, &total_}) {
    sum->present += now.pods.present - before.pods.present;
    sum->with_reserved += now.pods.with_reserved - before.pods.with_reserved;
  }
  enter_in_histograms(domain, 1);
}

void PodCounts::enter_in_histograms(const Tally& domain, int change) {
  if (!query_.spread || domain.nodes == 0) return;
  const auto enter = [&](Histogram& histogram, int count) {
    histogram[count] += change;
    if (histogram[count] == 0) histogram.erase(count);
  };
  domains_with_nodes_ += change;
  enter(present_, domain.pods.present);
  enter(with_reserved_, domain.pods.with_reserved);
}

PodCounts::Count PodCounts::minimum(int min_domains) const {
  if (domains_with_nodes_ < std::max(min_domains, 1)) return {};
  return {present_.begin()->first, with_reserved_.begin()->first};
}

std::shared_ptr<PodCounts> PodCountsCache::find_or_add(const Cluster& cluster, PodQuery query) {
  if (topology_seen_ != cluster.last_topology_change()) clear();
  topology_seen_ = cluster.last_topology_change();
  if (const auto known = counts_.find(query); known != counts_.end()) return known->second;

  if (counts_.size() >= kMaxCachedQueries) clear();
  std::shared_ptr<const TopologyDomains>& domains = domains_[query.topology_key];
  if (!domains) {
    domains = std::make_shared<TopologyDomains>(number_domains(cluster, query.topology_key));
  }
  auto counts = std::make_shared<PodCounts>(std::move(query), domains);
  counts_.emplace(counts->query(), counts);
  return counts;
}

void PodCountsCache::clear() {
  counts_.clear();
  domains_.clear();
}

}  // namespace weft
