// Publishes the leader's gRPC endpoint in a ConfigMap, where the command line finds it.
#pragma once

#include <thread>

#include "codec/offline/objects.h"
#include "codec/stored/endpoint.h"
#include "server/sync/config_map_store.h"

namespace weft {

class EndpointStore {
 public:
  EndpointStore(kube::Client& client, Metrics& metrics, const Installation& names,
                std::function<Endpoint()> endpoint);

 private:
  void run(const std::stop_token& stop);

  const ConfigMapStore store_;
  const std::string name_;
  const std::function<Endpoint()> endpoint_;
  std::jthread thread_;
};

}  // namespace weft
