// One term as the leader, which is the replica that plans and writes. Each term begins by listing
// everything again, as a restart does. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "codec/stored/endpoint.h"
#include "placement/explain/cluster_stats.h"
#include "query/query_service.h"
#include "server/api/extender.h"
#include "server/api/journal.h"
#include "server/api/workload_gauges.h"
#include "server/history_options.h"
#include "server/questions.h"
#include "server/sync/capacity_client.h"
#include "server/sync/claim_client.h"
#include "server/sync/cluster_feed.h"
#include "server/sync/endpoint_store.h"

namespace weft {

class LeaderTerm {
 public:
  struct Options {
    kube::Config cluster;
    std::string scheduler_name;
    bool edits_jobs = true;
    HistoryOptions history;
    std::function<bool()> is_leading;  // Nothing is written once this returns false.
    std::function<Endpoint()> endpoint;
  };

  static constexpr std::string_view kWatchDecisions = "WatchDecisions";

  LeaderTerm(Options options, Metrics& metrics);
  ~LeaderTerm();
  LeaderTerm(const LeaderTerm&) = delete;
  LeaderTerm& operator=(const LeaderTerm&) = delete;

  // Answers an extender verb or a gRPC method. This object must outlive the reply's `late_body`.
  HttpReply answer(std::string_view name, std::string_view body);
  bool is_leading() const { return options_.is_leading(); }
  // These four do not wait for a round.
  bool is_ready() const { return loop_.verdicts().is_started(); }
  Duration busy_for() const { return loop_.busy_for(); }
  std::shared_ptr<const ClusterStats> stats() { return stats_.get(); }
  MetricFamilies workload_gauges() const;

  // Stops watching, lets the writes in flight finish, and fails the waiting calls to bind.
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
  QuestionPacer questions_{loop_};
  PublishedStats stats_{loop_};
  const std::unique_ptr<JobEditor> jobs_;  // Null if weft must not edit jobs.
  ApiWriter writer_;
  ClaimClient claims_;
  CapacityClient capacity_;
  Extender extender_;
  const std::map<std::string, HttpServer::Handler> verbs_ = extender_.routes();
  HistoryStore history_;
  QueryService queries_;
  std::optional<ClusterFeed> feed_;
  std::optional<EndpointStore> endpoint_;
};

}  // namespace weft
