// Estimates how much of a node's free GPU capacity future pods will use, assuming that they
// resemble the pods seen so far. The rest is stranded:
//
//   - free space on a shared card that no likely sequence of shares would fill;
//   - GPUs for which the node lacks the CPU or the memory, in the proportions that pods request.
//
// That a node's fragmentation should be measured against the mix of requests is from Weng et al.,
// "Beware of Fragmentation" (USENIX ATC 2023).
#pragma once

#include <vector>

#include "placement/search/request_mix.h"

namespace weft {

// All results are in GPUs.
class ExpectedUsage {
 public:
  using Sizes = std::span<const RequestMix::Common>;  // Of the pods that could land on the node.

  // `card_mib` is the memory of each card, or nullopt for cards that cannot be shared.
  ExpectedUsage(Sizes sizes, std::optional<std::int64_t> card_mib);

  // The GPUs that a pod of this size uses on such cards.
  static double gpus_in(const RequestMix::Size& size, std::optional<std::int64_t> card_mib);

  double of_card(std::int64_t free_parts) const;
  // The expected usage of a node that has `free` left, and whose cards would be used for `of_cards`
  // if CPU and memory were unlimited. A node that can fit multi-GPU pods gets a small bonus, since
  // those fit nowhere else. So does a node that can nearly fit one, if it is draining, which means
  // that all its pods have a known end time.
  double of_node(const FreeResources& free, double of_cards, bool is_draining) const;

 private:
  struct ResourceRatio {
    double weight = 0;
    double gpus_for_each_cpu_milli = 0;
    double gpus_for_each_byte = 0;
  };
  struct LargePod {
    FreeResources needs;
    double premium = 0;  // The bonus for each such pod that fits.
  };

  void learn_ratios(Sizes sizes, std::optional<std::int64_t> card_mib);
  void learn_large_pods(Sizes sizes, std::optional<std::int64_t> card_mib);
  void learn_shares(Sizes sizes, std::int64_t card_mib);

  std::vector<ResourceRatio> ratios_;
  ResourceRatio lowest_ratio_{};  // For each resource, the lowest among `ratios_`.
  std::vector<LargePod> large_pods_;
  // The expected usage of one card. Empty if no shares were seen.
  std::vector<double> by_free_thousandths_;
};

}  // namespace weft
