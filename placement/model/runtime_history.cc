#include "placement/model/runtime_history.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace weft {
namespace {

using Group = RuntimeHistory::Group;

// A new run makes up a fifth of the mean.
constexpr int kRunsInAMean = 5;

// Drops a last word that has a digit, or that the API server could have made from a generateName.
std::string_view without_generated_suffix(std::string_view name) {
  constexpr std::size_t kGeneratedLength = 5;
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return name;
  const std::string_view suffix = name.substr(dash + 1);
  const auto has_any = [&](std::string_view characters) {
    return suffix.find_first_of(characters) != std::string_view::npos;
  };
  const bool is_generated =
      has_any("0123456789") || (suffix.size() == kGeneratedLength && !has_any("aeiouy"));
  return is_generated ? name.substr(0, dash) : name;
}

// Each of these lists the narrowest group first.
std::vector<Group> list_owner_groups(const WorkloadType& type) {
  if (type.owner.empty()) return {};
  const std::string prefix(without_generated_suffix(type.owner));
  return {{type.ns + '/' + type.owner, type.gpus}, {type.ns + '/' + prefix + '*', type.gpus}};
}

std::vector<Group> list_size_groups(const WorkloadType& type) {
  return {{type.ns + '/', type.gpus}, {"", type.gpus}, {"", RuntimeHistory::kAnySize}};
}

std::optional<Duration> find_first_mean(const RuntimeHistory::Means& means,
                                        const std::vector<Group>& groups) {
  for (const Group& group : groups) {
    if (const auto mean = means.find(group); mean != means.end()) return mean->second.runtime;
  }
  return std::nullopt;
}

}  // namespace

WorkloadType::WorkloadType(std::string its_ns, std::string its_owner, double pod_gpus, int minimum)
    : ns(std::move(its_ns)),
      owner(std::move(its_owner)),
      gpus(std::llround(std::ceil(pod_gpus * std::max(minimum, 1)))) {}

RuntimeHistory::RuntimeHistory(Means means) : means_(std::move(means)) {
  for (const auto& [group, mean] : means_) runs_ = std::max(runs_, mean.last_run);
}

void RuntimeHistory::add(const WorkloadType& type, Duration runtime) {
  ++runs_;
  for (const auto& groups : {list_owner_groups(type), list_size_groups(type)}) {
    for (const Group& group : groups) {
      const auto [entry, is_new] = means_.try_emplace(group, Mean{runtime});
      Mean& mean = entry->second;
      mean = {mean.runtime + (runtime - mean.runtime) / kRunsInAMean, runs_, !is_new};
    }
  }
  if (means_.size() > kMaxMeans) drop_least_useful();
}

// Most owners have a name of their own and run once. Their means go before those of recurring jobs.
void RuntimeHistory::drop_least_useful() {
  const auto use_of = [](const Mean& mean) { return std::pair(mean.is_repeated, mean.last_run); };
  std::vector<std::pair<bool, std::int64_t>> uses;
  uses.reserve(means_.size());
  for (const auto& [group, mean] : means_) uses.push_back(use_of(mean));
  const auto last_dropped = uses.begin() + std::ssize(uses) / 4;
  std::ranges::nth_element(uses, last_dropped);
  std::erase_if(means_, [&](const auto& each) { return use_of(each.second) <= *last_dropped; });
}

std::optional<Duration> RuntimeHistory::mean_of_owner(const WorkloadType& type) const {
  return find_first_mean(means_, list_owner_groups(type));
}

std::optional<Duration> RuntimeHistory::mean_of_size(const WorkloadType& type) const {
  return find_first_mean(means_, list_size_groups(type));
}

}  // namespace weft
