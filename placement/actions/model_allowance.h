// How many more whole GPUs of each model a queue's limits allow a booking to take.
#pragma once

#include <algorithm>
#include <vector>

#include "placement/cluster/node.h"

namespace weft {

class ModelAllowance {
 public:
  // `by_dimension` is a result of QueueTree::most_gpus.
  explicit ModelAllowance(std::vector<std::int64_t> by_dimension)
      : left_(std::move(by_dimension)) {}

  // So many of `gpus` on that node are allowed.
  std::int64_t cap(const Node& node, std::int64_t gpus) const {
    for (Dimension model = kFirstModel; model < left_.size(); ++model) {
      if (has(node.models, model)) gpus = std::min(gpus, left_[model]);
    }
    return gpus;
  }

  // Returns how many it took.
  std::int64_t take(const Node& node, std::int64_t gpus) {
    gpus = cap(node, gpus);
    for (Dimension model = kFirstModel; model < left_.size(); ++model) {
      if (has(node.models, model)) left_[model] -= gpus;
    }
    return gpus;
  }

 private:
  std::vector<std::int64_t> left_;
};

}  // namespace weft
