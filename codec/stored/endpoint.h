// Where a weft's gRPC service is, as the ConfigMap that its leader publishes.
#pragma once

#include <string>

#include "base/json.h"

namespace weft {

struct Endpoint {
  std::string address;    // HOST:PORT.
  std::string authority;  // In PEM. Empty without TLS.
  std::string tls_name;   // Empty: the address's host.
  std::string pod;        // For where the address is out of reach.
  int pod_port = 0;

  static std::string name_for(const std::string& scheduler) { return scheduler + "-endpoint"; }
};

std::string encode_endpoint(const Endpoint& endpoint, const std::string& name);
// Throws BadInput.
Endpoint decode_endpoint(Json config_map);

}  // namespace weft
