#include "server/leader_router.h"

#include <fmt/core.h>

#include <utility>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {
namespace {

constexpr Duration kLeaseCheck = 100ms;
// Timeouts of proxied calls. filter and prioritize block all of kube-scheduler, so theirs is short.
// The other calls may take as long as their callers allow.
constexpr Duration kFilterPatience = 2s;
constexpr Duration kPatience = 5min;

// kube-scheduler shows the text of an error only if it comes with a 200.
HttpReply unavailable(std::string_view name, const std::string& why) {
  if (name == "filter" || name == "bind") return {200, encode_error(why)};
  return {503, why, "text/plain; charset=utf-8"};
}

}  // namespace

void LeaderRouter::run(const LeaderTerm::Options& options, const kube::Lease* lease,
                       const std::stop_token& stop) {
  lease_ = lease;
  std::optional<kube::Lease::Term> term;
  do {
    const std::optional<kube::Lease::Term> now = lease != nullptr ? lease->term() : 1;
    if (now == term) continue;
    if (term) log::warn("no longer the leader");
    replace_leader(nullptr);
    term = now;
    if (!term) continue;
    if (lease != nullptr) log::info("now the leader");
    LeaderTerm::Options for_this_term = options;
    for_this_term.is_leading = [lease, term] { return lease == nullptr || lease->term() == term; };
    replace_leader(std::make_shared<LeaderTerm>(std::move(for_this_term), metrics_));
  } while (sleep_for(lease != nullptr ? kLeaseCheck : 24h, stop));
  log::info("shutting down");
  is_closed_ = true;
  replace_leader(nullptr);
}

void LeaderRouter::replace_leader(std::shared_ptr<LeaderTerm> next) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<LeaderTerm> last = std::exchange(leader_, std::move(next));
  lock.unlock();
  if (last) last->retire();
}

std::shared_ptr<LeaderTerm> LeaderRouter::leader() const {
  const std::scoped_lock lock(mutex_);
  return leader_ && leader_->is_leading() ? leader_ : nullptr;
}

std::string LeaderRouter::address_of_leader() const {
  const kube::Lease* lease = lease_;
  return lease != nullptr && !is_closed_ ? lease->address_of_holder() : "";
}

HttpReply LeaderRouter::answer(std::string_view name, std::string_view body, bool may_forward) {
  if (const std::shared_ptr<LeaderTerm> own = leader()) {
    HttpReply reply = own->answer(name, body);
    if (reply.late_body) {
      reply.late_body = [own, later = std::move(reply.late_body)](const auto& caller_is_there) {
        return later(caller_is_there);
      };
    }
    return reply;
  }
  const std::string address = may_forward ? address_of_leader() : "";
  if (address.empty()) return unavailable(name, "weft has no leader just now");
  if (name != "bind") return forward(address, name, std::string(body), [] { return true; });
  // If kube-scheduler disconnects, the proxied call is cancelled so that the leader's gate learns
  // of it.
  return {.late_body = [this, address, body = std::string(body)](const auto& caller_is_there) {
    return forward(address, "bind", body, caller_is_there).body;
  }};
}

HttpReply LeaderRouter::forward(const std::string& address, std::string_view name, std::string body,
                                const std::function<bool()>& caller_is_there) {
  kube::Call call = kube::Call::post(fmt::format("{}{}", kForwarded, name), std::move(body));
  call.timeout = name == "filter" || name == "prioritize" ? kFilterPatience : kPatience;
  call.goes_on = [&] { return caller_is_there() && address_of_leader() == address; };
  kube::Reply reply;
  try {
    reply = client_for(address)->send(call);
  } catch (const BadInput& error) {
    reply.failure = error.what();
  }
  metrics_.record_forwarding(reply.status != 0);
  if (reply.status != 0) return {reply.status, std::move(reply.body)};
  log::warn("cannot reach the leader", {{"address", address}, {"error", reply.failure}});
  return unavailable(name, "weft cannot reach its leader");
}

// Replicas share one certificate, which serves as both the client's and the server's.
std::shared_ptr<kube::Client> LeaderRouter::client_for(const std::string& address) {
  const auto set = certificates_ != nullptr ? certificates_->current() : nullptr;
  if (!set && !ListenAddress::parse(address).is_loopback()) {
    throw BadInput("without TLS, weft forwards calls only to a loopback address");
  }
  const std::scoped_lock lock(mutex_);
  if (peer_ && peer_made_for_ == std::pair(address, set)) return peer_;
  kube::Config config{
      .server = {.url = (set ? "https://" : "http://") + address, .is_direct = true}};
  if (set) {
    config.server.authority.value = set->authority;
    config.server.tls_name = set->name;
    config.user = {.certificate = {set->certificate}, .key = {set->key}};
  }
  peer_made_for_ = {address, set};
  return peer_ = std::make_shared<kube::Client>(std::move(config));
}

}  // namespace weft
