#include "agent/report_schedule.h"

#include <algorithm>

namespace weft {
namespace {

constexpr int kBurst = 3;
// For so long after an answer weft may be acting on it, so a pod that turns busy is reported at
// once.
constexpr Duration kAnswerMatters = 1min;

// Whether `one` shows a pod as idle, and `other` does not show it as idle since the same time.
bool has_other_idle_pods(const UtilizationReport& one, const UtilizationReport& other) {
  return std::ranges::any_of(one.pods, [&](const auto& each) {
    const auto there = other.pods.find(each.first);
    return each.second.is_idle() &&
           (there == other.pods.end() || there->second.idle_since != each.second.idle_since);
  });
}

}  // namespace

ReportSchedule::ReportSchedule(Duration idle_after, double jitter, Time now)
    : time_per_write_(std::min(3 * idle_after, UtilizationReport::kLongestGap)),
      totals_period_(floor<Duration>(std::min(12 * idle_after, UtilizationReport::kLongestGap) *
                                     (1 - jitter / 5))),
      published_at_(now) {}

bool ReportSchedule::is_due(const UtilizationReport& report, Time now) const {
  if (report.answers != published_.answers) return true;
  const bool has_turned_busy = has_other_idle_pods(published_, report);
  if (has_turned_busy && now < answered_at_ + kAnswerMatters) return true;
  if (now >= published_at_ + totals_period_ && report.pods != published_.pods) return true;
  return (has_turned_busy || has_other_idle_pods(report, published_)) &&
         paid_until_ <= now + (kBurst - 1) * time_per_write_;
}

void ReportSchedule::note_published(UtilizationReport report, Time now) {
  if (report.answers != published_.answers) {
    answered_at_ = now;
  } else {
    paid_until_ =
        std::min(std::max(paid_until_, now) + time_per_write_, now + kBurst * time_per_write_);
  }
  published_ = std::move(report);
  published_at_ = now;
}

}  // namespace weft
