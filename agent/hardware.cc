#include "agent/hardware.h"

#include <algorithm>
#include <fstream>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {
namespace {

// Lost GPUs and new MIG layouts give no event.
constexpr Duration kScanPeriod = 10s;

std::string read_boot_id() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

// `seen`, unless it lacks a GPU that is `known`. Then the known layout stands, with that one lost.
Topology keep_what_is_lost(const Topology& seen, const Topology& known) {
  Topology kept = known;
  bool lacks_one = false;
  for (Gpu& gpu : kept.gpus) {
    const auto now = std::ranges::find(seen.gpus, gpu.uuid, &Gpu::uuid);
    if (now != seen.gpus.end()) {
      gpu = *now;
    } else if (!gpu.uuid.empty()) {
      lacks_one = true;
      gpu.healthy = false;
      if (gpu.fault.empty()) gpu.fault = "the driver no longer finds it";
    }
  }
  return lacks_one ? kept : seen;
}

}  // namespace

Hardware::Hardware(HardwareOptions options)
    : options_(std::move(options)), boot_id_(read_boot_id()) {}

void Hardware::scan() {
  const Sysfs sysfs(options_.sysfs);
  Inventory seen;
  try {
    if (!nvml_) nvml_ = std::make_unique<Nvml>(options_.nvml_library);
    seen.topology = nvml_->discover(sysfs);
  } catch (const BadInput& error) {
    nvml_.reset();
    auto of_amd = sysfs.amd_gpus();
    if (!of_amd) {
      mark_all_failed();
      throw BadInput("{}; and {} shows no AMD GPU", error.what(), options_.sysfs);
    }
    seen = {std::move(of_amd->topology), GpuVendor::amd, std::move(of_amd->device_files)};
  }
  const std::scoped_lock lock(mutex_);
  seen_ = std::move(seen);
  update();
}

void Hardware::mark_all_failed() {
  const std::scoped_lock lock(mutex_);
  if (!seen_) return;
  for (Gpu& gpu : seen_->topology.gpus) {
    gpu.healthy = false;
    gpu.fault = "the driver does not answer";
  }
  update();
}

void Hardware::watch_health(Duration patience) {
  if (!nvml_) {
    sleep_for(patience);
  } else if (const auto fault = nvml_->await_fault(patience)) {
    log::error("a GPU has failed", {{"uuid", fault->uuid}, {"fault", fault->what}});
    const std::scoped_lock lock(mutex_);
    faults_.emplace(fault->uuid, fault->what);
    update();
  }
}

void Hardware::run(const std::stop_token& stop) {
  for (int failures = 0; !stop.stop_requested();) {
    Time next_scan = steady_now() + kScanPeriod;
    try {
      scan();
      failures = 0;
    } catch (const BadInput& error) {
      log::warn("cannot read the GPUs, and will try again", {{"error", error.what()}});
      next_scan = steady_now() + backoff(failures++, 1s, 30s);
    }
    while (!stop.stop_requested() && steady_now() < next_scan) watch_health(500ms);
  }
}

void Hardware::remember(const Topology& earlier) {
  if (boot_id_.empty() || earlier.boot_id != boot_id_) return;
  const std::scoped_lock lock(mutex_);
  known_ = earlier;
  for (const Gpu& gpu : earlier.gpus) {
    if (is_from_an_event(gpu.fault)) faults_.emplace(gpu.uuid, gpu.fault);
  }
  update();
}

void Hardware::update() {
  if (!seen_) return;
  Inventory next = *seen_;
  Topology& topology = next.topology = keep_what_is_lost(seen_->topology, known_);
  topology.boot_id = boot_id_;
  topology.mode.reset();
  topology.mps.reset();
  next.device_files.assign(seen_->device_files.empty() ? 0 : topology.gpus.size(), {});
  for (GpuIndex card = 0; card < topology.gpus.size(); ++card) {
    Gpu& gpu = topology.gpus[card];
    if (const auto fault = faults_.find(gpu.uuid); fault != faults_.end()) {
      gpu.healthy = false;
      gpu.fault = fault->second;
    }
    for (GpuIndex now = 0; now < seen_->device_files.size(); ++now) {
      if (seen_->topology.gpus[now].uuid == gpu.uuid) {
        next.device_files[card] = seen_->device_files[now];
      }
    }
  }
  known_ = topology;
  if (!inventory_ || *inventory_ != next) inventory_ = std::make_shared<Inventory>(std::move(next));
}

std::shared_ptr<const Inventory> Hardware::inventory() const {
  const std::scoped_lock lock(mutex_);
  return inventory_;
}

}  // namespace weft
