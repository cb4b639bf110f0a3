// Reads the lines of Slurm's topology.conf, of the tree or the block plugin. slurm_network.h says
// what they mean.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct SlurmConf {
  // A switch or a block.
  struct Group {
    int line = 0;
    std::string name;
    std::vector<std::string> nodes;  // In lower case, as Kubernetes spells them.
    std::vector<std::string> switches;
  };

  std::vector<Group> switches;
  std::vector<Group> blocks;  // A file has one kind or the other.
  std::vector<std::size_t> block_sizes;
};

// Whether the text is meant as such a file, even if it is malformed.
bool is_slurm_conf(std::string_view text);

// Throws BadInput, naming the line.
SlurmConf read_slurm_conf(std::string_view text);

}  // namespace weft
