#include "placement/actions/departure.h"

#include <algorithm>
#include <numeric>

namespace weft {

std::optional<Price> PriceEstimator::find_least(std::span<const Departure> departures,
                                                const FreeResources& free,
                                                const FreeResources& needs) {
  std::size_t count = 0;
  for (FreeResources freed = free; !has_room(freed, needs); freed += departures[count++].frees) {
    if (count == departures.size()) return std::nullopt;
  }
  if (count <= 1) return count == 0 ? Price() : departures.front().price;

  // One departure of this rank is needed, and then any of that rank or a lower one may be taken.
  Price least{departures[count - 1].price.rank};
  while (count < departures.size() && departures[count].price.rank == least.rank) ++count;
  for (const auto resource :
       {&FreeResources::gpus, &FreeResources::cpu_milli, &FreeResources::memory_bytes}) {
    const std::int64_t lacking = needs.*resource - free.*resource;
    if (needs.*resource == 0 || lacking <= 0) continue;
    least.loss = std::max(least.loss, find_least_loss(departures.first(count), resource, lacking));
  }
  return least;
}

// This is the bound of the fractional knapsack problem, in which a part of a pod may leave.
double PriceEstimator::find_least_loss(std::span<const Departure> departures,
                                       std::int64_t FreeResources::* resource,
                                       std::int64_t lacking) {
  std::int64_t unit = 0;
  for (const Departure& each : departures) {
    if (each.frees.*resource != unit) unit = std::gcd(unit, each.frees.*resource);
  }
  if (unit > 0) lacking += (unit - lacking % unit) % unit;
  by_unit_loss_.clear();
  for (const Departure& each : departures) {
    const std::int64_t amount = std::min(each.frees.*resource, lacking);
    if (amount > 0) {
      by_unit_loss_.emplace_back(each.price.loss / static_cast<double>(amount), amount);
    }
  }
  std::ranges::sort(by_unit_loss_);
  double loss = 0;
  for (const auto& [unit_loss, amount] : by_unit_loss_) {
    const std::int64_t taken = std::min(amount, lacking);
    loss += unit_loss * static_cast<double>(taken);
    lacking -= taken;
  }
  return loss;
}

}  // namespace weft
