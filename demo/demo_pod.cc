#include "demo/demo_pod.h"

#include <fmt/core.h>

#include "base/text.h"
#include "sim/traces.h"

namespace weft::sim {
namespace {

// The demo also runs without controllers, so it plays this ReplicaSet's part itself. The garbage
// collector spares the pods, since it cannot look for an owner in this API group.
constexpr std::string_view kOwnedByReplicaSet = R"({"metadata": {"ownerReferences": [
  {"apiVersion": "sim.weft.scheduler/v1", "kind": "ReplicaSet", "name": "search", "uid": "search",
   "controller": true}]}})";

}  // namespace

Manifest DemoPod::manifest() const {
  Manifest pod = part.empty() ? Manifest::pod(name, gpus).request("cpu", std::to_string(4 * gpus))
                              : Manifest::pod(name, 0).request(part, std::to_string(gpus));
  if (has_claim) pod = Manifest::pod(name, 0).claim(name);
  if (!locality.empty()) pod.key("require-locality", locality);
  if (!product.empty()) pod.select(kProductLabel, product);
  if (product.empty() && part.empty()) pod.select(kDemoSceneLabel, "placement");
  if (!rack.empty()) pod.select(kDemoRackLabel, rack);
  if (runs_for) pod.runs_for(*runs_for);
  if (!queue.empty()) pod.key("queue", queue);
  if (!max_runtime.empty()) pod.key("max-runtime", max_runtime);
  if (in_gang) pod.in_gang("llm", 2).key("require-topology", "rack");
  if (is_movable_replica) {
    pod.key("class", "inference").key("movable", "true").merge(kOwnedByReplicaSet);
  }
  return pod;
}

std::string DemoPod::describe_request() const {
  if (!part.empty()) return fmt::format("{}: {}", part, gpus);
  std::string text = count_of(gpus, product.empty() ? "GPU" : product);
  if (has_claim) text += ", by claim";
  if (in_gang) text += ", gang llm";
  if (!rack.empty()) text += ", rack " + rack;
  if (!locality.empty()) text += ", locality " + locality;
  if (!queue.empty()) text += ", queue " + queue;
  if (!max_runtime.empty()) text += ", max-runtime " + max_runtime;
  if (is_movable_replica) text += ", movable";
  return text;
}

}  // namespace weft::sim
