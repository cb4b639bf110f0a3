// Chooses the cards for a pod's slices and its share. It prefers the fullest card that still has
// enough capacity, so that other cards stay whole.
#pragma once

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

// The slices and the share that were chosen for one pod on one node.
struct SliceChoice {
  // The free GPU parts of the share's card.
  struct Share {
    std::int64_t free_before = 0;
    std::int64_t free_after = 0;

    bool is_first() const { return free_before == kWholeGpu; }
  };

  Slices slices;
  std::int64_t parts_left = 0;  // The GPU parts left free in the same pools, on the chosen cards.
  std::optional<Share> share;
};

// Whether the request takes part of a card on that node.
bool takes_slices(const Node& node, const Request& request);

// Whether every slice or share that the request would get on the node has the isolation that it
// requires.
bool is_isolated_enough(const Node& node, const Request& request);

// Whether released slices could be allocated again.
bool slices_are_free(const Node& node, const Slices& slices);

class SliceAllocator {
 public:
  enum class From : std::uint8_t { what_is_free, the_empty_node };

  explicit SliceAllocator(const Node& node, From from = From::what_is_free);

  std::optional<SliceChoice> allocate(const Request& request) const;

  // How many pods with this request fit, up to `limit`. Their slices stay taken in this allocator.
  int count(const Request& request, int limit);

 private:
  friend bool slices_are_free(const Node& node, const Slices& slices);

  std::int64_t used(GpuIndex card, const std::string& resource) const;
  bool may_use(GpuIndex card, const std::string& resource, bool shares_the_card,
               const Request& request) const;
  bool allocate_from(const Pool& pool, const Request& request, SliceChoice& result) const;
  bool allocate_share(const Request& request, SliceChoice& result) const;

  const Node& node_;
  const Usage& usage_;
  Slices taken_;  // Taken by `count`, in addition to `usage_`.
  GpuSet given_whole_;
  int unnamed_ = 0;  // The number of cards that are in use but whose indices are unknown.
};

}  // namespace weft
