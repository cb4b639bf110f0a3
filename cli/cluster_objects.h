// The objects of a cluster, as a command reads them itself: from a snapshot, or with --direct.
#pragma once

#include "cli/asking.h"
#include "codec/offline/objects.h"

namespace weft::cli {

struct ClusterObjects {
  Installation weft;
  ListObjects list;
  Time now;
  Memory memory;
};

// One of `flags.snapshot` and `flags.direct` must be set.
ClusterObjects open_cluster_objects(const AskingFlags& flags);

}  // namespace weft::cli
