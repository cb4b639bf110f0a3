// This machine's GPUs over time. What was once seen is never dropped, so indices stay put and a
// running pod keeps its devices: a GPU that is lost or has failed is only marked so.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>

#include "agent/amd.h"
#include "agent/nvml.h"
#include "agent/runtime.h"

namespace weft {

struct HardwareOptions {
  NvmlOptions nvml;
  std::string sysfs = "/sys";
  std::string procfs = "/proc";
  AgentMode mode = AgentMode::discover;
  std::vector<std::string> excluded_nics;
  RuntimeOptions runtime;
};

class Hardware {
 public:
  using SampleSink = std::function<void(const std::vector<CardSample>& samples, Time now)>;

  explicit Hardware(HardwareOptions options);

  // These five are for one thread. The first throws BadInput if it finds no GPU.
  void scan();
  // Whether only a new container could reach the driver, after the scans so far.
  bool needs_a_restart() const;
  void watch_health(Duration patience);
  std::vector<CardSample> sample();
  // All of those, with retries, until `stop`. Throws if the agent needs a restart.
  void run(const SampleSink& sink, const std::stop_token& stop);

  // These are safe from any thread.
  // What an earlier agent published. It counts if the machine has not been rebooted since.
  void remember(const Topology& earlier);
  // Forgets the XID and ECC errors.
  void clear_faults();
  // Null until a scan has succeeded. A new one is made at each change, and only then.
  std::shared_ptr<const Inventory> inventory() const;
  // Whether `run` has been waiting for the driver for minutes.
  bool is_stuck() const;

 private:
  Inventory discover();
  void update();
  void mark_all_failed();

  const HardwareOptions options_;
  const std::string boot_id_;
  const Sysfs sysfs_;
  std::unique_ptr<Nvml> nvml_;
  AmdGpus amd_{sysfs_};
  RuntimeProbe runtime_;
  bool has_used_nvml_ = false;
  bool has_stale_library_ = false;
  int failed_scans_ = 0;  // In a row.
  std::atomic<Time> active_at_;

  mutable std::mutex mutex_;  // Guards all below.
  std::optional<Inventory> seen_;
  Topology known_;
  std::map<std::string, std::string> faults_;  // By UUID.
  std::shared_ptr<const Inventory> inventory_;
};

}  // namespace weft
