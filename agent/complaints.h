// For work that is tried again and again: says what is wrong when that changes, and once a minute.
#pragma once

#include <string>

#include "base/clock.h"
#include "base/log.h"

namespace weft {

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

}  // namespace weft
