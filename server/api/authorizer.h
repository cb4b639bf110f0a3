// Authenticates and authorizes gRPC callers by asking the API server. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "kube/client.h"

namespace weft {

class Authorizer {
 public:
  struct Question {
    std::string token;
    // The caller's certificate chain in PEM, leaf first. The TLS handshake has proved that the
    // caller holds the key.
    std::string certificates;
    std::string ns;  // Empty for the whole cluster.
    bool nodes_too = false;

    auto operator<=>(const Question&) const = default;
  };

  struct Answer {
    enum Access : std::uint8_t { everything, that_namespace, refused, stranger, undecided };
    Access access = undecided;
    std::string why;  // Set for `refused`, `stranger` and `undecided`.
  };

  explicit Authorizer(kube::Client& client) : client_(client) {}

  // Answers are cached for 10 s.
  Answer check(const Question& question);

 private:
  kube::Client& client_;
  std::mutex mutex_;  // Guards answers_.
  std::map<Question, std::pair<Time, Answer>> answers_;
};

}  // namespace weft
