// Finds the weft service through the kubeconfig.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "cli/asking.h"
#include "codec/stored/endpoint.h"
#include "kube/client.h"

namespace weft::cli {

// Finds the published endpoint, and sets `ns` to its namespace. Otherwise throws BadInput, which
// says what to do instead.
Endpoint find_endpoint(kube::Client& client, const AskingFlags& flags, std::string& ns);
// Finds the namespace that holds weft's settings, for --direct.
std::string find_settings_namespace(kube::Client& client, const AskingFlags& flags);

// Runs `kubectl port-forward` to weft's pod for the lifetime of this object.
class Tunnel {
 public:
  // Throws BadInput with kubectl's error message.
  Tunnel(const Endpoint& endpoint, const std::string& ns, const AskingFlags& flags);

  const std::string& address() const { return address_; }

 private:
  TempDirectory directory_;
  std::optional<Process> kubectl_;
  std::string address_;
};

}  // namespace weft::cli
