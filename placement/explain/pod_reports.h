// Collects the reports from which the history is built. It does nothing unless `track` was called,
// and it changes no decision.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "placement/model/pod_report.h"
#include "placement/search/planner.h"
#include "placement/state/state.h"

namespace weft {

class PodReports {
 public:
  PodReports(State& state, Planner& planner) : state_(state), planner_(planner) {}

  // `recorded` has the UIDs of the pods that the saved history shows as waiting or running.
  void track(std::vector<std::string> recorded);
  // From now on each change is reported. So is the state of each pod that is recorded or exists.
  void start();

  // Call these outside the rounds.
  void note_binding(const Pod& pod, bool is_new);
  void note_eviction(const Pod& victim, Time now);
  // `last` is the newest spec that the watch has shown.
  void note_deletion(const Pod& pod, const PodSpec& last, Time now);
  void note_end(const Pod& pod, const PodSpec& last, Time now);
  // Reports the members that have just been told why they wait.
  void note_reasons(const Gang& gang, Time now);

  bool has_more() const { return is_started_ && (!reports_.empty() || !unreported_.empty()); }
  // The states from the start come in batches of this size, so that they take little memory.
  static constexpr int kBatch = 500;
  std::vector<PodReport> take(Time now);

 private:
  void report_state(const std::string& uid, Time now);
  void add_disruption(const Pod& pod, Disruption disruption, Time now);
  void add(const Pod& pod, Time at, PodReport::News news);
  void add_end(const std::string& uid, PodReport::Ended how, Time now);

  State& state_;
  Planner& planner_;
  bool is_tracking_ = false;
  bool is_started_ = false;
  std::vector<std::string> unreported_;  // The UIDs of the pods whose state is yet to be reported.
  std::set<std::string> disrupted_at_start_;  // UIDs.
  std::vector<PodReport> reports_;
};

}  // namespace weft
