// How much of what a node has left the pods to come can be expected to use, if they are like those
// seen so far. The rest is stranded:
//
//   - what is left on a shared card that no likely run of shares would fill;
//   - GPUs for which the node lacks the CPU or the memory, in the proportions that pods ask.
//
// That a node's fragmentation should be measured against the mix of requests is from Weng et al.,
// "Beware of Fragmentation" (USENIX ATC 2023).
#pragma once

#include <vector>

#include "placement/search/request_mix.h"

namespace weft {

// All in GPUs.
class ExpectedUsage {
 public:
  // For cards with this much memory; nothing for those that cannot be shared.
  ExpectedUsage(const RequestMix& mix, std::optional<std::int64_t> card_mib);

  // What a pod of that size takes of such cards.
  static double gpus_in(const RequestMix::Size& size, std::optional<std::int64_t> card_mib);

  double of_card(std::int64_t free_parts) const;
  // For `room`, whose cards would yield `of_cards` if CPU and memory were no bound. A node that
  // can take pods of several GPUs counts for a little more, since those fit nowhere else. So
  // does one that nearly can, if it is draining: all its pods are to end.
  double of_node(const FreeResources& room, double of_cards, bool is_draining) const;

 private:
  struct Appetite {
    double weight = 0;
    double gpus_for_each_cpu_milli = 0;
    double gpus_for_each_byte = 0;
  };
  struct LargePod {
    FreeResources needs;
    double premium = 0;  // For each that fits.
  };

  void learn_appetites(const RequestMix& mix, std::optional<std::int64_t> card_mib);
  void learn_large_pods(const RequestMix& mix, std::optional<std::int64_t> card_mib);
  void learn_shares(const RequestMix& mix, std::int64_t card_mib);

  std::vector<Appetite> appetites_;
  std::vector<LargePod> large_pods_;
  std::vector<double> by_free_thousandths_;  // Of one card. Empty without shares.
};

}  // namespace weft
