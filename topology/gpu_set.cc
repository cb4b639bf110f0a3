#include "topology/gpu_set.h"

#include <utility>

#include "base/text.h"

namespace weft {

std::optional<GpuSet> GpuSet::parse(std::string_view text) {
  GpuSet set;
  if (trim(text).empty()) return set;
  for (const std::string_view part : split(text, ',')) {
    const auto index = parse_integer(trim(part));
    if (!index || *index < 0 || std::cmp_greater_equal(*index, kMaxGpusPerNode)) {
      return std::nullopt;
    }
    set.add(static_cast<GpuIndex>(*index));
  }
  return set;
}

std::string GpuSet::to_string() const {
  std::string out;
  for (const GpuIndex gpu : *this) out += (out.empty() ? "" : ",") + std::to_string(gpu);
  return out;
}

}  // namespace weft
