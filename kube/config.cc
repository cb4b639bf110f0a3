#include "kube/config.h"

#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <map>

#include "base/encoding.h"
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

// What is likely to be wrong, if the text is not YAML.
std::string_view hint_for(std::string_view content) {
  if (trim(content).starts_with("```")) return "; delete the lines of backticks around it";
  return content.find("\n\t") == std::string_view::npos ? "" : "; indent with spaces, not tabs";
}

// Runs `read`, and names the file in any refusal.
template <typename Read>
auto in_kubeconfig(const fs::path& path, const Read& read, std::string_view syntax_hint = "") {
  return in_context(printable(path.string()), [&] {
    try {
      return read();
    } catch (const YAML::Exception& error) {
      throw BadInput("line {}: not a valid kubeconfig: {}{}", error.mark.line + 1,
                     printable(error.msg), syntax_hint);
    }
  });
}

// Reads a cluster or a user. Its relative paths start from the directory of its own file.
class EntryReader {
 public:
  explicit EntryReader(const fs::path& file) : directory_(fs::absolute(file).parent_path()) {}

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

 private:
  std::string resolve(const std::string& path) const {
    return path.empty() ? "" : directory_ / path;
  }

  Secret read_pem(const YAML::Node& parent, const std::string& key) const {
    const std::string base64 = text(parent, key + "-data");
    if (base64.empty()) return {.file = resolve(text(parent, key))};
    const int line = child(parent, key + "-data").Mark().line + 1;
    return in_context(fmt::format("line {}: {}-data", line, key), [&] {
      Secret secret{.value = decode_base64(base64)};
      if (secret.value.empty()) throw BadInput("it is blank");
      return secret;
    });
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
      spec["cluster"] = {{"server", server.url},
                         {"tls-server-name", server.tls_name},
                         {"insecure-skip-tls-verify", server.insecure},
                         {"certificate-authority-data", encode_base64(server.authority.read())},
                         {"proxy-url", server.proxy_url}};
    }
    command.environment["KUBERNETES_EXEC_INFO"] =
        to_text({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
    return plugin;
  }

  fs::path directory_;
};

// Several files, merged as kubectl merges them: the first file to set current-context, or to have a
// context, cluster or user of some name, gives the whole of it.
class Kubeconfigs {
 public:
  void add(const fs::path& path) {
    const std::string content = normalize_text(read_text_file(path));
    const auto take_entries = [&] {
      const YAML::Node root = YAML::Load(content);
      if (!root.IsNull() && !root.IsMap()) {
        throw BadInput("not a valid kubeconfig: expected keys such as `clusters`");
      }
      if (current_.empty()) current_ = text(root, "current-context");
      for (const std::string kind : {"context", "cluster", "user"}) {
        for (const YAML::Node& entry : child(root, kind + 's')) {
          entries_.try_emplace({kind, text(entry, "name")}, Named{path, child(entry, kind)});
        }
      }
    };
    in_kubeconfig(path, take_entries, hint_for(content));
    paths_.push_back(printable(path.string()));
  }

  bool empty() const { return paths_.empty(); }

  Config read(const std::string& chosen) const {
    const std::string current = chosen.empty() ? current_ : chosen;
    if (current.empty()) throw BadInput("{}: current-context is not set", join(paths_, ", "));
    const auto of_context = [&](const std::string& key) {
      return read_named("context", current, [&](const Named& it) { return text(it.node, key); });
    };
    Config config{.server = read_named("cluster", of_context("cluster"), [](const Named& it) {
                    return EntryReader(it.file).read_server(it.node);
                  })};
    if (const std::string user = of_context("user"); !user.empty()) {
      config.user = read_named("user", user, [&](const Named& it) {
        return EntryReader(it.file).read_user(it.node, config.server);
      });
    }
    if (const std::string ns = of_context("namespace"); !ns.empty()) config.ns = ns;
    return config;
  }

 private:
  struct Named {
    fs::path file;
    YAML::Node node;
  };

  template <typename Read>
  std::invoke_result_t<Read, Named> read_named(const std::string& kind, const std::string& name,
                                               const Read& read) const {
    const auto found = entries_.find({kind, name});
    if (found == entries_.end()) {
      throw BadInput("{}: there is no {} named {}", join(paths_, ", "), kind, quote(name));
    }
    return in_kubeconfig(found->second.file, [&] {
      return in_context(kind + ' ' + quote(name), [&] { return read(found->second); });
    });
  }

  std::vector<std::string> paths_;  // For messages.
  std::string current_;
  std::map<std::pair<std::string /*kind*/, std::string /*name*/>, Named> entries_;
};

}  // namespace

std::string Secret::read() const { return file.empty() ? value : read_file(file); }

Config read_kubeconfig(const fs::path& path, const std::string& context) {
  Kubeconfigs files;
  files.add(path);
  return files.read(context);
}

std::optional<Config> merge_kubeconfigs(std::string_view paths, const std::string& context) {
  Kubeconfigs files;
  for (const std::string_view path : split(paths, ':')) {
    // A file that may exist but cannot be looked at is read, so that the reason is reported.
    if (std::error_code error; fs::exists(path, error) || error) files.add(path);
  }
  if (files.empty()) return std::nullopt;
  return files.read(context);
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
