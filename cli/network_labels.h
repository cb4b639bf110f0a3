// Prints the node labels and the `levels` of a network that was read from Slurm's topology.conf.
#pragma once

#include <string>

#include "topology/slurm_network.h"

namespace weft::cli {

// A shell script that labels the nodes, with the settings in a comment.
std::string show_network_labels(const LabelledNetwork& network);

std::string encode_network_labels(const LabelledNetwork& network);

}  // namespace weft::cli
