#include "kube/client.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"

namespace weft::kube {
namespace {

constexpr int kMaxRetries = 10;
constexpr Duration kTolerableSkew = 3s;

}  // namespace

Client::Client(Config config, std::function<bool()> may_write)
    : config_(std::move(config)), may_write_(std::move(may_write)) {
  credentials_.get(wall_now());
}

Reply Client::send(const Call& call, const std::stop_token& stop) {
  bool renewed = false;
  for (int retries = 0;; ++retries) {
    const auto credentials = credentials_.get(wall_now());
    Reply reply = exchange(call, *credentials, stop);
    if (reply.status == 401 && !renewed) {
      renewed = true;
      credentials_.expire(credentials);
      if (*credentials_.get(wall_now()) != *credentials) continue;
    }
    const bool come_back = (reply.is_throttled() && call.waits_out_throttling) ||
                           (reply.status >= 500 && reply.retry_after && call.method == "GET");
    if (!come_back || retries >= kMaxRetries || !sleep_for(reply.retry_after.value_or(1s), stop)) {
      return reply;
    }
  }
}

Reply Client::exchange(const Call& call, const Credentials& credentials,
                       const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<Connection>(config_));
  auto connection = std::move(idle_.back());
  idle_.pop_back();
  lock.unlock();
  Call guarded = call;
  if (may_write_ && call.method != "GET") {
    guarded.goes_on = [&] { return may_write_() && (!call.goes_on || call.goes_on()); };
  }
  const Time sent_at = steady_now();
  Reply reply = connection->exchange(guarded, credentials, stop);
  if (reply.date) {
    std::call_once(clocks_compared_, &Client::compare_clocks, this, sent_at, *reply.date);
  }
  lock.lock();
  idle_.push_back(std::move(connection));
  return reply;
}

// The server read its clock at some moment of the call.
void Client::compare_clocks(Time sent_at, Time date) {
  const Duration lead = date - std::clamp(date, sent_at, steady_now());
  if (abs(lead) <= kTolerableSkew) return;
  server_lead_ = lead;
  log::warn("this machine's clock differs from the API server's",
            {{"secondsBehind", std::to_string(lead / 1s)}});
}

Time Client::server_now() const { return steady_now() + server_lead_.load(); }

}  // namespace weft::kube
