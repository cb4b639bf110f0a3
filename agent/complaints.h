// Keeps the log short for work that is done again and again.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "base/clock.h"
#include "base/log.h"

namespace weft {

// Says what is wrong when that changes, and once a minute.
class Complaints {
 public:
  explicit Complaints(std::string_view message) : message_(message) {}

  // Whether `work` ended without throwing.
  bool attempt(const auto& work) {
    try {
      work();
      last_.clear();
      return true;
    } catch (const std::exception& error) {
      if (last_ != error.what() || steady_now() >= repeat_at_) {
        log::warn(message_, {{"error", last_ = error.what()}});
        repeat_at_ = steady_now() + 1min;
      }
      return false;
    }
  }

 private:
  std::string_view message_;
  std::string last_;
  Time repeat_at_;
};

// Logs each problem of each device once, until that problem changes or ends. It suits problems that
// may be there for good, such as a call that a card does not support.
class ChangeLog {
 public:
  // `field` is the name under which the device is logged.
  explicit ChangeLog(std::string_view field = "device") : field_(field) {}

  // An empty `error` ends the problem.
  void note(const std::string& message, const std::string& device, const std::string& error) {
    if (error.empty()) {
      errors_.erase({message, device});
    } else if (std::exchange(errors_[{message, device}], error) != error) {
      log::warn(message, {{field_, device}, {"error", error}});
    }
  }

 private:
  std::string_view field_;
  std::map<std::pair<std::string, std::string>, std::string> errors_;
};

}  // namespace weft
