// Somewhere to run a simulated workload: a real control plane, or the planner alone.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/json.h"
#include "demo/manifest.h"

namespace weft::sim {

// What a user would see of one pod.
struct PodStatus {
  std::string phase;
  std::string node;
  std::string gpus;
  std::string numa;
  std::string nics;
  std::string reason;  // Of weft's latest Event.
  std::string why;

  // All but the Event.
  static PodStatus of(Json pod);
};

// By name.
using PodStatuses = std::map<std::string, PodStatus>;

class DemoCluster {
 public:
  DemoCluster() = default;
  virtual ~DemoCluster() = default;
  DemoCluster(const DemoCluster&) = delete;
  DemoCluster& operator=(const DemoCluster&) = delete;

  virtual void create(const Manifest& object) = 0;

  // Lets time pass until `done`, and returns what it saw then. Throws if that does not come.
  virtual PodStatuses await(const std::function<bool(const PodStatuses&)>& done) = 0;
};

}  // namespace weft::sim
