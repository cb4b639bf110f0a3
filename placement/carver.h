// Which cards a pod's slices and its share go on. Cards that are in use are filled first, the
// fullest that has room, so that the others stay whole.
#pragma once

#include "placement/node.h"
#include "placement/request.h"

namespace weft {

struct Carving {
  Slices slices;
  int cards_broken = 0;         // That were whole and free.
  std::int64_t parts_left = 0;  // On the cards that it uses.
};

// Whether the request takes part of a card on that node.
bool takes_slices(const Node& node, const Request& request);

// Whether all that it would get there is isolated as well as it asks.
bool is_isolated_enough(const Node& node, const Request& request);

// Whether slices that were released could be taken again.
bool has_room_for(const Node& node, const Slices& slices);

class Carver {
 public:
  enum class From : std::uint8_t { what_is_free, the_empty_node };

  explicit Carver(const Node& node, From from = From::what_is_free);

  // Each call takes from what the last one left.
  std::optional<Carving> carve(const Request& request);

  int count(const Request& request, int limit);

 private:
  friend bool has_room_for(const Node& node, const Slices& slices);

  std::int64_t used(GpuIndex card, const std::string& resource) const;
  bool may_use(GpuIndex card, const std::string& resource, bool shares_the_card,
               const Request& request) const;
  bool carve_from(const Pool& pool, const Request& request, Carving& carving);
  bool carve_share(const Request& request, Carving& carving);

  const Node& node_;
  Slices used_;
  GpuSet given_whole_;
  int unnamed_ = 0;  // Cards that are given whole, without it being known which.
};

}  // namespace weft
