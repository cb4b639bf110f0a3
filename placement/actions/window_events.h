// Sends the Events that say what is in the way of a window: on the window's ConfigMap, and for
// maintenance also on each such pod.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "placement/state/outbox.h"
#include "placement/state/state.h"

namespace weft {

class WindowEvents {
 public:
  WindowEvents(const State& state, Outbox& outbox) : state_(state), outbox_(outbox) {}

  // For a window that is within the horizon. Returns when an Event that is held back is due.
  Time report(const Window& window, std::span<Pod* const> in_the_way, std::int64_t missing_gpus,
              Time now);
  // Forgets the windows that have ended, or have been changed or removed.
  void forget_old(Time now);

 private:
  struct Told {
    Window window;
    bool is_open = false;
    std::set<std::string> pods;  // By UID.
    std::string summary;         // It is empty if nothing was in the way.
    Time next_at;
  };

  void tell_pods(Told& told, std::span<Pod* const> in_the_way);
  std::string summarize(const Told& told, std::span<Pod* const> in_the_way,
                        std::int64_t missing_gpus) const;

  const State& state_;
  Outbox& outbox_;
  std::map<std::string, Told> told_;  // By the window's name.
};

}  // namespace weft
