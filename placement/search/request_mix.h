// What the GPU pods seen so far have asked for. It follows the workload, and changes its answers
// only now and then, so that what is worked out from them keeps.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

class RequestMix {
 public:
  struct Size {
    std::int64_t gpus = 0;
    std::int64_t percent = 0;  // Of one card, and so is the next.
    std::int64_t card_memory_gib = 0;
    std::int64_t cpu_milli = 0;
    std::int64_t memory_bytes = 0;

    auto operator<=>(const Size&) const = default;
  };
  struct Tally {
    std::map<Size, std::int64_t> pods;
    // The pods that insist on a label's having one of some values.
    std::map<Requirement, std::map<Size, std::int64_t>> choosy_pods;
  };
  struct Counts {
    Tally seen;
    Tally published;  // What the answers go by.
    std::int64_t unpublished = 0;
  };
  struct Common {
    Size size;
    std::int64_t pods = 0;
  };

  const Counts& counts() const { return counts_; }
  void restore(Counts counts);
  void observe(const Request& request);

  // The commonest first.
  std::span<const Common> sizes() const { return sizes_; }
  // Whether `room` could not hold most of the pods seen.
  bool leaves_most_out(const FreeResources& room) const;

  // Rises with each publication, which is seldom once many pods were seen.
  std::uint64_t edition() const { return edition_; }

 private:
  void publish();
  void sort_sizes();

  Counts counts_;
  std::int64_t total_ = 0;
  std::vector<Common> sizes_;
  std::uint64_t edition_ = 0;
};

}  // namespace weft
