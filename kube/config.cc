#include "kube/config.h"

#include <yaml-cpp/yaml.h>

#include <cstdlib>

#include "base/errors.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace weft::kube {
namespace {

namespace fs = std::filesystem;

YAML::Node child(const YAML::Node& parent, const std::string& key) {
  return parent.IsMap() && parent[key] ? parent[key] : YAML::Node();
}

std::string text(const YAML::Node& parent, const std::string& key) {
  const YAML::Node value = child(parent, key);
  if (!value.IsNull() && !value.IsScalar()) {
    throw BadInput("line {}: {}: expected text", value.Mark().line + 1, key);
  }
  return value.Scalar();
}

bool flag(const YAML::Node& parent, const std::string& key) {
  return child(parent, key).as<bool>(false);
}

YAML::Node find_named(const YAML::Node& root, const std::string& kind, const std::string& name) {
  for (const YAML::Node& entry : child(root, kind + 's')) {
    if (text(entry, "name") == name) return child(entry, kind);
  }
  throw BadInput("there is no {} named {}", kind, quote(name));
}

class KubeconfigReader {
 public:
  explicit KubeconfigReader(fs::path directory) : directory_(std::move(directory)) {}

  Config read(const YAML::Node& root, const std::string& chosen) const {
    const std::string current = chosen.empty() ? text(root, "current-context") : chosen;
    if (current.empty()) throw BadInput("current-context is not set");
    const YAML::Node context = find_named(root, "context", current);
    Config config{.server = read_server(find_named(root, "cluster", text(context, "cluster")))};
    if (const std::string name = text(context, "user"); !name.empty()) {
      const YAML::Node user = find_named(root, "user", name);
      config.user =
          in_context("user " + quote(name), [&] { return read_user(user, config.server); });
    }
    if (!text(context, "namespace").empty()) config.ns = text(context, "namespace");
    return config;
  }

 private:
  std::string resolve(const std::string& path) const {
    return path.empty() ? "" : directory_ / path;
  }

  Secret read_pem(const YAML::Node& parent, const std::string& key) const {
    const std::string base64 = text(parent, key + "-data");
    if (base64.empty()) return {.file = resolve(text(parent, key))};
    const std::vector<unsigned char> bytes = YAML::DecodeBase64(base64);
    if (bytes.empty()) throw BadInput("{}-data is not base64", key);
    return {.value = {bytes.begin(), bytes.end()}};
  }

  Server read_server(const YAML::Node& cluster) const {
    Server server{.url = std::string(trim(text(cluster, "server"))),
                  .authority = read_pem(cluster, "certificate-authority"),
                  .insecure = flag(cluster, "insecure-skip-tls-verify"),
                  .tls_name = text(cluster, "tls-server-name"),
                  .proxy_url = text(cluster, "proxy-url")};
    server.url.erase(server.url.find_last_not_of('/') + 1);
    if (server.url.empty()) throw BadInput("the cluster has no server");
    if (server.url.find("://") == std::string::npos) server.url.insert(0, "https://");
    if (!server.url.starts_with("https://") && !server.url.starts_with("http://")) {
      throw BadInput("server: {} is not an https:// or http:// URL", quote(server.url));
    }
    return server;
  }

  User read_user(const YAML::Node& node, const Server& server) const {
    if (!child(node, "auth-provider").IsNull()) {
      throw BadInput(
          "auth-provider is not supported; use an exec plugin, a token or a certificate");
    }
    if (!child(node, "as-user-extra").IsNull()) throw BadInput("as-user-extra is not supported");
    User user{.token = {text(node, "token"), resolve(text(node, "tokenFile"))},
              .certificate = read_pem(node, "client-certificate"),
              .key = read_pem(node, "client-key"),
              .username = text(node, "username"),
              .password = text(node, "password")};
    if (const YAML::Node exec = child(node, "exec"); !exec.IsNull()) {
      user.exec = read_exec(exec, server);
    }
    const auto impersonate = [&](std::string_view header, const std::string& value) {
      if (!value.empty()) {
        user.impersonation_headers.push_back(
            fmt::format("Impersonate-{}: {}", header, printable(value)));
      }
    };
    impersonate("User", text(node, "as"));
    impersonate("Uid", text(node, "as-uid"));
    for (const YAML::Node& group : child(node, "as-groups")) impersonate("Group", group.Scalar());
    return user;
  }

  ExecPlugin read_exec(const YAML::Node& node, const Server& server) const {
    if (text(node, "interactiveMode") == "Always") {
      throw BadInput("exec: interactiveMode Always is not supported, as a plugin gets no terminal");
    }
    const std::string program = text(node, "command");
    if (program.empty()) throw BadInput("exec: command is missing");
    ExecPlugin plugin{.api_version = text(node, "apiVersion"),
                      .install_hint = text(node, "installHint")};
    Command& command = plugin.command;
    command.arguments.push_back(program.find('/') == std::string::npos ? program
                                                                       : resolve(program));
    for (const YAML::Node& argument : child(node, "args")) {
      command.arguments.push_back(argument.Scalar());
    }
    for (const YAML::Node& entry : child(node, "env")) {
      command.environment[text(entry, "name")] = text(entry, "value");
    }

    JsonValue spec = {{"interactive", false}};
    if (flag(node, "provideClusterInfo")) {
      const std::string pem = server.authority.read();
      const std::vector<unsigned char> bytes(pem.begin(), pem.end());
      spec["cluster"] = {
          {"server", server.url},
          {"tls-server-name", server.tls_name},
          {"insecure-skip-tls-verify", server.insecure},
          {"certificate-authority-data", YAML::EncodeBase64(bytes.data(), bytes.size())},
          {"proxy-url", server.proxy_url}};
    }
    command.environment["KUBERNETES_EXEC_INFO"] =
        to_text({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
    return plugin;
  }

  fs::path directory_;
};

}  // namespace

std::string Secret::read() const { return file.empty() ? value : read_file(file); }

Config read_kubeconfig(const fs::path& path, const std::string& context) {
  const std::string content = normalize_text(read_file(path));
  return in_context(path.string(), [&] {
    try {
      return KubeconfigReader(fs::absolute(path).parent_path()).read(YAML::Load(content), context);
    } catch (const YAML::Exception& error) {
      throw BadInput("line {}: not a valid kubeconfig: {}", error.mark.line + 1,
                     printable(error.msg));
    }
  });
}

Config in_cluster_config(const fs::path& account) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    throw BadInput("not in a cluster (KUBERNETES_SERVICE_HOST is not set); give --kubeconfig");
  }
  const bool ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  Config config{.server = {.url = ipv6 ? fmt::format("https://[{}]:{}", host, port)
                                       : fmt::format("https://{}:{}", host, port),
                           .authority = {.file = account / "ca.crt"}},
                .user = {.token = {.file = account / "token"}}};
  if (fs::exists(account / "namespace")) config.ns = trim(read_file(account / "namespace"));
  return config;
}

}  // namespace weft::kube
