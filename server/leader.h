// One term as the replica that plans and writes. It begins by listing afresh, as a restart does.
// Safe from any thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "codec/endpoint.h"
#include "inquiry/desk.h"
#include "placement/census.h"
#include "server/cluster_feed.h"
#include "server/endpoint_keeper.h"
#include "server/extender.h"
#include "server/journal.h"

namespace weft {

class Leader {
 public:
  struct Options {
    kube::Config cluster;
    std::string scheduler_name;
    std::function<bool()> is_in_office;  // Nothing is written once it is false.
    std::function<Endpoint()> endpoint;
  };

  static constexpr std::string_view kWatchDecisions = "WatchDecisions";

  Leader(Options options, Metrics& metrics);
  ~Leader();
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  // One of kube-scheduler's verbs, or of gRPC's methods. A reply's `late_body` borrows the leader.
  HttpReply answer(std::string_view name, std::string_view body);
  bool is_in_office() const { return options_.is_in_office(); }
  bool is_ready();
  Census census();

  // Stops watching, lets the writes that are under way finish, and turns the waiting calls away.
  void retire();

 private:
  void perform(Effect& effect);
  void publish(Notice notice);

  const Options options_;
  const Installation names_{options_.cluster.ns, options_.scheduler_name};
  kube::Client client_;
  WaitingCalls calls_;
  Journal journal_;
  Loop loop_;
  ApiWriter writer_;
  Extender extender_;
  const std::map<std::string, HttpServer::Handler> verbs_ = extender_.routes();
  Desk desk_;
  std::optional<ClusterFeed> feed_;
  std::optional<EndpointKeeper> endpoint_;
};

}  // namespace weft
