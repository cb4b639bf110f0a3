// Decides when the agent writes its UtilizationReport, so that thousands of agents together write
// little, whatever their GPUs do. It reads no clock.
//
// A report is due when a pod has turned idle or busy. Those writes are limited to one in three
// times `idle_after`, with bursts of three. A late one harms no pod, because weft asks before it
// acts, and an answer is never held back. Otherwise the totals go out once in twelve times
// `idle_after`.
#pragma once

#include "placement/model/utilization.h"

namespace weft {

class ReportSchedule {
 public:
  // `jitter`, from 0 to 1, keeps agents that started together from writing together.
  ReportSchedule(Duration idle_after, double jitter, Time now);

  // What the node shows, from an earlier agent.
  void restore(UtilizationReport report) { published_ = std::move(report); }
  bool is_due(const UtilizationReport& report, Time now) const;
  void note_published(UtilizationReport report, Time now);
  const UtilizationReport& published() const { return published_; }

 private:
  const Duration time_per_write_;
  const Duration totals_period_;
  UtilizationReport published_;
  Time published_at_;
  Time answered_at_;
  Time paid_until_;  // The limited writes so far would have taken until then at the steady rate.
};

}  // namespace weft
