// Where the API server is and who we are to it. Readers throw BadInput.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"

namespace weft::kube {

// Given in place, or in a file that is read again now and then, since it may be rotated.
struct Secret {
  std::string value;
  std::string file;

  std::string read() const;
};

struct ExecPlugin {
  Command command;
  std::string api_version;
  std::string install_hint;
};

struct User {
  Secret token;
  Secret certificate;
  Secret key;
  std::string username;
  std::string password;
  std::optional<ExecPlugin> exec;
  std::vector<std::string> impersonation_headers;
};

struct Server {
  std::string url;   // With no slash at the end.
  Secret authority;  // None: the system's roots.
  bool insecure = false;
  std::string tls_name;
  std::string proxy_url;
  bool is_direct = false;  // Never through the environment's proxy.
};

struct Config {
  Server server;
  User user;
  std::string ns = "default";
};

// With no `context`, the current one.
Config read_kubeconfig(const std::filesystem::path& path, const std::string& context = "");

// From paths joined by colons, as in $KUBECONFIG, merged as kubectl merges them. Files that do not
// exist are skipped, and if none exists there is no result.
std::optional<Config> merge_kubeconfigs(std::string_view paths, const std::string& context = "");

Config in_cluster_config(
    const std::filesystem::path& account = "/var/run/secrets/kubernetes.io/serviceaccount");

}  // namespace weft::kube
