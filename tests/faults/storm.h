// One seeded history of a busy, untidy cluster: up to a minute of faults, a calm in which all that
// fits has to start, in some seeds a stream of small jobs, and then the end of every job, after
// which nothing may be left.
#pragma once

#include "tests/faults/fault_injector.h"
#include "tests/faults/owners.h"
#include "tests/faults/storm_observer.h"

namespace weft {

class Storm {
 public:
  struct Tally {
    audit::Auditor::Counts audited;
    FaultInjector::Counts faults{};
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
  void keep_digest(Digest& digest) { observer_.keep_digest(digest); }

 private:
  // The phases, in their order.
  void set_up_cluster();
  void rage();
  void calm_down();
  void submit_refused_pod();
  void run_stream();
  void drain();

  void settle(Time backoffs_end_at);
  void end_hopeless_jobs();
  void live(Duration duration);
  void find(const std::string& what);
  bool is_sound() const { return findings_.empty() && audit_.list_findings().empty(); }
  void add_to_tally();

  World world_;
  Random random_;
  Tally& tally_;
  // A seed's history depends on the order in which these two are drawn.
  const FaultInjector::Mix fault_mix_;
  const Scenario scenario_;

  StormLog log_{world_};
  StormAudit audit_{world_, scenario_, log_};
  const Report report_ = [this](const std::string& what) { find(what); };
  Fleet fleet_{world_, random_, log_, audit_};
  Workload workload_{world_, scenario_, random_};
  Agents agents_{world_, scenario_, random_, log_, audit_, report_};
  StormObserver observer_{world_, scenario_, workload_, log_, audit_, report_};
  Owners owners_{world_, scenario_, workload_, random_, log_, observer_.release_check()};
  FaultInjector faults_{fault_mix_, world_, scenario_, random_, log_, fleet_, observer_};

  int changes_seen_ = 0;
  std::vector<std::string> findings_;
};

}  // namespace weft
