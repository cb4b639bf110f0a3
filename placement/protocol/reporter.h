// Rate-limits the Events that say why one pod is waiting. A new reason is published immediately.
// Changed details under the same reason are published at growing intervals, and an unchanged
// message is repeated before its Event expires.
#pragma once

#include <algorithm>
#include <optional>

#include "base/boxed.h"
#include "base/time.h"
#include "placement/model/reason.h"

namespace weft {

class Reporter {
 public:
  // Records `refusal` as the pod's current reason, and returns whether to publish it.
  [[nodiscard]] bool update(const Refusal& refusal, Time now) {
    if (!published_) since_ = now;
    const Duration waited = now - since_;
    review_at_ = now + std::clamp<Duration>(waited / 4, 1s, 30s);

    const Duration quiet =
        published_ && *published_ == refusal ? kExpiry : std::clamp<Duration>(waited / 2, 2s, 5min);
    due_at_ = published_at_ + quiet;
    if (published_ && published_->reason == refusal.reason && now < due_at_) return false;
    published_ = refusal;
    published_at_ = now;
    due_at_ = now + kExpiry;
    return true;
  }

  // Call this when the pod is edited, so that the next update is published immediately.
  void forget_numbers() { published_at_ = {}; }

  std::optional<Reason> reason() const {
    return published_ ? std::optional(published_->reason) : std::nullopt;
  }

  const Boxed<Refusal>& published() const { return published_; }
  Time published_at() const { return published_at_; }

  // When to recompute the reason.
  Time review_at() const { return review_at_; }
  // When the next Event is due, even if nothing changes.
  Time due_at() const { return due_at_; }

 private:
  static constexpr Duration kExpiry = 30min;

  Boxed<Refusal> published_;
  Time since_;
  Time published_at_;
  Time review_at_;
  Time due_at_;
};

}  // namespace weft
