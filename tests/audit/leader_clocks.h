// How far the clocks of weft's present and earlier leaders are from the true time.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "tests/audit/excuses.h"
#include "tests/audit/objects.h"

namespace audit {

class LeaderClocks {
 public:
  // `skew` is how far the successor's clock is ahead.
  void see_restart(Seconds now, Seconds skew) {
    earlier_.push_back({std::exchange(skew_, skew), now + Excuses::kLifetime});
    if (skew < Seconds()) restarts_behind_.push_back(now);
  }

  Seconds skew() const { return skew_; }
  std::size_t count_restarts() const { return earlier_.size(); }
  // The times at which a leader started whose clock is behind.
  const std::vector<Seconds>& restarts_behind() const { return restarts_behind_; }

  // A pod may be stuck by the true time, or by the clock of any leader whose writes can still land.
  bool may_be_stuck(const Pod& pod, Seconds now) const {
    const auto was_stuck = [&](const EarlierLeader& leader) {
      return now <= leader.writes_land_until && pod.is_stuck(now + leader.skew);
    };
    return pod.is_stuck(now) || pod.is_stuck(now + skew_) ||
           std::ranges::any_of(earlier_, was_stuck);
  }

 private:
  struct EarlierLeader {
    Seconds skew;
    Seconds writes_land_until;
  };

  Seconds skew_{};
  std::vector<EarlierLeader> earlier_;
  std::vector<Seconds> restarts_behind_;
};

}  // namespace audit
