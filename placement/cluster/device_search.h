// Finds devices for a pod's claims on one node.
//
// Whether the claims fit is decided as kube-scheduler decides it: each request takes its first
// alternative for which all the requests can be met. Among the devices that would do, GPUs are
// chosen as DeviceChooser ranks them, parts of GPUs go to the fullest card, and any other device is
// the nearest to the chosen GPUs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/cluster/device_layout.h"
#include "placement/cluster/device_problem.h"
#include "placement/cluster/devices.h"

namespace weft {

struct DeviceSelection {
  struct Pick : dra::Take {
    std::size_t claim = 0;
    std::string request;
    bool is_forecast = false;
  };

  std::vector<Pick> picks;
  GpuSet cards;                 // Those of which it takes anything.
  GpuSet whole_cards;           // Those that it takes whole.
  std::int64_t gpus = 0;        // The whole GPUs, with any whose card is not known.
  std::int64_t parts = 0;       // Of all its GPU devices.
  std::int64_t parts_left = 0;  // What stays free on the cards that it takes in part.
  int fallbacks = 0;            // The alternatives that were passed over, in all requests.
  Wiring wiring;
};

struct DeviceQuery {
  const dra::Inventory& inventory;
  const DeviceLayout& layout;
  const DeviceChooser& chooser;
  std::span<const dra::Take> taken;
  GpuSet closed_cards;
  Locality locality;
  // If this is set, each request may have only the devices that are listed for it, and forecasts
  // are left out.
  std::optional<std::span<const DeviceSelection::Pick>> only;
};

// The work is bounded, and claims that are too intricate for that bound count as not fitting.
std::optional<DeviceSelection> search_devices(const DeviceProblem& problem,
                                              const DeviceQuery& query);

}  // namespace weft
