// Answers the queries of proto/weft.proto, from either the live scheduler or one that was built
// from a snapshot. It is thread-safe if `visit` and `list` are.
#pragma once

#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>

#include "codec/offline/objects.h"
#include "kube/client.h"

namespace weft {

class History;
class Scheduler;

class NotFound : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Requests and responses are serialized messages, so a follower can proxy them without knowing
// their types.
class QueryService {
 public:
  // Calls its argument with an up-to-date scheduler, and blocks until that call returns.
  using Visit = std::function<void(const std::function<void(Scheduler&, Time now)>&)>;

  // Calls its argument with an up-to-date history, which must not be kept.
  using VisitHistory = std::function<void(const std::function<void(const History&)>&)>;

  // The method names in proto/weft.proto. TakeSnapshot returns the snapshot's text, not a message.
  static constexpr std::array<std::string_view, 9> kMethods = {
      "Explain",      "Plan",     "ListQueues", "GetClusterMap", "GetUsage",
      "TakeSnapshot", "ListJobs", "GetHistory", "GetNode"};

  // Without `visit_history`, the history is read from its ConfigMaps when it is first needed.
  QueryService(Installation weft, Visit visit, ListObjects list, VisitHistory visit_history = {})
      : weft_(std::move(weft)),
        visit_(std::move(visit)),
        list_(std::move(list)),
        visit_history_(std::move(visit_history)) {}

  // Throws BadInput, or NotFound.
  std::string answer(std::string_view method, std::string_view question);

 private:
  std::string explain(std::string_view question);
  std::string get_history(std::string_view question);
  void read_history(const std::function<void(const History&)>& look);
  std::string plan(std::string_view question);
  std::string sum_usage(std::string_view question);
  std::string take_snapshot();

  const Installation weft_;
  const Visit visit_;
  const ListObjects list_;
  const VisitHistory visit_history_;
  std::shared_ptr<const History> stored_history_;
  std::mutex one_at_a_time_;  // Serializes the queries that copy or list a whole cluster.
};

// The returned function throws if the API server fails. `client` must outlive it.
ListObjects list_from(kube::Client& client);

}  // namespace weft
