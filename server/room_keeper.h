// Reads the room that the last run kept for gangs, and saves this run's whenever it changes.
#pragma once

#include <thread>

#include "kube/client.h"
#include "server/loop.h"

namespace weft {

class RoomKeeper {
 public:
  // `restored` is called once the scheduler has been sent what was saved.
  RoomKeeper(kube::Client& client, Loop& loop, Metrics& metrics, std::string ns,
             const std::string& scheduler_name, std::function<void()> restored);

 private:
  void run(const std::stop_token& stop);
  bool restore(const std::stop_token& stop);
  bool save(const std::stop_token& stop, Duration timeout);

  kube::Client& client_;
  Loop& loop_;
  Metrics& metrics_;
  const std::string ns_;
  const std::string name_;
  const std::function<void()> restored_;
  std::string saved_;
  std::jthread thread_;
};

}  // namespace weft
