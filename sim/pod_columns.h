// The columns of an ITP trace that stand for parts of a pod's manifest. Each cell is a list of
// entries joined by "|". The pod is decoded as one from the API server is, so they mean the same.
#pragma once

#include <string>
#include <vector>

#include "placement/model/pod_spec.h"
#include "sim/csv.h"

namespace weft::sim {

class PodColumns {
 public:
  PodColumns(const Csv& csv, std::vector<std::string>& notes);

  // Returns a pod of the current row that has `gpus` whole GPUs. A pod key with a bad value makes
  // the pod invalid, as it would in a cluster.
  PodSpec read(std::int64_t gpus) const;

 private:
  const Csv& csv_;
  Csv::Column resources_, node_selector_, tolerations_, pod_keys_;
};

}  // namespace weft::sim
