// Finding weft through the kubeconfig.
#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "cli/asking.h"
#include "codec/stored/endpoint.h"
#include "kube/client.h"

namespace weft::cli {

// Throws BadInput, saying what to do instead.
Endpoint find_endpoint(kube::Client& client, const AskingFlags& flags, std::string& ns);
// For --direct.
std::string find_settings_namespace(kube::Client& client, const AskingFlags& flags);

// `kubectl port-forward` to weft's pod, for as long as this lasts.
class Tunnel {
 public:
  // Throws BadInput with kubectl's complaint.
  Tunnel(const Endpoint& endpoint, const std::string& ns, const AskingFlags& flags);

  const std::string& address() const { return address_; }

 private:
  TempDirectory directory_;
  std::optional<Process> kubectl_;
  std::string address_;
};

}  // namespace weft::cli
