// Routes each call to the leader. This replica starts a LeaderTerm when it wins the Lease, and
// otherwise proxies calls to the Lease's holder. Without leader election it leads from the start.
// Thread-safe.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "kube/lease.h"
#include "server/http/tls.h"
#include "server/leader_term.h"

namespace weft {

class LeaderRouter {
 public:
  // The path on the extender's port that receives calls proxied by another replica. Such a call is
  // never proxied again.
  static constexpr std::string_view kForwarded = "/forwarded/";

  // `certificates` is null without TLS.
  LeaderRouter(Metrics& metrics, Certificates* certificates)
      : metrics_(metrics), certificates_(certificates) {}

  // Leads or follows until `stop`. `lease`, if there is one, must outlive every call.
  void run(const LeaderTerm::Options& options, const kube::Lease* lease,
           const std::stop_token& stop);

  // Like LeaderTerm::answer. The status is 503 if no leader can be reached.
  HttpReply answer(std::string_view name, std::string_view body, bool may_forward = true);

  // Null while this replica follows.
  std::shared_ptr<LeaderTerm> leader() const;
  // Empty while this replica leads, or while there is no leader.
  std::string address_of_leader() const;

 private:
  void replace_leader(std::shared_ptr<LeaderTerm> next);
  HttpReply forward(const std::string& address, std::string_view name, std::string body,
                    const std::function<bool()>& caller_is_there);
  std::shared_ptr<kube::Client> client_for(const std::string& address);

  Metrics& metrics_;
  Certificates* const certificates_;
  std::atomic<const kube::Lease*> lease_ = nullptr;
  std::atomic<bool> is_closed_ = false;

  mutable std::mutex mutex_;  // Guards all below.
  std::shared_ptr<LeaderTerm> leader_;
  std::shared_ptr<kube::Client> peer_;
  std::pair<std::string, std::shared_ptr<const Certificates::Set>> peer_made_for_;
};

}  // namespace weft
