// A set of node ids with one bit for each.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "placement/cluster/node.h"

namespace weft {

class NodeBits {
 public:
  bool contains(NodeId id) const {
    const auto index = static_cast<std::size_t>(id);
    return index / kBits < words_.size() && (words_[index / kBits] >> index % kBits & 1U) != 0;
  }
  void set(NodeId id, bool is_member) {
    if (contains(id) == is_member) return;
    const auto index = static_cast<std::size_t>(id);
    words_.resize(std::max(words_.size(), index / kBits + 1));
    words_[index / kBits] ^= std::uint64_t{1} << index % kBits;
    is_member ? ++size_ : --size_;
  }
  std::size_t size() const { return size_; }

  // Visits the members in order, until `holds` is true of one.
  bool any(const auto& holds) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t left = words_[word]; left != 0; left &= left - 1) {
        const auto bit = static_cast<std::size_t>(std::countr_zero(left));
        if (holds(static_cast<NodeId>(word * kBits + bit))) return true;
      }
    }
    return false;
  }
  void for_each(const auto& visit) const {
    any([&](NodeId id) {
      visit(id);
      return false;
    });
  }

 private:
  static constexpr std::size_t kBits = 64;

  std::vector<std::uint64_t> words_;
  std::size_t size_ = 0;
};

}  // namespace weft
