// The ConfigMap in which weft's leader publishes the address of its gRPC service.
#pragma once

#include <string>

#include "base/json.h"

namespace weft {

struct Endpoint {
  std::string address;    // HOST:PORT.
  std::string authority;  // The CA certificate in PEM, or empty without TLS.
  std::string tls_name;   // The name to verify in TLS. If empty, the address's host is used.
  std::string pod;        // The pod to port-forward to if the address is unreachable.
  int pod_port = 0;

  static std::string name_for(const std::string& scheduler) { return scheduler + "-endpoint"; }
};

std::string encode_endpoint(const Endpoint& endpoint, const std::string& name);
// Throws BadInput.
Endpoint decode_endpoint(Json config_map);

}  // namespace weft
