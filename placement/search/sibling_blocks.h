// Divides the nodes of a domain into small blocks that each lie under one parent. The nodes of a
// block share every wider domain, so a search can cache the best node of each block.
#pragma once

#include <vector>

#include "topology/network.h"

namespace weft {

class SiblingBlocks {
 public:
  SiblingBlocks() = default;
  SiblingBlocks(const Network& network, DomainId scope) {
    constexpr std::size_t kMaxBlockSize = 64;
    const auto [first, end] = network.under(scope, network.node_depth());
    first_leaf_ = first;
    for (DomainId leaf = first; leaf < end; ++leaf) {
      if (runs_.empty() || network[leaf].parent != network[leaf - 1].parent ||
          leaf - runs_.back().first == kMaxBlockSize) {
        runs_.push_back({leaf, leaf});
      }
      ++runs_.back().end;
      by_leaf_.push_back(runs_.size() - 1);
    }
  }

  std::size_t size() const { return runs_.size(); }
  Network::Run leaves_of(std::size_t block) const { return runs_[block]; }
  bool contains(DomainId leaf) const {
    return leaf >= first_leaf_ && leaf - first_leaf_ < by_leaf_.size();
  }
  std::size_t block_of(DomainId leaf) const { return by_leaf_[leaf - first_leaf_]; }

 private:
  DomainId first_leaf_ = 0;
  std::vector<Network::Run> runs_;
  std::vector<std::size_t> by_leaf_;
};

}  // namespace weft
