// One collection's watch, as kube::Watcher presents it: events in order and possibly late, and
// after a break a fresh list, which skips versions and brings the removals last.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "placement/scheduler.h"

namespace weft {

class ModelWatch {
 public:
  using Event = std::function<void(Scheduler&, Time now)>;

  void upsert(const std::string& uid, const Event& event, Time now) {
    latest_[uid] = event;
    pending_.push_back({event, now, /*is_removal=*/false});
  }

  void remove(const std::string& uid, Event event, Time now) {
    latest_.erase(uid);
    pending_.push_back({std::move(event), now, /*is_removal=*/true});
  }

  // The events not yet delivered are lost, as after a 410.
  void relist(Time now) {
    const Time since = std::min(now, behind_since());
    std::erase_if(pending_, [](const Pending& each) { return !each.is_removal; });
    // Until its removal comes, the changes that a removed object went through are not shown either.
    for (Pending& removal : pending_) removal.at = since;
    for (const auto& [uid, event] : latest_) pending_.push_front({event, since, false});
  }

  // For a scheduler that has seen nothing yet.
  void list(Scheduler& scheduler, Time now) {
    pending_.clear();
    for (const auto& [uid, event] : latest_) event(scheduler, now);
  }

  void deliver(Scheduler& scheduler, Time now, const std::function<bool()>& flows) {
    for (; !pending_.empty() && flows(); pending_.pop_front()) {
      pending_.front().event(scheduler, now);
    }
  }

  // The next event will come twice.
  void stutter() {
    if (!pending_.empty()) pending_.push_front(pending_.front());
  }

  Time behind_since() const { return pending_.empty() ? kNever : pending_.front().at; }

 private:
  struct Pending {
    Event event;
    Time at;
    bool is_removal;
  };

  std::map<std::string, Event> latest_;
  std::deque<Pending> pending_;
};

}  // namespace weft
