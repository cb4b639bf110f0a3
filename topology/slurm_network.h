// Turns Slurm's switches or blocks into the levels and node labels that describe the same network.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "topology/levels.h"
#include "topology/slurm_conf.h"

namespace weft {

struct LabelledNetwork {
  std::vector<Level> levels;                          // Widest first.
  std::map<std::string, Labels, NaturalOrder> nodes;  // Each has every level's label.
  // Levels form a tree, so a node or a switch that has several parents keeps only its first.
  std::vector<std::string> warnings;
};

// Throws BadInput, naming the line.
LabelledNetwork label_network(const SlurmConf& conf);

}  // namespace weft
