#include "placement/model/effects.h"

#include "placement/cluster/holdings.h"

namespace weft {

void PodWrite::apply_to(PodSpec& spec) const {
  if (const auto* nomination = std::get_if<Nominate>(&action)) {
    spec.nominated_node = nomination->node;
  }
  if (const auto* binding = std::get_if<Bind>(&action)) {
    const Decision& decision = binding->decision;
    spec.node = decision.node;
    spec.gpus = decision.gpus;
    spec.slices = Holding::parse("", decision.slices).slices;
    spec.start_id = decision.start_id;
    spec.terms = decision.terms;
  }
}

}  // namespace weft
