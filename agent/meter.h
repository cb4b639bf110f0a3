// Turns samples of the cards into each pod's utilization, energy and idle time.
//
// A pod is idle only while sample after sample shows all its GPUs at zero. A sample that is missing
// or late, or a counter that falls, ends that as work would. It is safe from any thread.
#pragma once

#include <mutex>

#include "agent/holders.h"
#include "agent/sample.h"
#include "placement/model/utilization.h"

namespace weft {

class UtilizationMeter {
 public:
  struct CardReading {
    std::optional<unsigned> percent;
    std::optional<double> joules;  // Since the agent started.
  };
  struct PodReading {
    Holder holder;
    std::optional<double> percent;  // The mean of its devices'.
    std::optional<double> joules;
    Time zero_since = kNever;
    Duration idle_time{};
    Time idle_time_until;  // The time up to which `idle_time` has been counted.
    bool has_ended = false;
  };
  struct Readings {
    Time as_of;
    std::map<std::string, CardReading> cards;  // By UUID.
    std::map<std::string, PodReading> pods;    // By UID.
  };

  // A pod counts as idle once it has been at zero for `idle_after`.
  explicit UtilizationMeter(Duration idle_after) : idle_after_(idle_after) {}

  // Goes on from the totals of an earlier agent.
  void restore(const UtilizationReport& earlier);
  void set_holders(const Holders& holders);
  void add(std::span<const CardSample> samples, Time now);

  Readings read() const;
  // As of the last samples. It has the pods that have ended, until `forget_ended`.
  UtilizationReport report() const;
  void forget_ended(const UtilizationReport& published);

 private:
  // The pods on one card, and what each does there.
  using Activity = std::map<std::string, std::optional<unsigned>>;

  Activity divide_card(const CardSample& sample) const;
  std::optional<double> take_energy(const CardSample& sample, Duration elapsed, bool& is_reset);
  void divide_energy(double joules, const Activity& activity);
  void update_pod(PodReading& pod, std::span<const unsigned> percents, Time now) const;
  bool is_idle(const PodReading& pod, Time now) const;

  const Duration idle_after_;
  mutable std::mutex mutex_;  // Guards all below.
  Readings readings_;
  std::map<std::string, std::uint64_t> counters_;  // The last of each card, in millijoules.
};

}  // namespace weft
