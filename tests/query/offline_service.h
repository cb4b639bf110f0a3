// A QueryService over some objects, queried as the command line does with --direct.
#pragma once

#include <fmt/core.h>

#include "codec/stored/snapshot.h"
#include "demo/manifest.h"
#include "query/dry_run.h"
#include "query/messages.h"
#include "query/query_service.h"

namespace weft {

using sim::Manifest;

inline Manifest running(Manifest pod, const std::string& node, const std::string& gpus) {
  return pod.merge(fmt::format(R"({{"spec":{{"nodeName":"{}"}}}})", node)).key("gpus", gpus);
}

inline Manifest in_namespace(Manifest pod, const std::string& ns) {
  return pod.merge(fmt::format(R"({{"metadata":{{"namespace":"{}"}}}})", ns));
}

class OfflineService {
 public:
  static constexpr Time kNow = std::chrono::sys_days(std::chrono::year(2026) / 3 / 10) + 12h;

  OfflineService(std::initializer_list<Manifest> objects) {
    for (const Manifest& object : objects) add(object);
  }

  void add(Manifest object) {
    std::string collection = object.kind() == "Pod" ? "/api/v1/pods" : object.collection();
    if (object.kind() == "ResourceClaim") collection = "/apis/resource.k8s.io/v1/resourceclaims";
    objects_[collection].push_back(
        object
            .merge(fmt::format(R"({{"metadata":{{"uid":"{}","creationTimestamp":"{}"}}}})",
                               object.name(), format_time(kNow - 1h + 1s * ++added_)))
            .json());
  }

  // Adds the page as it is, with the name and the namespace that it has.
  void add_config_map(std::string json) {
    objects_["/api/v1/namespaces/default/configmaps"].push_back(std::move(json));
  }

  // The objects pass through a snapshot, so that every test case also covers snapshots.
  std::string snapshot() const {
    const auto list = [this](std::string_view collection, const auto& each) {
      const auto found = objects_.find(collection);
      for (const std::string& text :
           found != objects_.end() ? found->second : std::vector<std::string>()) {
        const JsonDocument object(text);
        each(object.root());
      }
      return true;
    };
    return encode_snapshot(list, {"default", "weft"}, kNow, {});
  }

  template <typename Response>
  Response ask(std::string_view method, const google::protobuf::Message& request) const {
    const Snapshot saved(snapshot());
    std::vector<std::string> warnings;
    DryRun dry_run(decode_state(saved.list, saved.weft, saved.taken_at, saved.memory, warnings));
    QueryService queries(
        saved.weft, [&](const auto& visit) { visit(dry_run.scheduler(), kNow); }, saved.list);
    return parse<Response>(queries.answer(method, request.SerializeAsString()));
  }

  v1::Workload explain(const std::string& name, const std::string& ns = "default") const {
    v1::ExplainRequest request;
    request.set_namespace_(ns);
    request.set_name(name);
    return ask<v1::ExplainResponse>("Explain", request).workloads(0);
  }

  v1::PlanResponse plan(const std::string& manifests) const {
    v1::PlanRequest request;
    request.set_namespace_("default");
    request.set_manifests(manifests);
    return ask<v1::PlanResponse>("Plan", request);
  }

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> objects_;
  int added_ = 0;
};

}  // namespace weft
