// Gives the members of a gang the same GPUs on each node, where that costs none of them a better
// link. GPUs of one index reach the same leaf switch, so their traffic need not cross the spine.
#pragma once

#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

class Rails {
 public:
  // A set that a member has already.
  void add(GpuSet gpus);

  // The GPUs for one more member on `node`, where `own_choice` is what it would get alone and
  // `free_on_all` is free on each node that the gang is about to use.
  GpuSet choose(const Node& node, const Request& request, GpuSet own_choice, GpuSet free_on_all);

 private:
  std::vector<GpuSet> in_use_;
};

}  // namespace weft
