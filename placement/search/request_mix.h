// The distribution of the requests of the GPU pods seen so far. It follows the workload, but
// publishes changes only occasionally, so that results computed from it can stay cached.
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
    std::int64_t percent = 0;  // This and `card_memory_gib` describe a share of one card.
    std::int64_t card_memory_gib = 0;
    std::int64_t cpu_milli = 0;
    std::int64_t memory_bytes = 0;

    auto operator<=>(const Size&) const = default;
  };
  struct Tally {
    std::map<Size, std::int64_t> pods;
    // The pods that require a node label to have one of certain values.
    std::map<Requirement, std::map<Size, std::int64_t>> pods_by_requirement;
  };
  struct Counts {
    Tally seen;
    Tally published;  // The snapshot that queries use.
    std::int64_t unpublished = 0;
  };
  struct Common {
    Size size;
    std::int64_t pods = 0;
  };

  const Counts& counts() const { return counts_; }
  void restore(Counts counts);
  void observe(const Request& request);

  // The request sizes, most common first.
  std::span<const Common> sizes() const { return sizes_; }

  // Increases each time the mix is published, which is seldom once many pods have been seen.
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
