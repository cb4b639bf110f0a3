// The fixture that the tests of windows share.
#pragma once

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {

struct WindowWorld : BusyWorld {
  // The times count from the start of the test.
  Window maintenance(Labels selector, Duration from, Duration until) const {
    return {.name = "firmware",
            .selector = std::move(selector),
            .from = began + from,
            .until = began + until,
            .source = {"weft-system", "windows", "windows-uid"},
            .place = "line 2"};
  }

  Window booking(const std::string& queue, int gpus, Duration from, Duration until) const {
    Window window = maintenance({}, from, until);
    window.name = "for-" + queue;
    window.queue = queue;
    window.gpus = gpus;
    return window;
  }

  void set_windows(std::vector<Window> windows) {
    Settings changed = settings;
    changed.windows = std::move(windows);
    configure(std::move(changed));
    run();
  }

  void pass_until(Duration since_start) { pass(began + since_start - now()); }

  // The text of the latest Event with that reason about that object.
  std::string told(const std::string& name, const std::string& reason) const {
    for (const Event& event : std::views::reverse(events())) {
      if (event.name == name && event.reason == reason) return event.text;
    }
    return "(nothing)";
  }

  const Time began = now();
};

}  // namespace weft
