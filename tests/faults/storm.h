// One seeded history of a busy cluster: a minute or so of faults, a calm in which all that fits has
// to start, and then the end of every job, after which nothing may be left.
#pragma once

#include <array>
#include <bitset>

#include "tests/faults/digest.h"
#include "tests/faults/gate_check.h"
#include "tests/faults/reservation_check.h"
#include "tests/faults/storm_checks.h"
#include "tests/faults/workload.h"

namespace weft {

class Storm : World {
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
    lost_pods,
    kube_scheduler_deaths,
    kFaults
  };

  struct Tally {
    audit::Auditor::Counts audited;
    std::array<int, kFaults> faults{};
    audit::ExcuseCounts excuses{};
    int reservations_examined = 0;
    int reservations_examined_across_queues = 0;
    int waits_examined = 0;
    int waits_examined_behind_reservation = 0;
  };

  Storm(unsigned seed, Tally& tally);

  // The promises that were broken.
  std::vector<std::string> play();
  // Every change to a pod, and every fault.
  const std::string& log() const { return log_; }
  void keep_log() { keeps_log_ = true; }
  // Adds all that the scheduler does to `digest`, which must outlive the call to `play`.
  void keep_digest(Digest& digest) { digest_ = &digest; }

 private:
  void set_up_cluster();
  void connect_checks();
  void plant_faults();
  bool strikes(Fault fault, int once_in);
  void rage();
  void upset_weft();
  void crash(Duration downtime);
  Time begin_outage();
  void upset_cluster();
  void replace_lost_nodes();
  void calm_down();
  void drain();
  void live(Duration duration);

  void add_node(int rack);
  bool passes_own_filters(const PodSpec& pod, const std::string& node);
  void record(const std::string& uid, const PodSpec* pod);
  void note(const std::string& line);

  void see_effect(const Effect& effect);
  void see_write(const PodWrite& write);
  audit::Auditor& auditor();
  void find(const std::string& what);

  template <typename Map>
  std::string any_of(const Map& map) {
    return std::next(map.begin(), pick(random_, 0, static_cast<int>(map.size()) - 1))->first;
  }

  Random random_;
  Tally& tally_;
  std::bitset<kFaults> faults_;
  const bool has_one_queue_;  // And one priority, so that nothing is preempted.
  const std::map<std::string, audit::Quota> quotas_;
  audit::Auditor auditor_{quotas_};
  Workload workload_{*this, random_};
  const Report report_ = [this](const std::string& what) { find(what); };
  GateCheck gate_check_{*this, report_};
  ReservationCheck reservation_check_{*this, report_};
  StormChecks checks_{*this, workload_, quotas_, report_};
  Digest* digest_ = nullptr;

  int nodes_made_ = 0;
  std::vector<int> racks_short_of_a_node_;
  int events_seen_ = 0;
  Time watch_stalls_until_;
  Time api_down_until_;
  Time kube_scheduler_down_until_;
  // For each pod whose last Event says that it preempts: `shown_until` when that was first said.
  std::map<std::string, Time> preempting_since_;

  std::vector<std::string> findings_;
  std::string log_;
  std::map<std::string, std::string> last_lines_;  // So that the log has only changes.
  bool keeps_log_ = false;
  std::size_t notices_logged_ = 0;
};

}  // namespace weft
