// One term as the replica that plans and writes. It begins by listing afresh, as a restart does.
// Safe from any thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "codec/stored/endpoint.h"
#include "placement/explain/cluster_stats.h"
#include "query/query_service.h"
#include "server/api/extender.h"
#include "server/api/journal.h"
#include "server/sync/cluster_feed.h"
#include "server/sync/endpoint_store.h"

namespace weft {

class LeaderTerm {
 public:
  struct Options {
    kube::Config cluster;
    std::string scheduler_name;
    std::function<bool()> is_leading;  // Nothing is written once it is false.
    std::function<Endpoint()> endpoint;
  };

  static constexpr std::string_view kWatchDecisions = "WatchDecisions";

  LeaderTerm(Options options, Metrics& metrics);
  ~LeaderTerm();
  LeaderTerm(const LeaderTerm&) = delete;
  LeaderTerm& operator=(const LeaderTerm&) = delete;

  // One of kube-scheduler's verbs, or of gRPC's methods. A reply's `late_body` borrows the leader.
  HttpReply answer(std::string_view name, std::string_view body);
  bool is_leading() const { return options_.is_leading(); }
  bool is_ready();
  ClusterStats stats();

  // Stops watching, lets the writes that are under way finish, and turns the waiting calls away.
  void retire();

 private:
  void perform(Effect& effect);
  void publish(Event event);

  const Options options_;
  const Installation names_{options_.cluster.ns, options_.scheduler_name};
  kube::Client client_;
  WaitingCalls calls_;
  Journal journal_;
  Loop loop_;
  ApiWriter writer_;
  Extender extender_;
  const std::map<std::string, HttpServer::Handler> verbs_ = extender_.routes();
  QueryService queries_;
  std::optional<ClusterFeed> feed_;
  std::optional<EndpointStore> endpoint_;
};

}  // namespace weft
