// The replicas that have an allocation, by service and by version.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "placement/state/pod.h"

namespace weft {

class RevisionIndex {
 public:
  // A pod must be removed under the revision with which it was added.
  void add(Pod& pod);
  void remove(const Pod& pod);

  // Whether the service has replicas of another version.
  bool has_others(const Revision& revision) const;
  std::vector<Pod*> list_others(const Revision& revision) const;
  std::vector<Pod*> list_all(const std::string& service) const { return list_others({service}); }

 private:
  using ByArrival = std::map<std::uint64_t, Pod*>;

  std::map<std::string, std::map<std::string, ByArrival>> services_;
};

}  // namespace weft
