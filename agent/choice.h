// Steers the kubelet to the devices that a pod's Binding names, and tells where pods differ from
// it.
//
// No call of the kubelet's names the pod. But it admits one container at a time, and lists a pod
// from when its admission begins. So the container at hand is the one, of a listed pod, that asks
// for the resource and has none of it in the checkpoint. Where that is not exactly one, or its
// devices are not free, the answer is an error: a pod that fails is replaced, while one on
// another's GPUs is not.
#pragma once

#include "agent/devices.h"
#include "agent/node_pods.h"

namespace weft {

struct NodeView {
  std::vector<NodePod> pods;
  KubeletPods listed;
  Checkpoint checkpoint;
};

struct Admittee {
  const NodePod* pod = nullptr;
  const NodePod::Container* container = nullptr;
};

struct DeviceQuestion {
  std::string resource;
  std::vector<std::string> available;
  std::vector<std::string> must_include;
  std::size_t size = 0;
};

// These three throw BadInput.
Admittee find_admittee(const NodeView& view, const std::string& resource, std::size_t size);
std::vector<std::string> choose_devices(const Topology& topology, const NodeView& view,
                                        const DeviceQuestion& question);
// The kubelet takes whole cards and their shares for unrelated devices, and where a NUMA hint
// leaves it no choice, it picks them without asking.
void refuse_double_use(const Topology& topology, const NodeView& view, const std::string& resource,
                       std::span<const std::string> ids);

// By UID: the pods that hold something that their Binding does not name.
std::map<std::string, Holding> find_differences(const Topology& topology,
                                                std::span<const NodePod> pods,
                                                const KubeletPods& listed);

}  // namespace weft
