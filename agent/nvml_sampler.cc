#include "agent/nvml_sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace weft::nvml {
namespace {

constexpr unsigned kMostProcessSamples = 4096;
constexpr std::string_view kUtilization = "utilization, so its pods never count as idle";

}  // namespace

CardSample Sampler::sample(Device card, const std::string& uuid, const MigState& mig) {
  CardSample sample{uuid};
  read_energy(card, sample);
  for (const MigDevice& device : mig.devices) read_instance(card, device, sample);
  if (!mig.is_on) read_rates(card, sample);
  if (sample.percent) read_processes(card, sample);
  return sample;
}

void Sampler::forget_old_instances() {
  std::erase_if(instances_, [](const auto& each) { return !each.second.is_current; });
  for (auto& [uuid, history] : instances_) history.is_current = false;
}

bool Sampler::check(Status status, const std::string& uuid, std::string_view what) {
  problems_.note(fmt::format("cannot measure a GPU's {}", what), uuid,
                 status == kSuccess ? "" : describe(status));
  return status == kSuccess;
}

// A pod that only encodes or decodes video or images runs no kernel.
void Sampler::read_rates(Device card, CardSample& sample) {
  Rates rates{};
  if (!check(nvml_.rates(card, &rates), sample.uuid, kUtilization)) return;
  sample.percent = std::max(rates.kernels, rates.memory);
  for (const auto& engine :
       {nvml_.encoder_rate, nvml_.decoder_rate, nvml_.jpeg_rate, nvml_.optical_flow_rate}) {
    unsigned percent = 0;
    unsigned period = 0;
    if (engine(card, &percent, &period) == kSuccess) {
      sample.percent = std::max(*sample.percent, percent);
    }
  }
}

// The card's own rate covers as little as a sixth of a second, and these all the time in between.
void Sampler::read_processes(Device card, CardSample& sample) {
  std::uint64_t& last = last_process_sample_[sample.uuid];
  const std::uint64_t since = last;
  processes_.resize(kMostProcessSamples);
  unsigned count = kMostProcessSamples;
  const Status status = nvml_.process_rates(card, processes_.data(), &count, since);
  const Status outcome = status == kNotFound ? kSuccess : status;
  check(outcome, sample.uuid, "processes, so the pods that share it count as idle only together");
  if (status != kSuccess) return;
  for (const ProcessRates& each :
       std::span(processes_).first(std::min(count, kMostProcessSamples))) {
    last = std::max(last, each.timestamp);
    const unsigned percent = std::max({each.kernels, each.memory, each.encoder, each.decoder});
    if (percent == 0) continue;
    sample.percent_by_process[each.pid] = std::max(sample.percent_by_process[each.pid], percent);
    sample.percent = std::max(*sample.percent, percent);
  }
}

void Sampler::read_energy(Device card, CardSample& sample) {
  if (std::uint64_t total = 0; nvml_.energy(card, &total) == kSuccess) {
    sample.millijoules = total;
  } else if (unsigned milliwatts = 0;
             check(nvml_.power(card, &milliwatts), sample.uuid, "energy")) {
    sample.watts = milliwatts / 1000.0;
  }
}

// GPM gives the activity between two samples, from Hopper on. Older cards have no such call.
void Sampler::read_instance(Device card, const MigDevice& device, CardSample& sample) {
  const std::string& uuid = device.instance.uuid;
  GpmSample raw = nullptr;
  Status status = device.gpu_instance_id ? nvml_.create_gpm_sample(&raw) : kNotSupported;
  GpmHandle later;
  if (status == kSuccess) {
    later = {raw, nvml_.free_gpm_sample};
    status = nvml_.take_gpm_sample(card, *device.gpu_instance_id, raw);
  }
  const GpmHandle earlier =
      std::exchange(instances_[uuid], {status == kSuccess ? later : nullptr}).last;
  if (status == kSuccess && !earlier) return;
  const auto query = std::make_unique<GpmQuery>(GpmQuery{kGpmQueryVersion, 1, earlier.get(), raw});
  GpmMetric& activity = query->metrics.front();
  activity.id = kGraphicsActivityMetric;
  if (status == kSuccess) status = nvml_.gpm_metrics(query.get());
  if (!check(status == kSuccess ? activity.status : status, uuid, kUtilization)) return;
  if (activity.value >= 0) {
    sample.percent_by_instance[uuid] =
        static_cast<unsigned>(std::ceil(std::min(activity.value, 100.0)));
  }
}

}  // namespace weft::nvml
