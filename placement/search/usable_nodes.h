// Sums up the nodes that a request could ever use, going by its node rules and its GPUs alone.
// Requests that differ only in CPU or memory share a result, which is cached until a node changes.
#pragma once

#include <map>
#include <set>

#include "placement/cluster/cluster.h"
#include "placement/model/request.h"

namespace weft {

class UsableNodes {
 public:
  struct Summary {
    int count = 0;
    std::vector<Dimensions> gpu_kinds;  // In order: see GpuDemand.
    std::set<std::string> products;     // Their GPU models.
  };

  explicit UsableNodes(const Cluster& cluster) : cluster_(cluster) {}
  // The result is valid until a node changes.
  const Summary& of(const Request& request);

 private:
  struct ByRulesAndGpus {
    bool operator()(const Request& a, const Request& b) const;
  };

  const Cluster& cluster_;
  std::map<Request, Summary, ByRulesAndGpus> summaries_;
  Stamp as_of_ = 0;
};

}  // namespace weft
