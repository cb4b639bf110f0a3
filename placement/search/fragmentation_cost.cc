#include "placement/search/fragmentation_cost.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace weft {
namespace {

// The extra cost of one GPU of a model, when the fraction of the demand that requires the model
// equals the model's fraction of the supply.
constexpr double kScarcityPrice = 0.4;
constexpr double kMostScarcity = 2;
// Prices are rounded to this step, so that adding or removing a node seldom changes them.
constexpr double kPriceStep = 0.01;
constexpr std::size_t kRequirementsPriced = 32;

// The extra cost of using an empty node, for each of its GPUs. Without it, a series of small pods
// would occupy every empty node before the first large pod arrived.
constexpr double kEmptyNodePremium = 0.005;

constexpr std::size_t kMostUsages = 256;

std::optional<std::int64_t> card_mib_of(const Node& node) {
  return node.sharing.shares ? std::optional(node.sharing.memory_mib.front()) : std::nullopt;
}

double gpus_in(const std::map<RequestMix::Size, std::int64_t>& pods,
               std::optional<std::int64_t> card_mib) {
  double gpus = 0;
  for (const auto& [size, count] : pods) {
    gpus += static_cast<double>(count) * ExpectedUsage::gpus_in(size, card_mib);
  }
  return gpus;
}

// Each requirement's demand is spread evenly over the GPUs of the models that can meet it.
std::map<std::string, double, std::less<>> price_models(const RequestMix::Tally& mix,
                                                        const Cluster& cluster) {
  if (mix.pods_by_requirement.empty()) return {};
  std::vector<const Node*> nodes;
  std::map<std::string_view, double> supply;
  std::optional<std::int64_t> card_mib;
  double gpus = 0;
  for (const Node& node : cluster.nodes()) {
    if (!node.in_pool || node.topology.gpus.empty()) continue;
    nodes.push_back(&node);
    supply[node.product] += static_cast<double>(node.topology.gpus.size());
    gpus += static_cast<double>(node.topology.gpus.size());
    card_mib = std::max(card_mib, card_mib_of(node));
  }
  const double demand = gpus_in(mix.pods, card_mib);
  if (supply.size() < 2 || demand == 0) return {};

  std::vector<std::pair<double, const Requirement*>> wanted;
  wanted.reserve(mix.pods_by_requirement.size());
  for (const auto& [requirement, pods] : mix.pods_by_requirement) {
    wanted.emplace_back(gpus_in(pods, card_mib) / demand, &requirement);
  }
  std::ranges::stable_sort(wanted, std::greater(), [](const auto& each) { return each.first; });
  wanted.resize(std::min(wanted.size(), kRequirementsPriced));

  std::map<std::string, double, std::less<>> prices;
  for (const auto& [part_of_demand, requirement] : wanted) {
    std::set<std::string_view> models;
    for (const Node* node : nodes) {
      if (requirement->matches(node->spec.labels)) models.insert(node->product);
    }
    if (models.size() == supply.size()) continue;
    double part_of_supply = 0;
    for (const std::string_view model : models) part_of_supply += supply[model] / gpus;
    for (const auto model : models) prices[std::string(model)] += part_of_demand / part_of_supply;
  }
  for (auto& [model, price] : prices) {
    price = std::round(kScarcityPrice * std::min(price, kMostScarcity) / kPriceStep) * kPriceStep;
  }
  std::erase_if(prices, [](const auto& each) { return each.second == 0; });
  return prices;
}

}  // namespace

void FragmentationCost::update(const RequestMix& mix, const Cluster& cluster) {
  const std::pair wanted(mix.edition(), cluster.last_topology_change());
  if (made_for_ == wanted) return;
  auto prices = price_models(mix.counts().published, cluster);
  const bool is_new_mix = !made_for_ || made_for_->first != mix.edition();
  if (is_new_mix) usages_.clear();
  if (is_new_mix || prices != prices_) ++edition_;
  prices_ = std::move(prices);
  made_for_ = wanted;

  rates_.clear();
  for (const Node& node : cluster.nodes()) {
    const auto price = prices_.find(node.product);
    rates_.push_back({&usage_for(mix, node), price == prices_.end() ? 0 : price->second});
  }
}

const ExpectedUsage& FragmentationCost::usage_for(const RequestMix& mix, const Node& node) {
  Key key(mix.pool_of(node.spec), card_mib_of(node));
  if (usages_.size() >= kMostUsages && !usages_.contains(key)) key = {};
  if (const auto known = usages_.find(key); known != usages_.end()) return known->second;
  ExpectedUsage usage = key.first ? ExpectedUsage(mix.list_sizes_in(*key.first), key.second)
                                  : ExpectedUsage(mix.sizes(), key.second);
  return usages_.emplace(std::move(key), std::move(usage)).first->second;
}

std::int64_t FragmentationCost::newly_stranded(
    NodeId id, const Node& node, const FreeResources& before, const FreeResources& after,
    const std::optional<SliceChoice::Share>& share) const {
  const auto& [usage, price] = rates_[static_cast<std::size_t>(id)];
  const double of_whole_card = usage->of_card(kWholeGpu);
  double cards_before = static_cast<double>(before.gpus) * of_whole_card;
  for (const GpuIndex card : node.usage.sliced_cards() & node.healthy) {
    cards_before += usage->of_card(kWholeGpu - node.usage.shared_parts(card));
  }
  if (cards_before == 0 && !share && before.gpus == 0) return 0;

  auto taken = static_cast<double>(before.gpus - after.gpus - (share && share->is_first() ? 1 : 0));
  double cards_after = cards_before - taken * of_whole_card;
  if (share) {
    taken += to_gpus(share->free_before - share->free_after);
    cards_after += usage->of_card(share->free_after) - usage->of_card(share->free_before);
  }
  const bool uses_empty_node = before.gpus > 1 && before.gpus == node.usable_gpus() && taken > 0;
  const bool is_draining = node.busy_until != Time() && node.busy_until != kNever;
  const double loss = usage->of_node(before, cards_before, is_draining) -
                      usage->of_node(after, cards_after, is_draining) +
                      (uses_empty_node ? kEmptyNodePremium * static_cast<double>(before.gpus) : 0);
  return std::llround(1000 * (loss + (price - 1) * taken));
}

}  // namespace weft
