#include "codec/k8s/scheduler_config.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace weft {
namespace {

bool uses_tls(const SchedulerConfigOptions& options) {
  return options.extender_url.starts_with("https://");
}

void validate(const SchedulerConfigOptions& options) {
  const std::string& url = options.extender_url;
  const std::string_view rest =
      std::string_view(url).substr(std::min(url.size(), url.find("//") + 2));
  if ((!uses_tls(options) && !url.starts_with("http://")) || rest.empty() ||
      rest.starts_with('/') || std::ranges::any_of(rest, [](char c) { return c <= ' '; })) {
    throw BadInput("{} is not a URL such as http://127.0.0.1:8888", quote(url));
  }
  if (options.scheduler_name.empty()) throw BadInput("the scheduler's name is empty");
  if (options.cert_file.empty() != options.key_file.empty()) {
    throw BadInput("a client certificate and its key must be given together");
  }
  if (!uses_tls(options) && !(options.ca_file.empty() && options.cert_file.empty())) {
    throw BadInput("certificates need an https:// URL");
  }
}

JsonValue build_extender(const SchedulerConfigOptions& options) {
  JsonValue extender = {
      {"urlPrefix", options.extender_url},
      {"filterVerb", "filter"},
      {"prioritizeVerb", "prioritize"},
      {"bindVerb", "bind"},
      {"preemptVerb", "preempt"},
      {"weight", 121},          // One point then outweighs all of kube-scheduler's own scores.
      {"httpTimeout", "300s"},  // A call to bind waits for the rest of its gang.
      {"nodeCacheCapable", options.node_cache_capable},
      // If the extender were ignorable, a rejected bind would fall through to the default binder.
      {"ignorable", false},
  };
  // Without a CA, enableHTTPS would turn verification off. If it is omitted, kube-scheduler uses
  // the system's root certificates.
  if (!options.ca_file.empty()) {
    extender["enableHTTPS"] = true;
    extender["tlsConfig"]["caFile"] = options.ca_file;
  }
  if (!options.cert_file.empty()) {
    extender["tlsConfig"]["certFile"] = options.cert_file;
    extender["tlsConfig"]["keyFile"] = options.key_file;
  }
  return extender;
}

JsonValue build(const SchedulerConfigOptions& options) {
  validate(options);
  JsonValue config = {
      {"apiVersion", "kubescheduler.config.k8s.io/v1"},
      {"kind", "KubeSchedulerConfiguration"},
      {"clientConnection", {{"qps", 500}, {"burst", 1000}}},
      // This kube-scheduler needs its own Lease, or it would compete with the default scheduler.
      {"leaderElection",
       {{"leaderElect", options.leader_elect},
        {"resourceName", options.scheduler_name + "-kube-scheduler"}}},
      // weft nominates the node, so a wider search would be wasted.
      {"percentageOfNodesToScore", 1},
  };
  if (!options.kubeconfig.empty()) config["clientConnection"]["kubeconfig"] = options.kubeconfig;
  JsonValue profile = {{"schedulerName", options.scheduler_name}};
  // From 1.36 on the plugin also preempts for pod groups, which only `multiPoint` turns off.
  for (const char* point : {"multiPoint", "postFilter"}) {
    profile["plugins"][point]["disabled"].push_back({{"name", "DefaultPreemption"}});
  }
  config["profiles"].push_back(std::move(profile));
  config["extenders"].push_back(build_extender(options));
  return config;
}

void emit(YAML::Emitter& out, const JsonValue& value) {
  if (value.is_string()) {
    // The emitter quotes what YAML's syntax requires, but not text that reads as another type.
    const YAML::Node text(value.get<std::string>());
    double number = 0;
    bool flag = false;
    if (YAML::convert<double>::decode(text, number) || YAML::convert<bool>::decode(text, flag)) {
      out << YAML::DoubleQuoted;
    }
    out << text.Scalar();
  } else if (value.is_structured()) {
    out << (value.is_array() ? YAML::BeginSeq : YAML::BeginMap);
    for (const auto& [key, item] : value.items()) {
      if (value.is_object()) out << key;
      emit(out, item);
    }
    out << (value.is_array() ? YAML::EndSeq : YAML::EndMap);
  } else {
    out << to_text(value);
  }
}

}  // namespace

std::string scheduler_config_yaml(const SchedulerConfigOptions& options) {
  YAML::Emitter out;
  emit(out, build(options));
  return fmt::format("{}\n", out.c_str());
}

std::string scheduler_config_json(const SchedulerConfigOptions& options) {
  return to_text(build(options), 2) + '\n';
}

}  // namespace weft
