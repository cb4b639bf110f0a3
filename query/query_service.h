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

  // The method names in proto/weft.proto. TakeSnapshot returns the snapshot's text, not a message.
  static constexpr std::array<std::string_view, 6> kMethods = {
      "Explain", "Plan", "ListQueues", "GetClusterMap", "GetUsage", "TakeSnapshot"};

  QueryService(Installation weft, Visit visit, ListObjects list)
      : weft_(std::move(weft)), visit_(std::move(visit)), list_(std::move(list)) {}

  // Throws BadInput, or NotFound.
  std::string answer(std::string_view method, std::string_view question);

 private:
  std::string plan(std::string_view question);
  std::string sum_usage(std::string_view question);
  std::string take_snapshot();

  const Installation weft_;
  const Visit visit_;
  const ListObjects list_;
  std::mutex one_at_a_time_;  // Serializes the queries that copy or list a whole cluster.
};

// The returned function throws if the API server fails. `client` must outlive it.
ListObjects list_from(kube::Client& client);

}  // namespace weft
