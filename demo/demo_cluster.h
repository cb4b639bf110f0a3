// A cluster that runs a simulated workload: either a real control plane or the scheduler alone.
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
  std::string reason;  // The reason of weft's latest Event for the pod.
  std::string why;

  // Fills in every field except `reason` and `why`, which come from an Event.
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
  // resource.k8s.io/v1 came with Kubernetes 1.34.
  virtual bool serves_dra() = 0;

  // Waits until `done` returns true, and returns the statuses at that time. Throws on a timeout.
  virtual PodStatuses await(const std::function<bool(const PodStatuses&)>& done) = 0;
};

}  // namespace weft::sim
