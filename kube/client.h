// The API client. Safe from any thread: each call borrows a connection of its own from a pool.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "kube/config.h"
#include "kube/connection.h"
#include "kube/credentials.h"
#include "kube/http.h"

namespace weft::kube {

class Client {
 public:
  // Throws BadInput if the credentials cannot be had.
  explicit Client(Config config) : Client(std::move(config), nullptr) {}
  // Anything but a GET is sent, and goes on, only while `may_write`.
  Client(Config config, std::function<bool()> may_write);

  // Renews the credentials once after a 401, and waits out a 429. A write is sent again only when
  // the server certainly did not act on it.
  [[nodiscard]] Reply send(const Call& call, const std::stop_token& stop = {});

  const Config& config() const { return config_; }
  // steady_now(), moved to the server's clock if the first reply showed that to be seconds away.
  Time server_now() const;

 private:
  Reply exchange(const Call& call, const Credentials& credentials, const std::stop_token& stop);
  void compare_clocks(Time sent_at, Time date);

  const Config config_;
  const std::function<bool()> may_write_;
  CredentialSource credentials_{config_};
  std::once_flag clocks_compared_;
  std::atomic<Duration> server_lead_;
  std::mutex mutex_;  // Guards idle_.
  std::vector<std::unique_ptr<Connection>> idle_;
};

}  // namespace weft::kube
