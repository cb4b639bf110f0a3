// A kept-alive connection to the API server, over libcurl. It carries one call at a time.
#pragma once

#include <memory>
#include <stop_token>

#include "kube/config.h"
#include "kube/credentials.h"
#include "kube/http.h"

namespace weft::kube {

class Connection {
 public:
  explicit Connection(const Config& config);

  // Returns at once when `stop` is requested, also while it connects.
  Reply exchange(const Call& call, const Credentials& credentials, const std::stop_token& stop);

 private:
  const Config& config_;
  std::shared_ptr<void> multi_;  // Owns the socket, and can be woken from another thread.
};

}  // namespace weft::kube
