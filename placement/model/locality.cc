#include "placement/model/locality.h"

#include <vector>

#include "base/text.h"

namespace weft {

std::string Locality::to_string() const {
  std::vector<std::string> names;
  if (nvlink) names.emplace_back("nvlink");
  if (numa) names.emplace_back("numa");
  if (nic) names.emplace_back("nic");
  return join(names, ",");
}

}  // namespace weft
