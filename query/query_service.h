// Answers the questions of proto/weft.proto, the same whether the scheduler is the one that serves
// or one that was made from a snapshot. Safe from any thread that `visit` and `list` are.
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

// Questions and answers are serialized messages, so that passing one on needs no knowledge of it.
class QueryService {
 public:
  // Calls its argument with a scheduler that is up to date, and returns when that has.
  using Visit = std::function<void(const std::function<void(Scheduler&, Time now)>&)>;

  // As proto/weft.proto names them. A snapshot's answer is its text.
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
  std::mutex one_at_a_time_;  // For the questions that copy or list a whole cluster.
};

// Throws if the API server fails. It borrows `client`.
ListObjects list_from(kube::Client& client);

}  // namespace weft
