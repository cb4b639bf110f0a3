// NVIDIA's GPUs, through NVML. The library is loaded when asked for, so one program runs with and
// without a driver. A call that the driver lacks or refuses leaves that one fact unknown.
#pragma once

#include <memory>

#include "agent/sysfs.h"
#include "base/time.h"

namespace weft {

struct GpuFault {
  std::string uuid;
  std::string what;
};

// Whether a Gpu's fault came as an event, which no later look at the GPU would show again.
bool is_from_an_event(std::string_view fault);

class Nvml {
 public:
  // Throws BadInput if there is no library, or no driver.
  explicit Nvml(const std::string& library);
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  // Throws BadInput. A GPU that is lost keeps its index, and is unhealthy.
  Topology discover(const Sysfs& sysfs);

  // Of the GPUs discovered so far. It waits about that long at most.
  std::optional<GpuFault> await_fault(Duration patience);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

}  // namespace weft
