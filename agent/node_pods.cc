#include "agent/node_pods.h"

#include "codec/k8s/effective_request.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/keys.h"

namespace weft {

std::vector<NodePod> decode_node_pods(Json list) {
  std::vector<NodePod> pods;
  for (const Json pod : list["items"].items()) {
    const std::string_view phase = pod["status"]["phase"].text();
    if (phase == "Succeeded" || phase == "Failed") continue;
    const Json metadata = pod["metadata"];
    const Json annotations = metadata["annotations"];
    // The kubelet knows a static pod by another UID than the API server does.
    const Json own_uid = annotations["kubernetes.io/config.mirror"];
    NodePod& read = pods.emplace_back(NodePod{
        .uid = (own_uid ? own_uid : metadata["uid"]).string(),
        .path = metadata["namespace"].string() + '/' + metadata["name"].string(),
        .stated =
            Holding::parse(annotations[keys::kGpus].text(), annotations[keys::kSlices].text()),
        .asked = decode_effective_request(pod).resources,
        .is_running = phase == "Running",
        .queue = annotations[keys::kBoundQueue].string()});
    for (const std::string_view kind : {"initContainers", "containers"}) {
      for (const Json container : pod["spec"][kind].items()) {
        Resources& asked =
            read.containers.emplace_back(NodePod::Container{container["name"].string()}).asked;
        for (const auto& [resource, amount] : container["resources"]["limits"].members()) {
          if (decode_amount(amount) > 0) asked.others.emplace(resource, decode_amount(amount));
        }
      }
    }
  }
  return pods;
}

Checkpoint decode_checkpoint(Json file) {
  Checkpoint checkpoint;
  for (const Json entry : file["Data"]["PodDeviceEntries"].items()) {
    auto& ids = checkpoint[entry["PodUID"].string()][entry["ContainerName"].string()]
                          [entry["ResourceName"].string()];
    for (const auto& [numa, some] : entry["DeviceIDs"].members()) {
      for (const Json id : some.items()) ids.emplace(id.text());
    }
  }
  return checkpoint;
}

}  // namespace weft
