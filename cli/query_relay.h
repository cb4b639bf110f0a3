// Answers the console's queries as the commands' are answered, with JSON in place of Protobuf. It
// is thread-safe, and runs one query at a time.
//
// A command lives for seconds, and a console for days. So the relay reconnects after a failure,
// which also renews the caller's token, and with --direct it reads the cluster again and again.
#pragma once

#include <memory>
#include <mutex>

#include "cli/asking.h"
#include "console/console_server.h"

namespace weft::cli {

class QueryRelay {
 public:
  // Throws if the service, the cluster or the snapshot cannot be opened.
  explicit QueryRelay(AskingFlags flags);

  // The handlers refer to this object. A reply is {"source", "now", "namespace", "answer"}, where
  // the namespace is empty for an answer that covers all of them, or else {"Error"}.
  ConsoleServer::Queries queries();

 private:
  template <typename Request, typename Response>
  ConsoleServer::Queries::value_type route(const std::string& method);
  template <typename Request, typename Response>
  std::string relay(std::string_view method, std::string_view json);
  void with_answerer(const std::function<void()>& query);
  void reopen();

  AskingFlags flags_;
  std::timed_mutex mutex_;  // Guards all below.
  std::unique_ptr<Answerer> answerer_;
  Time reopen_at_ = kNever;  // By the steady clock.
};

}  // namespace weft::cli
