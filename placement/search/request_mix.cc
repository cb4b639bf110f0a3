#include "placement/search/request_mix.h"

#include <algorithm>
#include <cmath>

#include "topology/levels.h"

namespace weft {
namespace {

using MixSize = RequestMix::Size;

constexpr std::size_t kSizesKept = 256;
constexpr std::size_t kRequirementsKept = 256;
constexpr std::size_t kConstraintsKept = 64;
constexpr std::int64_t kGib = std::int64_t{1} << 30;

// Counts are halved at this total, so that the mix follows the workload and stays small.
constexpr std::int64_t kPodsRemembered = 16'384;

// Publishing a new mix invalidates every cached score. So once this many pods have been counted,
// the mix is published only if at least this fraction of it has changed.
constexpr std::int64_t kPodsForASettledMix = 4096;
constexpr double kDriftWorthPublishing = 0.05;

std::int64_t sum_of(const std::map<MixSize, std::int64_t>& counts) {
  std::int64_t sum = 0;
  for (const auto& [size, count] : counts) sum += count;
  return sum;
}

double drift_between(const RequestMix::Tally& before, const RequestMix::Tally& after) {
  std::map<MixSize, double> by_size;
  std::map<Requirement, double> by_requirement;
  for (const auto& [tally, sign] : {std::pair(&before, -1.0), std::pair(&after, 1.0)}) {
    const double each = sign / static_cast<double>(std::max<std::int64_t>(sum_of(tally->pods), 1));
    for (const auto& [size, pods] : tally->pods) by_size[size] += each * static_cast<double>(pods);
    for (const auto& [requirement, pods] : tally->pods_by_requirement) {
      by_requirement[requirement] += each * static_cast<double>(sum_of(pods));
    }
  }
  double drift = 0;
  for (const auto& [size, change] : by_size) drift += std::max(change, 0.0);
  for (const auto& [requirement, change] : by_requirement) drift += std::abs(change);
  return drift;
}

void halve(std::map<MixSize, std::int64_t>& counts) {
  for (auto& [size, count] : counts) count /= 2;
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
}

// For each label that every term of the selector requires, adds a requirement with all the values
// that any term accepts.
void add_required_labels(const NodeSelector& selector, std::vector<Requirement>& required) {
  if (selector.empty()) return;
  for (const Requirement& first : selector.front().labels) {
    Requirement any{first.key};
    const auto add_values = [&](const NodeTerm& term) {
      const auto own = std::ranges::find_if(term.labels, [&](const Requirement& each) {
        return each.key == any.key && each.op == any.op;
      });
      if (own == term.labels.end()) return false;
      any.values.insert(any.values.end(), own->values.begin(), own->values.end());
      return true;
    };
    if (!std::ranges::all_of(selector, add_values)) continue;
    std::ranges::sort(any.values);
    any.values.erase(std::ranges::unique(any.values).begin(), any.values.end());
    required.push_back(std::move(any));
  }
}

std::vector<Requirement> list_required_labels(const NodeRules& rules) {
  std::vector<Requirement> required;
  for (const auto& [key, value] : rules.selector) {
    required.push_back({.key = key, .values = {value}});
  }
  for (const NodeSelector& selector : rules.required) add_required_labels(selector, required);
  // Pods that are pinned to named nodes say nothing about which kinds of node are in demand.
  std::erase_if(required, [](const auto& each) { return each.key == kHostnameLabel; });
  return required;
}

RequestMix::Constraints constraints_of(const Request& request) {
  RequestMix::Constraints constraints{request.vendor, list_required_labels(request.rules)};
  std::ranges::copy_if(request.rules.tolerations, std::back_inserter(constraints.tolerations),
                       [](const Toleration& each) { return !is_condition_taint(each.key); });
  return constraints;
}

std::vector<RequestMix::Common> list_most_common(const std::map<MixSize, std::int64_t>& counts) {
  std::vector<RequestMix::Common> sizes;
  sizes.reserve(counts.size());
  for (const auto& [size, pods] : counts) sizes.push_back({size, pods});
  std::ranges::sort(sizes, std::greater(),
                    [](const RequestMix::Common& each) { return std::tie(each.pods, each.size); });
  sizes.resize(std::min(sizes.size(), kSizesKept));
  return sizes;
}

}  // namespace

bool RequestMix::Constraints::are_met_by(const NodeSpec& node) const {
  const auto is_met = [&](const Requirement& each) { return each.matches(node.labels); };
  const auto keeps_out = [&](const Taint& taint) {
    return taint.dedicates_node() && std::ranges::none_of(tolerations, [&](const Toleration& each) {
             return each.tolerates(taint);
           });
  };
  return vendor == node.vendor && std::ranges::all_of(labels, is_met) &&
         std::ranges::none_of(node.taints, keeps_out);
}

// Nodes of one type differ slightly in what is allocatable, so CPU and memory are rounded up.
RequestMix::Pool RequestMix::pool_of(const NodeSpec& node) const {
  Pool pool{.takes_unconstrained = Constraints().are_met_by(node),
            .gpus = node.gpu_capacity +
                    (node.inventory ? std::ssize(infer_topology(*node.inventory).gpus) : 0),
            .cores = (node.allocatable.cpu_milli + 999) / 1000,
            .memory_gib = (node.allocatable.memory_bytes + kGib - 1) / kGib};
  for (const auto& [constraints, pods] : counts_.published.pods_by_constraints) {
    pool.meets.push_back(constraints.are_met_by(node));
  }
  return pool;
}

// It starts from all the pods or from none, and corrects that for each set of constraints.
std::vector<RequestMix::Common> RequestMix::list_sizes_in(const Pool& pool) const {
  std::map<Size, std::int64_t> counts;
  if (pool.takes_unconstrained) counts = counts_.published.pods;
  auto is_met = pool.meets.begin();
  for (const auto& [constraints, sizes] : counts_.published.pods_by_constraints) {
    if (*is_met++ == pool.takes_unconstrained) continue;
    for (const auto& [size, pods] : sizes) counts[size] += pool.takes_unconstrained ? -pods : pods;
  }
  std::erase_if(counts, [&](const auto& each) {
    const auto& [size, pods] = each;
    return pods <= 0 || size.gpus > pool.gpus || size.cpu_milli > pool.cores * 1000 ||
           size.memory_bytes > pool.memory_gib * kGib;
  });
  return list_most_common(counts);
}

void RequestMix::restore(Counts counts) {
  counts_ = std::move(counts);
  total_ = sum_of(counts_.seen.pods);
  sort_sizes();
}

void RequestMix::observe(const Request& request) {
  const Resources& wanted = request.resources;
  const Size of_gpus{wanted.gpus, wanted.other(kGpuPercent), wanted.other(kGpuMemoryGib)};
  if (of_gpus == Size()) return;
  Size size = of_gpus;
  size.cpu_milli = wanted.cpu_milli;
  size.memory_bytes = wanted.memory_bytes;
  ++counts_.seen.pods[size];
  const Constraints constraints = constraints_of(request);
  auto& choosy = counts_.seen.pods_by_requirement;
  for (const Requirement& each : constraints.labels) {
    if (choosy.size() < kRequirementsKept || choosy.contains(each)) ++choosy[each][of_gpus];
  }
  auto& by_constraints = counts_.seen.pods_by_constraints;
  if (constraints != Constraints() &&
      (by_constraints.size() < kConstraintsKept || by_constraints.contains(constraints))) {
    ++by_constraints[constraints][size];
  }
  if (++counts_.unpublished * 3 >= ++total_) publish();
}

void RequestMix::publish() {
  counts_.unpublished = 0;
  if (total_ < kPodsForASettledMix ||
      drift_between(counts_.published, counts_.seen) >= kDriftWorthPublishing) {
    counts_.published = counts_.seen;
    sort_sizes();
  }

  if (total_ < kPodsRemembered) return;
  Tally& seen = counts_.seen;
  halve(seen.pods);
  const auto halve_each = [](auto& groups) {
    for (auto& [group, pods] : groups) halve(pods);
    std::erase_if(groups, [](const auto& entry) { return entry.second.empty(); });
  };
  halve_each(seen.pods_by_requirement);
  halve_each(seen.pods_by_constraints);
  total_ = sum_of(seen.pods);
}

void RequestMix::sort_sizes() {
  sizes_ = list_most_common(counts_.published.pods);
  ++edition_;
}

}  // namespace weft
