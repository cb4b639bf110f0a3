// Sends writes to the API server, counts them, and logs those that fail. Thread-safe.
#pragma once

#include <stop_token>
#include <string_view>

#include "kube/client.h"
#include "placement/model/effects.h"
#include "server/api/metrics.h"

namespace weft {

WriteResult::Outcome outcome_of(const kube::Reply& reply);

// `kind` is the label of the metric.
class WriteSender {
 public:
  WriteSender(kube::Client& client, Metrics& metrics) : client_(client), metrics_(metrics) {}

  kube::Reply send(std::string_view kind, const kube::Call& call, const std::stop_token& stop);
  // Tries a few times, for as long as the outcome is unclear.
  void insist(std::string_view kind, const kube::Call& call, const std::stop_token& stop);
  // For a call that was sent in another way.
  void note_reply(std::string_view kind, const kube::Call& call, const kube::Reply& reply);

 private:
  kube::Client& client_;
  Metrics& metrics_;
};

}  // namespace weft
