// One seeded history of a busy, untidy cluster: up to a minute of faults, a calm in which all that
// fits has to start, in some seeds a stream of small jobs, and then the end of every job, after
// which nothing may be left.
#pragma once

#include <array>
#include <bitset>

#include "tests/audit/claim_audit.h"
#include "tests/faults/agents.h"
#include "tests/faults/digest.h"
#include "tests/faults/fleet.h"
#include "tests/faults/gate_check.h"
#include "tests/faults/move_check.h"
#include "tests/faults/owners.h"
#include "tests/faults/release_check.h"
#include "tests/faults/reservation_check.h"
#include "tests/faults/restart_check.h"
#include "tests/faults/settled_check.h"
#include "tests/faults/victim_check.h"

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
    cordons,
    drained_members,
    failed_gpus,
    foreign_pods,
    lost_pods,
    stuck_pods,
    kube_scheduler_deaths,
    kFaults
  };

  struct Tally {
    audit::Auditor::Counts audited;
    std::array<int, kFaults> faults{};
    audit::ExcuseCounts excuses{};
    Examined examined;
  };

  Storm(unsigned seed, Tally& tally, bool has_idle_jobs = false);

  // The promises that were broken.
  std::vector<std::string> play();
  // Every change to a pod, and every fault.
  const std::string& log() const { return log_.text(); }
  void keep_log() { log_.keep(); }
  // Adds all that the scheduler does to `digest`, which must outlive the call to `play`.
  void keep_digest(Digest& digest) { digest_ = &digest; }

 private:
  void set_up_cluster();
  void connect_checks();
  Fate draw_fate();
  void plant_faults();
  bool strikes(Fault fault, int once_in);
  void rage();
  void upset_weft();
  void crash(Duration downtime);
  Time begin_outage();
  void upset_cluster();
  void upset_fleet();
  Duration draw_time_to_stop();
  void calm_down();
  void settle(Time backoffs_end_at);
  void submit_refused_pod();
  void run_stream();
  void drain();
  void end_hopeless_jobs();
  void live(Duration duration);

  void record(const std::string& uid, const PodSpec* pod);
  void record_claim(const std::string& name, const ResourceClaim* claim, bool is_wefts_write);
  void see_round();
  void see_effect(const Effect& effect);
  void see_write(const PodWrite& write);
  audit::Auditor& auditor();
  void find(const std::string& what);
  bool is_sound() const {
    return findings_.empty() && auditor_.findings().empty() && claim_audit_.findings().empty();
  }
  void add_to_tally();

  Random random_;
  Tally& tally_;
  std::bitset<kFaults> faults_;
  const Scenario scenario_;
  StormLog log_{*this};
  audit::Auditor auditor_{scenario_.queues};
  audit::ClaimAudit claim_audit_;
  Fleet fleet_{*this, random_, log_, [this]() -> audit::Auditor& { return auditor(); }};
  Workload workload_{*this, scenario_, random_};
  const Report report_ = [this](const std::string& what) { find(what); };
  GateCheck gate_check_{*this, report_};
  ReservationCheck reservation_check_{*this, scenario_.queues, report_};
  VictimCheck victim_check_{*this, scenario_, workload_, report_};
  RestartCheck restart_check_{*this, scenario_, workload_,
                              [this]() -> audit::Auditor& { return auditor(); }, report_};
  ReleaseCheck release_check_{*this, workload_, auditor_, report_};
  MoveCheck move_check_{*this, workload_, [this]() -> audit::Auditor& { return auditor(); },
                        report_};
  Owners owners_{*this, scenario_, workload_, random_, log_, release_check_};
  Agents agents_{
      *this, scenario_, random_, log_, [this]() -> audit::Auditor& { return auditor(); }, report_};
  Digest* digest_ = nullptr;

  int moves_ = 0;  // How often a pod was seen on a node, or was removed.
  int moves_seen_ = 0;
  Time last_round_at_;
  int rounds_at_once_ = 0;
  Time watch_stalls_until_;
  Time api_down_until_;
  Time kube_scheduler_down_until_;
  // For each pod whose last Event says that it preempts: `shown_until` when that was first said.
  std::map<std::string, Time> preempting_since_;

  std::vector<std::string> findings_;
};

}  // namespace weft
