#include "agent/hardware.h"

#include <algorithm>

#include "agent/processes.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {
namespace {

// Lost GPUs and new MIG layouts give no event.
constexpr Duration kScanPeriod = 10s;
constexpr Duration kSamplePeriod = 1s;
constexpr Duration kStuckAfter = 3min;
// With the back-off, these take half a minute, in which the failure is published.
constexpr int kMostFailedScans = 6;

// `seen`, unless it lacks a GPU that is `known`. Then the known GPUs and links stand, with that one
// lost, and everything else is as it is seen.
Topology keep_what_is_lost(const Topology& seen, const Topology& known) {
  Topology kept = seen;
  kept.gpus = known.gpus;
  kept.links = known.links;
  kept.nic_links.assign(seen.nic_links.empty() ? 0 : known.gpus.size(),
                        std::vector<Link>(seen.nics.size()));
  bool lacks_one = false;
  for (GpuIndex card = 0; card < kept.gpus.size(); ++card) {
    Gpu& gpu = kept.gpus[card];
    const auto now = std::ranges::find(seen.gpus, gpu.uuid, &Gpu::uuid);
    if (now != seen.gpus.end()) {
      gpu = *now;
      if (seen.nic_links.empty()) continue;
      kept.nic_links[card] = seen.nic_links[static_cast<GpuIndex>(now - seen.gpus.begin())];
    } else if (!gpu.uuid.empty()) {
      lacks_one = true;
      gpu.healthy = false;
      if (gpu.fault.empty() || gpu.may_be_sound()) gpu.fault = "the driver no longer finds it";
      if (known.nics == seen.nics && !known.nic_links.empty()) {
        kept.nic_links[card] = known.nic_links[card];
      }
    }
  }
  return lacks_one ? kept : seen;
}

}  // namespace

Hardware::Hardware(HardwareOptions options)
    : options_(std::move(options)),
      boot_id_(first_line_of("/proc/sys/kernel/random/boot_id")),
      sysfs_(options_.sysfs, options_.excluded_nics),
      runtime_(options_.runtime, options_.sysfs),
      active_at_(steady_now()) {}

void Hardware::scan() {
  Inventory seen;
  try {
    seen = discover();
  } catch (const BadInput&) {
    ++failed_scans_;
    mark_all_failed();
    throw;
  }
  failed_scans_ = 0;
  if (options_.mode == AgentMode::allocate) {
    if (seen.vendor == GpuVendor::nvidia) runtime_.prepare(seen);
    seen.topology.mps = seen.runtime.has_mps;
    if (seen.vendor == GpuVendor::amd) seen.aliases.clear();  // A card's id is of the whole card.
  }
  const std::scoped_lock lock(mutex_);
  seen_ = std::move(seen);
  update();
}

Inventory Hardware::discover() {
  try {
    if (!nvml_) nvml_ = std::make_unique<Nvml>(options_.nvml, options_.mode, options_.procfs);
    Inventory seen = nvml_->discover(sysfs_);
    has_used_nvml_ = true;
    return seen;
  } catch (const BadInput& error) {
    nvml_.reset();
    has_stale_library_ = dynamic_cast<const StaleLibrary*>(&error) != nullptr;
    if (std::optional<Inventory> seen = has_used_nvml_ ? std::nullopt : amd_.discover()) {
      return *std::move(seen);
    }
    throw BadInput("{}; and {} shows no AMD GPU", error.what(), options_.sysfs);
  }
}

// A container keeps the library and the device files of the driver that it was started under.
bool Hardware::needs_a_restart() const {
  return failed_scans_ >= kMostFailedScans && (has_used_nvml_ || has_stale_library_);
}

void Hardware::mark_all_failed() {
  const std::scoped_lock lock(mutex_);
  if (!seen_) return;
  for (Gpu& gpu : seen_->topology.gpus) {
    gpu.healthy = false;
    gpu.fault = kDriverUnreachable;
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

std::vector<CardSample> Hardware::sample() {
  std::vector<CardSample> samples = nvml_ ? nvml_->sample() : amd_.sample();
  for (CardSample& sample : samples) {
    for (const auto& [pid, percent] : sample.percent_by_process) {
      sample.percent_by_pod[find_pod_of_process(options_.procfs, pid)] += percent;
    }
  }
  return samples;
}

void Hardware::run(const SampleSink& sink, const std::stop_token& stop) {
  for (Time next_scan; !stop.stop_requested();) {
    const Time now = active_at_ = steady_now();
    try {
      if (now >= next_scan) {
        next_scan = now + kScanPeriod;
        scan();
      }
    } catch (const BadInput& error) {
      if (needs_a_restart()) {
        throw BadInput("exiting, so that a new container gets the node's current driver: {}",
                       error.what());
      }
      log::warn("cannot read the GPUs, and will try again", {{"error", error.what()}});
      next_scan = steady_now() + backoff(failed_scans_ - 1, 1s, 30s);
    }
    const Time sampled_at = steady_now();
    sink(sample(), sampled_at);
    while (!stop.stop_requested() && steady_now() < sampled_at + kSamplePeriod) watch_health(250ms);
  }
}

bool Hardware::is_stuck() const { return steady_now() > active_at_.load() + kStuckAfter; }

void Hardware::remember(const Topology& earlier) {
  if (boot_id_.empty() || earlier.boot_id != boot_id_) return;
  const std::scoped_lock lock(mutex_);
  known_ = earlier;
  for (const Gpu& gpu : earlier.gpus) {
    if (is_from_an_event(gpu.fault)) faults_.emplace(gpu.uuid, gpu.fault);
  }
  update();
}

void Hardware::clear_faults() {
  const std::scoped_lock lock(mutex_);
  faults_.clear();
  update();
}

void Hardware::update() {
  if (!seen_) return;
  Inventory next = *seen_;
  Topology& topology = next.topology = keep_what_is_lost(seen_->topology, known_);
  topology.boot_id = boot_id_;
  topology.mode = options_.mode;
  for (Gpu& gpu : topology.gpus) {
    if (awaits_recovery(gpu.fault)) faults_.erase(gpu.uuid);
    if (const auto fault = faults_.find(gpu.uuid); fault != faults_.end()) {
      gpu.healthy = false;
      gpu.fault = fault->second;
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
