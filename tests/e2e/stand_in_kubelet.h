// The kubelet's side of the device plugin and PodResources APIs, for tests that need a kubelet to
// say what no real one here would, such as another vendor's device ids.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace weft {

class StandInKubelet {
 public:
  StandInKubelet();
  ~StandInKubelet();
  StandInKubelet(const StandInKubelet&) = delete;
  StandInKubelet& operator=(const StandInKubelet&) = delete;

  std::string directory() const;
  // Lists a pod of the default namespace with those devices.
  void hold(const std::string& pod, const std::string& resource,
            const std::vector<std::string>& ids);
  // The resources whose plugins have registered, in order and joined by spaces.
  std::string resources() const;
  // "NAME=value", "mount IN<-HOST" and so on, a line for each. Or else the plugin's error.
  std::string allocate(const std::string& resource, const std::vector<std::string>& ids) const;

 private:
  class Services;
  std::unique_ptr<Services> services_;
};

}  // namespace weft
