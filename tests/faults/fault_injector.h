// Injects a storm's faults into weft, the API server, kube-scheduler, the pods and the nodes.
#pragma once

#include <array>
#include <bitset>

#include "tests/faults/storm_observer.h"

namespace weft {

class FaultInjector {
 public:
  // Each seed draws its own subset, since faults that always come together hide each other's bugs.
  enum Fault : std::uint8_t {
    late_events,
    repeated_events,
    lost_events,     // A 410, and a fresh list.
    slow_writes,     // 429s that the client waits out, too.
    failed_writes,   // A 500 or a time-out, before or after the write took effect.
    late_writes,     // They time out, and land up to a minute later.
    refused_writes,  // A 403, or a disruption budget's 429.
    rival_writes,    // Others change a pod, which gives a Binding its 409.
    crashes,         // With any of the writes on their way landing later, or never.
    leader_changes,  // To a replica whose clock is up to ten minutes off.
    clock_jumps,     // The process is frozen.
    lost_nodes,
    cordons,
    drained_members,
    failed_gpus,
    foreign_pods,
    lost_pods,
    stuck_pods,
    kube_scheduler_deaths,
    kFaults
  };
  using Mix = std::bitset<kFaults>;
  using Counts = std::array<int, kFaults>;

  FaultInjector(Mix mix, World& world, const Scenario& scenario, Random& random, StormLog& log,
                Fleet& fleet, StormObserver& observer)
      : mix_(mix),
        world_(world),
        scenario_(scenario),
        random_(random),
        log_(log),
        fleet_(fleet),
        observer_(observer) {}

  // Sets the world's callbacks that delay or fail watches, writes and the stopping of pods.
  void connect();
  // Call this in each step of the world.
  void upset_weft();
  // Call these two several times a second.
  void upset_cluster();
  void upset_fleet();
  // Lets the outages end and the late writes land. No fault is injected afterwards.
  void stop();

  const Counts& counts() const { return counts_; }

 private:
  using Fate = World::Fate;

  bool strikes(Fault fault, int once_in);
  Fate draw_fate();
  Fate draw_fate(const PodWrite& write);
  Fate draw_fate(const ClaimWrite& write);
  Duration draw_time_to_stop();
  void crash(Duration downtime);
  Time begin_outage();

  Mix mix_;
  World& world_;
  const Scenario& scenario_;
  Random& random_;
  StormLog& log_;
  Fleet& fleet_;
  StormObserver& observer_;

  Counts counts_{};
  Time watch_stalls_until_;
  Time api_down_until_;
  Time kube_scheduler_down_until_;
};

}  // namespace weft
