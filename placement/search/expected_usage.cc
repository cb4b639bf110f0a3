#include "placement/search/expected_usage.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr std::size_t kRatiosKept = 48;
constexpr std::size_t kLargePodsKept = 8;
constexpr std::size_t kShareSizesKept = 32;
constexpr std::size_t kWholeCard = 1000;

// How many arriving shares a card is assumed to be able to accept or decline before the cluster is
// full. The number is lower while few shares have been observed, and shares then simply fill the
// fullest card.
constexpr std::int64_t kMostOffers = 30;
constexpr std::int64_t kSharesSeenForEachOffer = 8;

// The bonus for each GPU that a multi-GPU pod could use, if all pods were multi-GPU. It falls only
// with the square root of their fraction of the demand, since a rare multi-GPU pod still needs a
// whole node.
constexpr double kLargePodPremium = 0.055;

constexpr double kNoBound = 1e9;

double per(double gpus, std::int64_t amount) {
  return amount > 0 ? gpus / static_cast<double>(amount) : kNoBound;
}

}  // namespace

ExpectedUsage::ExpectedUsage(Sizes sizes, std::optional<std::int64_t> card_mib) {
  learn_ratios(sizes, card_mib);
  learn_large_pods(sizes, card_mib);
  if (card_mib) learn_shares(sizes, *card_mib);
}

double ExpectedUsage::gpus_in(const RequestMix::Size& size, std::optional<std::int64_t> card_mib) {
  if (size.gpus > 0 || !card_mib) return static_cast<double>(size.gpus);
  const double by_memory = static_cast<double>(size.card_memory_gib) * 1024 /
                           static_cast<double>(std::max<std::int64_t>(*card_mib, 1));
  const double share = std::max(static_cast<double>(size.percent) / 100, by_memory);
  return share <= 1 ? share : 0;
}

void ExpectedUsage::learn_ratios(Sizes sizes, std::optional<std::int64_t> card_mib) {
  double total = 0;
  for (const auto& [size, pods] : sizes) {
    const double gpus = gpus_in(size, card_mib);
    if (gpus == 0 || ratios_.size() == kRatiosKept) continue;
    ratios_.push_back(
        {static_cast<double>(pods), per(gpus, size.cpu_milli), per(gpus, size.memory_bytes)});
    total += static_cast<double>(pods);
  }
  lowest_ratio_ = {1, kNoBound, kNoBound};
  for (ResourceRatio& each : ratios_) {
    each.weight /= total;
    lowest_ratio_.gpus_for_each_cpu_milli =
        std::min(lowest_ratio_.gpus_for_each_cpu_milli, each.gpus_for_each_cpu_milli);
    lowest_ratio_.gpus_for_each_byte =
        std::min(lowest_ratio_.gpus_for_each_byte, each.gpus_for_each_byte);
  }
}

void ExpectedUsage::learn_large_pods(Sizes sizes, std::optional<std::int64_t> card_mib) {
  double of_all = 0;
  double of_large = 0;
  double of_kept = 0;
  for (const auto& [size, pods] : sizes) {
    const double demand = static_cast<double>(pods) * gpus_in(size, card_mib);
    of_all += demand;
    if (size.gpus < 2) continue;
    of_large += demand;
    if (large_pods_.size() == kLargePodsKept) continue;
    of_kept += demand;
    large_pods_.push_back(
        {{size.gpus, size.cpu_milli, size.memory_bytes}, demand * static_cast<double>(size.gpus)});
  }
  for (LargePod& each : large_pods_) {
    each.premium *= kLargePodPremium * std::sqrt(of_large / of_all) / of_kept;
  }
}

// Computes a card's expected usage for each amount of free space. In the model, shares arrive at
// random, and the card accepts each one that raises its expected final usage.
void ExpectedUsage::learn_shares(Sizes sizes, std::int64_t card_mib) {
  std::map<std::size_t, double> pods_by_thousandths;
  double shares = 0;
  double all = 0;
  for (const auto& [size, pods] : sizes) {
    all += static_cast<double>(pods);
    const auto taken = static_cast<std::size_t>(gpus_in(size, card_mib) * kWholeCard + 1e-6);
    const bool is_kept =
        pods_by_thousandths.size() < kShareSizesKept || pods_by_thousandths.contains(taken);
    if (size.gpus > 0 || taken == 0 || !is_kept) continue;
    pods_by_thousandths[taken] += static_cast<double>(pods);
    shares += static_cast<double>(pods);
  }
  if (shares == 0) return;

  std::vector<double>& usages = by_free_thousandths_ = std::vector<double>(kWholeCard + 1);
  const auto offers = static_cast<std::int64_t>(shares) / kSharesSeenForEachOffer;
  for (auto left = std::min(offers, kMostOffers); left > 0; --left) {
    const std::vector<double> later = usages;
    for (const auto& [taken, pods] : pods_by_thousandths) {
      const double gpus = static_cast<double>(taken) / kWholeCard;
      const double chance = pods / shares;
      for (std::size_t free = taken; free <= kWholeCard; ++free) {
        usages[free] += chance * std::max(gpus + later[free - taken] - later[free], 0.0);
      }
    }
  }
  // A completely free card may still go to a pod that takes all of it.
  usages[kWholeCard] = std::lerp(1.0, usages[kWholeCard], shares / all);
}

double ExpectedUsage::of_card(std::int64_t free_parts) const {
  const auto free = static_cast<std::size_t>(std::max<std::int64_t>(free_parts, 0) /
                                             (kWholeGpu / std::int64_t{kWholeCard}));
  if (by_free_thousandths_.empty()) return free == kWholeCard ? 1 : 0;
  return by_free_thousandths_[free];
}

double ExpectedUsage::of_node(const FreeResources& free, double of_cards, bool is_draining) const {
  // Adding 1 keeps a pod that requests no CPU or no memory from being limited by a node that has
  // none left.
  const auto cpu_milli = static_cast<double>(free.cpu_milli + 1);
  const auto bytes = static_cast<double>(free.memory_bytes + 1);
  const auto supported = [&](const ResourceRatio& each) {
    return std::min(cpu_milli * each.gpus_for_each_cpu_milli, bytes * each.gpus_for_each_byte);
  };
  double usage = of_cards;
  // On most nodes, CPU and memory limit no pod.
  if (!ratios_.empty() && supported(lowest_ratio_) < of_cards) {
    usage = 0;
    for (const ResourceRatio& each : ratios_) {
      usage += each.weight * std::min(of_cards, supported(each));
    }
  }
  for (const auto& [needs, premium] : large_pods_) {
    FreeResources left = free;
    while (left.take(needs)) usage += premium;
    if (!is_draining || left.gpus >= needs.gpus) continue;
    const double part = static_cast<double>(left.gpus) / static_cast<double>(needs.gpus);
    usage += premium * part * part;
  }
  return usage;
}

}  // namespace weft
