// The calls to bind that wait for the scheduler's answer. Thread-safe.
#pragma once

#include <future>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "placement/model/effects.h"

namespace weft {

class WaitingCalls {
 public:
  // Registers a call. The future yields the error, or "" if the pod was bound.
  std::pair<Ticket, std::future<std::string>> open() {
    const std::scoped_lock lock(mutex_);
    const auto ticket = static_cast<Ticket>(++tickets_);
    auto answer = calls_[ticket].get_future();
    if (closed_) fail_all();
    return {ticket, std::move(answer)};
  }

  void answer(const BindAnswer& answer) {
    const std::scoped_lock lock(mutex_);
    if (auto call = calls_.extract(answer.ticket)) call.mapped().set_value(answer.error);
  }

  std::size_t size() {
    const std::scoped_lock lock(mutex_);
    return calls_.size();
  }

  // Fails every waiting call, and every later one.
  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    fail_all();
  }

 private:
  void fail_all() {
    for (auto& [ticket, call] : std::exchange(calls_, {})) call.set_value("shutting down");
  }

  std::mutex mutex_;  // Guards all below.
  std::map<Ticket, std::promise<std::string>> calls_;
  std::uint64_t tickets_ = 0;
  bool closed_ = false;
};

}  // namespace weft
