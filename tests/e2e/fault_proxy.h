// Stands between weft and the real API server, to hold up, fail or cut what passes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "kube/client.h"

namespace weft {

class FaultProxy {
 public:
  // Runs before a call is passed on, and may block. A status is returned in place of passing it on.
  using Fault = std::function<std::optional<int>(const kube::Call&)>;

  FaultProxy(kube::Client& upstream, const std::string& kubeconfig_to_write);
  ~FaultProxy();
  FaultProxy(const FaultProxy&) = delete;
  FaultProxy& operator=(const FaultProxy&) = delete;

  void set_fault(Fault fault);
  void cut_watches();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft
