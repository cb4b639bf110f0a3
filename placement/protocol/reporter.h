// Decides when one waiting pod's reason is worth an Event. A new reason is told at once. New
// numbers under the same reason are told ever more seldom, and old news again before its Event
// expires.
#pragma once

#include <algorithm>
#include <optional>

#include "base/time.h"
#include "placement/model/reason.h"

namespace weft {

class Reporter {
 public:
  // Whether to publish `refusal`, which is the pod's reason from now on.
  [[nodiscard]] bool update(const Refusal& refusal, Time now) {
    if (!told_) since_ = now;
    const Duration waited = now - since_;
    review_at_ = now + std::clamp<Duration>(waited / 4, 1s, 30s);

    const Duration quiet = told_ == refusal ? kExpiry : std::clamp<Duration>(waited / 2, 2s, 5min);
    due_at_ = told_at_ + quiet;
    if (told_ && told_->reason == refusal.reason && now < due_at_) return false;
    told_ = refusal;
    told_at_ = now;
    due_at_ = now + kExpiry;
    return true;
  }

  // The pod was edited, so whatever is said next is news.
  void forget_numbers() { told_at_ = {}; }

  std::optional<Reason> reason() const {
    return told_ ? std::optional(told_->reason) : std::nullopt;
  }

  // When to work the reason out again.
  Time review_at() const { return review_at_; }
  // When there is something to tell, even if nothing changes.
  Time due_at() const { return due_at_; }

 private:
  static constexpr Duration kExpiry = 30min;

  std::optional<Refusal> told_;
  Time since_;
  Time told_at_;
  Time review_at_;
  Time due_at_;
};

}  // namespace weft
