// Gives a gang's members the same GPU indices on each node, unless that gives a member slower
// links. GPUs with the same index connect to the same leaf switch (a rail), so their traffic need
// not cross the spine.
#pragma once

#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

class Rails {
 public:
  // Records a set of GPUs that a member already has.
  void add(GpuSet gpus);

  // Chooses the GPUs for one more member on `node`. `own_choice` is what the member would get by
  // itself, and `free_on_all` has the GPUs that are free on every node that the gang is about to
  // use.
  GpuSet choose(const Node& node, const Request& request, GpuSet own_choice, GpuSet free_on_all);

 private:
  std::vector<GpuSet> in_use_;
};

}  // namespace weft
