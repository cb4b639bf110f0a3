#include "placement/model/slices.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weft {

void add_slices(Slices& sum, const Slices& more, std::int64_t times) {
  for (const auto& [key, amount] : more) {
    sum[key] += times * amount;
    if (sum[key] == 0) sum.erase(key);
  }
}

GpuSet cards_of(const Slices& slices) {
  GpuSet cards;
  for (const auto& [key, amount] : slices) cards.add(key.card);
  return cards;
}

Holding Holding::parse(std::string_view cards, std::string_view slices) {
  Holding holding{GpuSet::parse(cards).value_or(GpuSet())};
  for (const std::string_view entry : split(slices, ';')) {
    const std::vector<std::string_view> sides = split(entry, '=');
    if (sides.size() != 2) continue;
    for (const std::string_view each : split(sides[1], ',')) {
      const auto card = parse_integer(each);
      if (card < 0 || card >= kMaxGpusPerNode) continue;
      holding.slices[std::string(sides[0])].push_back(static_cast<GpuIndex>(*card));
    }
  }
  return holding;
}

std::string Holding::slices_text() const {
  std::vector<std::string> entries;
  entries.reserve(slices.size());
  for (const auto& [resource, on] : slices) {
    entries.push_back(fmt::format("{}={}", resource, fmt::join(on, ",")));
  }
  return join(entries, ";");
}

}  // namespace weft
