// Prints the demo as numbered scenes, within 100 columns. Every placement and Event that it prints
// comes from the statuses that it is given.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/table.h"
#include "demo/demo_cluster.h"
#include "demo/demo_pod.h"

namespace weft::sim {

class Narrator {
 public:
  // The statuses at one moment, and the heading of their column.
  struct Moment {
    std::string heading;
    PodStatuses statuses;
  };

  explicit Narrator(std::function<void(std::string_view)> print) : print_(std::move(print)) {}

  void begin_scene(std::string_view title, std::string_view introduction);
  void show_table(const std::vector<TableRow>& rows) const;
  // These two show the pods that are bound. The second adds their NUMA nodes and NICs.
  void show_placements(const std::vector<DemoPod>& pods, const PodStatuses& statuses) const;
  void show_devices(const std::vector<DemoPod>& pods, const PodStatuses& statuses) const;
  // Shows weft's latest Event for each pod that is not bound.
  void show_events(const std::vector<DemoPod>& pods, const PodStatuses& statuses) const;
  // A pod that exists before and not after is shown as evicted, since only weft removes pods.
  void show_change(const std::vector<DemoPod>& pods, const Moment& before,
                   const Moment& after) const;

 private:
  std::function<void(std::string_view)> print_;
  int scenes_ = 0;
};

}  // namespace weft::sim
