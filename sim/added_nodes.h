// Nodes that a cluster does not have yet, for `--add-nodes`.
#pragma once

#include <string>
#include <string_view>

#include "sim/scenario.h"

namespace weft::sim {

struct AddedNodes {
  std::size_t count = 0;
  std::string model;

  // Reads "8xH100", or throws BadInput.
  static AddedNodes parse(std::string_view text);
};

// Adds idle, healthy copies of the model's most common kind of node, in new network domains of the
// size that the model's domains have. Returns a sentence that says what was added. Throws BadInput
// if the model matches no node, or nodes of several products.
std::string add_nodes(const AddedNodes& wanted, Scenario& scenario);

}  // namespace weft::sim
