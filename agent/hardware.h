// This machine's GPUs over time. What was once seen is never dropped, so indices stay put and a
// running pod keeps its devices: a GPU that is lost or has failed is only marked so.
#pragma once

#include <map>
#include <mutex>
#include <stop_token>

#include "agent/nvml.h"
#include "placement/model/resources.h"

namespace weft {

struct Inventory {
  Topology topology;
  GpuVendor vendor = GpuVendor::nvidia;
  std::vector<std::vector<std::string>> device_files;  // By card, for AMD.

  bool operator==(const Inventory&) const = default;
};

struct HardwareOptions {
  std::string nvml_library = "libnvidia-ml.so.1";
  std::string sysfs = "/sys";
};

class Hardware {
 public:
  explicit Hardware(HardwareOptions options);

  // These three are for one thread. The first throws BadInput if it finds no GPU.
  void scan();
  void watch_health(Duration patience);
  // Both of those, with retries, until `stop`.
  void run(const std::stop_token& stop);

  // These are safe from any thread.
  // What an earlier agent published. It counts if the machine has not been rebooted since.
  void remember(const Topology& earlier);
  // Null until a scan has succeeded. A new one is made at each change, and only then.
  std::shared_ptr<const Inventory> inventory() const;

 private:
  void update();
  void mark_all_failed();

  const HardwareOptions options_;
  const std::string boot_id_;
  std::unique_ptr<Nvml> nvml_;

  mutable std::mutex mutex_;  // Guards all below.
  std::optional<Inventory> seen_;
  Topology known_;
  std::map<std::string, std::string> faults_;  // By UUID.
  std::shared_ptr<const Inventory> inventory_;
};

}  // namespace weft
