#include "cli/discovery.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "codec/k8s/keys.h"
#include "kube/list.h"
#include "server/http/http_server.h"

namespace weft::cli {
namespace {

constexpr const char* kUsualNamespace = "weft-system";

// Lists the matching ConfigMaps of all namespaces. It finds none if the caller lacks permission.
void for_each_config_map(kube::Client& client, const std::string& query,
                         const std::function<void(Json)>& each) {
  std::ignore = kube::list_all(client, "/api/v1/configmaps?" + query, each);
}

std::string by_name(const std::string& name) {
  return "fieldSelector=" + kube::escape("metadata.name=" + name);
}

}  // namespace

Endpoint find_endpoint(kube::Client& client, const AskingFlags& flags, std::string& ns) {
  const std::string name = Endpoint::name_for(flags.scheduler_name);
  ns = flags.weft_namespace.empty() ? kUsualNamespace : flags.weft_namespace;
  const kube::Reply reply =
      client.send({.path = kube::object_path(ns, "configmaps", name), .timeout = 15s});
  if (reply.ok()) {
    const JsonDocument found(reply.body);
    return in_context("ConfigMap " + name, [&] { return decode_endpoint(found.root()); });
  }
  if (reply.status != 403 && reply.status != 404) {
    throw BadInput("cannot ask the API server: {}", reply.error());
  }

  // Anyone can make a ConfigMap of that name in a namespace of their own. So one that is found by
  // searching is used only if it is on loopback and is sent no credentials.
  std::vector<std::pair<std::string, Endpoint>> others;
  if (flags.weft_namespace.empty()) {
    for_each_config_map(client, by_name(name), [&](Json each) {
      others.emplace_back(each["metadata"]["namespace"].string(), decode_endpoint(each));
    });
  }
  if (others.size() == 1 && others[0].second.authority.empty() &&
      ListenAddress::parse(others[0].second.address).is_loopback()) {
    ns = others[0].first;
    return others[0].second;
  }
  if (!others.empty()) {
    throw BadInput(
        "there is no weft in namespace {}. If you trust the one in {}, give it as --weft-namespace",
        ns, quote(others[0].first));
  }
  throw BadInput(
      "found no weft in namespace {}: {}. Give --weft-namespace or --server, or read the cluster "
      "with --direct",
      quote(ns), reply.error());
}

std::string find_settings_namespace(kube::Client& client, const AskingFlags& flags) {
  if (const std::string& given = flags.weft_namespace; !given.empty()) {
    if (client.send(kube::Call::get("/api/v1/namespaces/" + kube::escape(given))).status == 404) {
      complain(fmt::format("warning: there is no namespace {}, and so no settings and no ledger",
                           quote(given)));
    }
    return given;
  }
  for (const std::string& query : {by_name(Endpoint::name_for(flags.scheduler_name)),
                                   "labelSelector=" + kube::escape(keys::kConfig)}) {
    std::set<std::string> found;
    for_each_config_map(client, query,
                        [&](Json each) { found.insert(each["metadata"]["namespace"].string()); });
    if (found.contains(kUsualNamespace)) break;
    if (found.size() > 1) {
      throw BadInput(
          "several namespaces have a weft or its settings, such as {}; give --weft-namespace",
          quote(*found.begin()));
    }
    if (found.size() == 1) return *found.begin();
  }
  return kUsualNamespace;
}

Tunnel::Tunnel(const Endpoint& endpoint, const std::string& ns, const AskingFlags& flags) {
  if (!find_program("kubectl")) throw BadInput("kubectl is not on PATH");
  Command command{{"kubectl", "port-forward", "--address=127.0.0.1", "--namespace=" + ns,
                   "pod/" + endpoint.pod, fmt::format(":{}", endpoint.pod_port)}};
  if (!flags.kubeconfig.empty()) command.arguments.push_back("--kubeconfig=" + flags.kubeconfig);
  if (!flags.context.empty()) command.arguments.push_back("--context=" + flags.context);
  kubectl_.emplace(command, directory_ / "log");

  constexpr std::string_view kLead = "Forwarding from ";
  for (const Time deadline = steady_now() + 20s;;) {
    const bool has_ended = kubectl_->wait(20ms) || steady_now() > deadline;
    const std::string log = read_file(directory_ / "log");
    if (has_ended) throw BadInput("{}", log.empty() ? "it does not answer" : clip(trim(log), 500));
    const std::size_t lead = log.find(kLead);
    const std::size_t end = log.find(" ->", lead);
    if (end == std::string::npos) continue;
    address_ = log.substr(lead + kLead.size(), end - lead - kLead.size());
    // Remove the directory now, because a streaming command ends by a signal and runs no
    // destructor.
    std::filesystem::remove_all(directory_ / "");
    return;
  }
}

}  // namespace weft::cli
