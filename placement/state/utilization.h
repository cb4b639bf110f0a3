// Holds the agents' reports of measured use, marks the pods that they show as idle, and enters idle
// hours and energy in the ledger.
//
// An agent reports seldom, and may have died since. So a report is enough to show a pod as idle,
// but weft acts on it only after it has asked that agent for a fresh one, which confirms it.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "placement/state/outbox.h"
#include "placement/state/state.h"

namespace weft {

class Utilization {
 public:
  // weft acts within this time of asking.
  static constexpr Duration kConfirmationLasts = 30s;

  Utilization(State& state, Outbox& outbox) : state_(state), outbox_(outbox) {}

  // The report takes effect at the next `apply`. Those that precede `start` only set the totals
  // from which the ledger goes on.
  void observe(const std::string& node, Boxed<UtilizationReport> report);
  void start(Time now);
  // Returns whether there were new reports.
  bool apply(Time now);
  // The report on a pod's last minutes comes after the pod has gone.
  void note_end(const Pod& pod, Time now);
  Boxed<UtilizationReport> report_of(const std::string& node) const;
  // Whether the node's agent has reported recently enough to be believed.
  bool is_measured(const std::string& node, Time now) const;
  // For a scheduler that only answers questions, and so can ask no agent.
  void skip_confirmations() { skips_confirmations_ = true; }
  bool skips_confirmations() const { return skips_confirmations_; }

  // Brings `Pod::idle.since` up to date, and returns the pods that are idle.
  std::vector<Pod*> mark_idle_pods(Time now);
  bool has_idle_reports() const { return !with_idle_pods_.empty(); }
  // Whether the agents of all these pods have answered requests that are recent, and that were made
  // at `not_before` or later.
  bool is_confirmed(std::span<Pod* const> pods, Time not_before, Time now) const;
  // Asks those that have not, unless a request is under way. Returns how many were asked.
  int request_confirmation(std::span<Pod* const> pods, Time not_before, Time now);
  // For the victims of a preemption. Returns whether all that were chosen as idle are confirmed to
  // be, and otherwise asks.
  bool confirm_victims(std::span<Pod* const> victims, Time now);
  // Whether the pod is about to be evicted as idle, and that is no longer certain.
  bool must_be_spared(Pod& victim, Time now) const;

 private:
  struct Source {
    Boxed<UtilizationReport> report;
    Duration skew{};  // What to add to the agent's clock to get weft's.
    Time requested_at;
    Time confirmed_at;       // The time of the last request that it has answered.
    bool is_silent = false;  // It has left a request unanswered, and has not reported since.

    bool is_awaited() const { return requested_at > confirmed_at; }
    bool is_believed(Time now) const;
  };
  struct EndedMeter {
    Meter meter;
    MeasuredTotals in_ledger;
    Time at;
  };

  void take(const std::string& node, Boxed<UtilizationReport> report, Time now);
  void record_in_ledger(const UtilizationReport& report);
  void record_rise(const Meter& meter, const MeasuredTotals& totals, MeasuredTotals& in_ledger);
  void mark_pods_on(const std::string& node, std::vector<Pod*>& idle, Time now);
  bool is_confirmed_idle(Pod& first_victim, Time now) const;
  void note_silence(const Node& node, Source& source, Time now);
  const std::string& node_of(const Pod& pod) const;

  State& state_;
  Outbox& outbox_;
  bool is_started_ = false;
  bool skips_confirmations_ = false;

  // These are by the node's name.
  std::map<std::string, Boxed<UtilizationReport>> pending_;
  std::unordered_map<std::string, Source> sources_;
  std::set<std::string> with_idle_pods_;

  std::unordered_map<std::string, EndedMeter> ended_;  // By UID.
  Time sweeps_ended_at_;
};

// The placed pods of the pod's gang, or else the pod alone.
std::vector<Pod*> list_job_of(Pod& pod);

// Since when all the GPUs of those pods have been idle, or kNever.
Time find_idle_since(std::span<const Pod* const> job);

}  // namespace weft
