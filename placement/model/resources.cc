#include "placement/model/resources.h"

#include <algorithm>
#include <functional>

namespace weft {
namespace {

template <typename Combine>
void combine_into(Resources& into, const Resources& from, const Combine& combine) {
  into.gpus = combine(into.gpus, from.gpus);
  into.cpu_milli = combine(into.cpu_milli, from.cpu_milli);
  into.memory_bytes = combine(into.memory_bytes, from.memory_bytes);
  into.pods = combine(into.pods, from.pods);
  into.gpu_parts = combine(into.gpu_parts, from.gpu_parts);
  for (const auto& [name, amount] : from.others) {
    const auto entry = into.others.try_emplace(name, 0).first;
    entry->second = combine(entry->second, amount);
    if (entry->second == 0) into.others.erase(entry);
  }
}

}  // namespace

std::int64_t Resources::other(std::string_view name) const {
  const auto entry = others.find(name);
  return entry == others.end() ? 0 : entry->second;
}

Resources& Resources::operator+=(const Resources& more) {
  combine_into(*this, more, std::plus());
  return *this;
}

Resources& Resources::operator-=(const Resources& less) {
  combine_into(*this, less, std::minus());
  return *this;
}

void Resources::raise_to(const Resources& floor) { combine_into(*this, floor, std::ranges::max); }

}  // namespace weft
