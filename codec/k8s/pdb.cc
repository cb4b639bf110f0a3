#include "codec/k8s/pdb.h"

#include <algorithm>

#include "codec/k8s/fields.h"

namespace weft {

PdbSpec decode_pdb(Json budget) {
  const Json metadata = budget["metadata"];
  const Json status = budget["status"];
  PdbSpec spec{metadata["uid"].string(), metadata["namespace"].string(), metadata["name"].string()};
  if (const Json selector = budget["spec"]["selector"]) {
    spec.selector = decode_label_selector(selector);
  }
  // The API server rejects every eviction while the status is behind the PDB's generation.
  if (status["observedGeneration"].integer() >= metadata["generation"].integer()) {
    spec.disruptions_allowed = static_cast<int>(
        std::clamp<std::int64_t>(status["disruptionsAllowed"].integer(), 0, 1 << 20));
  }
  for (const auto& [name, time] : status["disruptedPods"].members()) {
    spec.disrupted_pods.emplace(name);
  }
  return spec;
}

}  // namespace weft
