// Estimates the least that it costs to free capacity on one node.
#pragma once

#include <span>
#include <vector>

#include "placement/actions/victim_index.h"
#include "placement/search/victim_ask.h"

namespace weft {

// Pods of one node that may leave together, and the price of that. The default price is for those
// that leave anyway.
struct Departure {
  Departure(const VictimIndex::Record& first, const Price& its_price)
      : price(its_price), frees(first.takes), pod(&first) {}

  Price price;
  FreeResources frees;  // Its GPUs are counted in parts.
  const VictimIndex::Record* pod;
};

inline bool has_room(const FreeResources& free, const FreeResources& needs) {
  const auto covers = [](std::int64_t has, std::int64_t need) { return need == 0 || has >= need; };
  return covers(free.gpus, needs.gpus) && covers(free.cpu_milli, needs.cpu_milli) &&
         covers(free.memory_bytes, needs.memory_bytes);
}

class PriceEstimator {
 public:
  // No set of the departures, which must be in order of price, makes room for `needs` for less.
  // Returns nothing if all of them together do not.
  std::optional<Price> find_least(std::span<const Departure> departures, const FreeResources& free,
                                  const FreeResources& needs);

 private:
  double find_least_loss(std::span<const Departure> departures,
                         std::int64_t FreeResources::* resource, std::int64_t lacking);

  std::vector<std::pair<double, std::int64_t>> by_unit_loss_;  // With the amount that each frees.
};

}  // namespace weft
