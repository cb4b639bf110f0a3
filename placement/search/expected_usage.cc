#include "placement/search/expected_usage.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr std::size_t kAppetitesKept = 48;
constexpr std::size_t kLargePodsKept = 8;
constexpr std::size_t kShareSizesKept = 32;
constexpr std::size_t kWholeCard = 1000;

// How many shares a card can afford to look at, and decline, before the cluster is full. While few
// have been seen it is fewer, and shares simply fill the fullest card.
constexpr std::int64_t kMostOffers = 30;
constexpr std::int64_t kSharesSeenForEachOffer = 8;

// For each GPU that a pod of several could have, where all pods are such. It falls only with the
// root of their part of the demand, since a rare pod needs a whole node just as much.
constexpr double kLargePodPremium = 0.055;

constexpr double kNoBound = 1e9;

double per(double gpus, std::int64_t amount) {
  return amount > 0 ? gpus / static_cast<double>(amount) : kNoBound;
}

}  // namespace

ExpectedUsage::ExpectedUsage(const RequestMix& mix, std::optional<std::int64_t> card_mib) {
  learn_appetites(mix, card_mib);
  learn_large_pods(mix, card_mib);
  if (card_mib) learn_shares(mix, *card_mib);
}

double ExpectedUsage::gpus_in(const RequestMix::Size& size, std::optional<std::int64_t> card_mib) {
  if (size.gpus > 0 || !card_mib) return static_cast<double>(size.gpus);
  const double by_memory = static_cast<double>(size.card_memory_gib) * 1024 /
                           static_cast<double>(std::max<std::int64_t>(*card_mib, 1));
  const double share = std::max(static_cast<double>(size.percent) / 100, by_memory);
  return share <= 1 ? share : 0;
}

void ExpectedUsage::learn_appetites(const RequestMix& mix, std::optional<std::int64_t> card_mib) {
  double total = 0;
  for (const auto& [size, pods] : mix.sizes()) {
    const double gpus = gpus_in(size, card_mib);
    if (gpus == 0 || appetites_.size() == kAppetitesKept) continue;
    appetites_.push_back(
        {static_cast<double>(pods), per(gpus, size.cpu_milli), per(gpus, size.memory_bytes)});
    total += static_cast<double>(pods);
  }
  for (Appetite& each : appetites_) each.weight /= total;
}

void ExpectedUsage::learn_large_pods(const RequestMix& mix, std::optional<std::int64_t> card_mib) {
  double of_all = 0;
  double of_large = 0;
  double of_kept = 0;
  for (const auto& [size, pods] : mix.sizes()) {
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

// A card is offered shares at random, and takes each that raises what it can expect in the end.
void ExpectedUsage::learn_shares(const RequestMix& mix, std::int64_t card_mib) {
  std::map<std::size_t, double> pods_by_thousandths;
  double shares = 0;
  double all = 0;
  for (const auto& [size, pods] : mix.sizes()) {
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
  // A card that is whole may yet go to a pod that takes all of it.
  usages[kWholeCard] = std::lerp(1.0, usages[kWholeCard], shares / all);
}

double ExpectedUsage::of_card(std::int64_t free_parts) const {
  const auto free = static_cast<std::size_t>(std::max<std::int64_t>(free_parts, 0) /
                                             (kWholeGpu / std::int64_t{kWholeCard}));
  if (by_free_thousandths_.empty()) return free == kWholeCard ? 1 : 0;
  return by_free_thousandths_[free];
}

double ExpectedUsage::of_node(const FreeResources& room, double of_cards, bool is_draining) const {
  // One more than there is, so that a pod which asks for none is not bound by there being none.
  const auto cpu_milli = static_cast<double>(room.cpu_milli + 1);
  const auto bytes = static_cast<double>(room.memory_bytes + 1);
  double usage = appetites_.empty() ? of_cards : 0;
  for (const Appetite& each : appetites_) {
    const double fed =
        std::min(cpu_milli * each.gpus_for_each_cpu_milli, bytes * each.gpus_for_each_byte);
    usage += each.weight * std::min(of_cards, fed);
  }
  for (const auto& [needs, premium] : large_pods_) {
    FreeResources left = room;
    while (left.take(needs)) usage += premium;
    if (!is_draining || left.gpus >= needs.gpus) continue;
    const double part = static_cast<double>(left.gpus) / static_cast<double>(needs.gpus);
    usage += premium * part * part;
  }
  return usage;
}

}  // namespace weft
