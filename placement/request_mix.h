// The shapes of the GPU pods seen so far, and from them the worth of a node's leftovers: a free
// GPU is stranded for a shape that the node can no longer hold, for want of GPUs, CPU or memory.
// The measure is that of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), learned online.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "placement/node.h"

namespace weft {

class RequestMix {
 public:
  // Pods, by their GPUs, thousandths of a CPU and bytes of memory.
  using ByShape = std::map<std::array<std::int64_t, 3>, std::int64_t>;
  struct Counts {
    ByShape seen;
    ByShape published;  // What the answers go by.
    std::int64_t unpublished = 0;
  };

  const Counts& counts() const { return counts_; }
  void restore(Counts counts);
  void observe(const Resources& request);

  // The GPUs of `room` that are expected to go unused, in thousandths.
  std::int64_t stranded(const Room& room, std::int64_t gpus_on_node) const;
  // Whether `room` could not hold most of the pods seen.
  bool leaves_most_out(const Room& room) const { return per_mille_left_out(room) > 500; }

  // Rises when `stranded` starts to give other answers, which is seldom once many pods were seen.
  std::uint64_t edition() const { return edition_; }

 private:
  struct Shape {
    Room needs;
    std::int64_t per_mille = 0;
  };

  void publish();
  void choose_commonest();
  std::int64_t per_mille_left_out(const Room& room) const;

  Counts counts_;
  std::int64_t total_ = 0;
  std::vector<Shape> commonest_;
  std::uint64_t edition_ = 0;
};

}  // namespace weft
