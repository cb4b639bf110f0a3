// Which cards a pod's slices and its share go on. Cards that are in use are filled first, the
// fullest that has room, so that the others stay whole.
#pragma once

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

struct Carving {
  // In parts of its card.
  struct Share {
    std::int64_t free_before = 0;
    std::int64_t free_after = 0;

    bool is_first() const { return free_before == kWholeGpu; }
  };

  Slices slices;
  std::int64_t parts_left = 0;  // Of their pools, on the cards of its slices.
  std::optional<Share> share;
};

// Whether the request takes part of a card on that node.
bool takes_slices(const Node& node, const Request& request);

// Whether all that it would get there is isolated as well as it asks.
bool is_isolated_enough(const Node& node, const Request& request);

// Whether slices that were released could be taken again.
bool has_room_for(const Node& node, const Slices& slices);

class SliceAllocator {
 public:
  enum class From : std::uint8_t { what_is_free, the_empty_node };

  explicit SliceAllocator(const Node& node, From from = From::what_is_free);

  std::optional<Carving> allocate(const Request& request) const;

  // How many could be carved, one after another. It takes them.
  int count(const Request& request, int limit);

 private:
  friend bool has_room_for(const Node& node, const Slices& slices);

  std::int64_t used(GpuIndex card, const std::string& resource) const;
  bool may_use(GpuIndex card, const std::string& resource, bool shares_the_card,
               const Request& request) const;
  bool allocate_from(const Pool& pool, const Request& request, Carving& carving) const;
  bool allocate_share(const Request& request, Carving& carving) const;

  const Node& node_;
  const Usage& usage_;
  Slices taken_;  // On top of that.
  GpuSet given_whole_;
  int unnamed_ = 0;  // Cards that are given whole, without it being known which.
};

}  // namespace weft
