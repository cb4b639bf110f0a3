// Who a caller of gRPC is, and what it may see. The API server decides both. Safe from any thread.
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
    std::string certificates;  // In PEM, its own first. TLS has shown that it holds the key.
    std::string ns;            // Empty for the whole cluster.
    bool nodes_too = false;

    auto operator<=>(const Question&) const = default;
  };

  struct Answer {
    enum Access : std::uint8_t { everything, that_namespace, refused, stranger, undecided };
    Access access = undecided;
    std::string why;  // For the last three.
  };

  explicit Authorizer(kube::Client& client) : client_(client) {}

  // An answer stands for 10 s.
  Answer check(const Question& question);

 private:
  kube::Client& client_;
  std::mutex mutex_;  // Guards answers_.
  std::map<Question, std::pair<Time, Answer>> answers_;
};

}  // namespace weft
