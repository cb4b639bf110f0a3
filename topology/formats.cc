#include "topology/formats.h"

#include "base/errors.h"
#include "base/text.h"

namespace weft {

Topology read_topology(std::string_view bytes) {
  if (bytes.size() > kMaxTopologyBytes) {
    throw BadInput("larger than the limit of {} MiB", kMaxTopologyBytes >> 20);
  }
  const std::string text = normalize_text(bytes);
  if (trim(text).empty()) throw BadInput("it is empty");
  return trim(text).starts_with('{') ? read_topology_json(text) : read_smi_matrix(text);
}

}  // namespace weft
