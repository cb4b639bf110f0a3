// The four extender verbs that kube-scheduler calls. Pods are planned before these calls arrive, so
// the verbs only look the plan up.
#pragma once

#include <map>
#include <string>

#include "server/api/refusals.h"
#include "server/api/waiting_calls.h"
#include "server/http/http_server.h"
#include "server/loop.h"
#include "server/sync/api_writer.h"

namespace weft {

class Extender {
 public:
  Extender(Loop& loop, WaitingCalls& calls, ApiWriter& writer, Metrics& metrics,
           std::string scheduler_name)
      : loop_(loop),
        calls_(calls),
        writer_(writer),
        metrics_(metrics),
        scheduler_name_(std::move(scheduler_name)) {}

  static std::vector<std::string_view> verbs();
  std::map<std::string, HttpServer::Handler> routes();

 private:
  struct Answer {
    std::string body;
    // The `result` label of the call's metric.
    std::string_view result;
    // If set, this produces the answer later, and the two fields above are unused.
    std::function<Answer(const std::function<bool()>& caller_is_there)> later;
    std::shared_ptr<const std::string> shared_body;  // If set, this is sent in place of `body`.
  };
  using Verb = Answer (Extender::*)(Json body);

  static const std::map<std::string, Verb>& table();
  HttpServer::Handler serve(std::string_view name, Verb verb);
  Answer filter(Json body);
  Answer prioritize(Json body);
  Answer bind(Json body);
  Answer preempt(Json body);

  Loop& loop_;
  WaitingCalls& calls_;
  ApiWriter& writer_;
  Metrics& metrics_;
  const std::string scheduler_name_;
  Refusals refusals_{loop_.verdicts()};
};

}  // namespace weft
