#include "tests/e2e/stand_in_autoscaler.h"

#include <fmt/core.h>

#include <algorithm>

#include "codec/k8s/fields.h"

namespace weft {
namespace {

constexpr int kGpusOfANewNode = 8;

std::int64_t count_gpus_of(Json pod_spec) {
  return decode_amount(
      pod_spec["containers"].items().at(0)["resources"]["limits"]["nvidia.com/gpu"]);
}

bool causes_scale_up(Json pod) {
  const Json annotations = pod["metadata"]["annotations"];
  return !annotations["cluster-autoscaler.kubernetes.io/pod-scale-up-delay"] &&
         !annotations["autoscaling.x-k8s.io/consume-provisioning-request"] &&
         std::ranges::any_of(pod["status"]["conditions"].items(), [](Json condition) {
           return condition["type"].text() == "PodScheduled" &&
                  condition["reason"].text() == "Unschedulable";
         });
}

}  // namespace

int StandInAutoscaler::scan() {
  std::map<std::string, Host> hosts;
  const JsonDocument nodes = cluster_.must(kube::Call::get("/api/v1/nodes"));
  for (const Json node : nodes.root()["items"].items()) {
    hosts[node["metadata"]["name"].string()] = {
        decode_amount(node["status"]["allocatable"]["nvidia.com/gpu"]),
        decode_labels(node["metadata"]["labels"])};
  }
  std::vector<Demand> demands = read_pods(hosts);
  read_requests("v1/namespaces/default/provisioningrequests", demands);
  read_requests("v1beta1/namespaces/default/capacitybuffers", demands);
  for (const Demand& demand : demands) {
    auto host = std::ranges::find_if(hosts, [&](const auto& each) {
      return each.second.free_gpus >= demand.gpus && has_all(each.second.labels, demand.selector);
    });
    if (host == hosts.end()) {
      sim::Manifest node = sim::Manifest::node(fmt::format("added-{}", ++added_), kGpusOfANewNode);
      for (const auto& [key, value] : demand.selector) node.label(key, value);
      cluster_.create(node);
      host = hosts.emplace(node.name(), Host{kGpusOfANewNode, demand.selector}).first;
    }
    host->second.free_gpus -= demand.gpus;
  }
  return added_;
}

std::vector<StandInAutoscaler::Demand> StandInAutoscaler::read_pods(
    std::map<std::string, Host>& hosts) {
  std::vector<Demand> demands;
  const JsonDocument pods = cluster_.must(kube::Call::get("/api/v1/namespaces/default/pods"));
  for (const Json pod : pods.root()["items"].items()) {
    const Json node =
        pod["spec"]["nodeName"] ? pod["spec"]["nodeName"] : pod["status"]["nominatedNodeName"];
    if (node) {
      hosts[node.string()].free_gpus -= count_gpus_of(pod["spec"]);
    } else if (causes_scale_up(pod)) {
      demands.push_back({count_gpus_of(pod["spec"]), decode_labels(pod["spec"]["nodeSelector"])});
    }
  }
  return demands;
}

// Each request is served once, which is enough for a buffer that is deleted when it is used.
void StandInAutoscaler::read_requests(const std::string& collection, std::vector<Demand>& demands) {
  const std::string path = "/apis/autoscaling.x-k8s.io/" + collection;
  const kube::Reply reply = client_.send(kube::Call::get(path));
  if (!reply.ok()) return;
  const JsonDocument requests(reply.body);
  for (const Json request : requests.root()["items"].items()) {
    if (request["status"]) continue;
    const Json spec = request["spec"];
    for (const Json set : spec["podSets"] ? spec["podSets"].items() : std::vector{spec}) {
      const JsonDocument pod_template = cluster_.must(kube::Call::get(
          kube::object_path("default", "podtemplates", set["podTemplateRef"]["name"].text())));
      const Json pod_spec = pod_template.root()["template"]["spec"];
      demands.insert(demands.end(),
                     static_cast<std::size_t>(set["count"].integer(set["replicas"].integer())),
                     {count_gpus_of(pod_spec), decode_labels(pod_spec["nodeSelector"])});
    }
    cluster_.must(kube::Call::merge_patch(
        path + '/' + request["metadata"]["name"].string(),
        fmt::format(R"({{"status":{{"conditions":[{{"type":"{}","status":"True"}}]}}}})",
                    spec["podSets"] ? "Provisioned" : "ReadyForProvisioning")));
  }
}

}  // namespace weft
