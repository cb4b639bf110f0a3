#include "agent/publisher.h"

#include <utility>

#include "agent/kubelet.h"
#include "base/json_writer.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/node.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr Duration kRecheckPeriod = 1min;
constexpr Duration kLookPeriod = 2s;
constexpr Duration kLeastBetweenReports = 10s;
constexpr Duration kReadPeriod = 5min;  // In case the node was made anew, or edited.

}  // namespace

bool Publisher::read_node() {
  return of_the_node_.attempt([this] {
    const JsonDocument node = api_.get_node();
    const Json annotations = node.root()["metadata"]["annotations"];
    topology_ = annotations[keys::kTopology].text();
    holdings_ = annotations[keys::kHeld].text();
    reported_.reset();
    read_again_at_ = steady_now() + kReadPeriod;
    if (std::exchange(has_read_, true)) return;
    if (const auto earlier = decode_node(node.root()).topology) hardware_.remember(*earlier);
  });
}

void Publisher::run(const std::stop_token& stop) {
  for (int failures = 0; sleep_for(backoff(failures, 250ms, 15s), stop);) {
    bool is_well = steady_now() < read_again_at_ || read_node();
    const auto inventory = hardware_.inventory();
    if (is_well && inventory) is_well = of_the_node_.attempt([&] { publish_topology(*inventory); });
    failures = is_well ? 0 : failures + 1;
    if (!is_well || !inventory || steady_now() < look_again_at_) continue;
    look_again_at_ = steady_now() + kLookPeriod;
    of_the_pods_.attempt([&] { publish_holdings(*inventory); });
  }
}

void Publisher::publish_topology(const Inventory& inventory) {
  Topology topology = inventory.topology;
  topology.mode = options_.mode;
  if (options_.mode == AgentMode::allocate) topology.mps = !options_.handover.mps_directory.empty();
  std::string text = write_topology_json(topology);
  if (text == topology_) return;
  JsonValue metadata = {{"annotations", {{keys::kTopology, text}}}};
  if (!topology.clique.empty()) metadata["labels"]["nvidia.com/gpu.clique"] = topology.clique;
  api_.patch_node(to_text({{"metadata", std::move(metadata)}}));
  topology_ = std::move(text);
  log::info("published the topology", {{"gpus", std::to_string(topology.gpus.size())},
                                       {"healthy", std::to_string(topology.healthy().size())}});
}

void Publisher::publish_holdings(const Inventory& inventory) {
  KubeletPods listed = list_kubelet_pods(options_.kubelet_directory);
  std::erase_if(listed, [](const auto& pod) { return pod.second.empty(); });
  // The kubelet's list has no UIDs, so a pod that came back under its name looks the same.
  const bool may_differ = options_.mode == AgentMode::discover && !listed.empty();
  if (listed == reported_ && !(may_differ && steady_now() >= reported_at_ + kRecheckPeriod)) return;
  const auto differences = find_differences(inventory.topology, api_.list_pods(), listed);
  std::string text = differences.empty() ? "" : encode_holdings(differences);
  if (text != holdings_) {
    api_.patch_node(to_text(
        {{"metadata",
          {{"annotations", {{keys::kHeld, text.empty() ? JsonValue() : JsonValue(text)}}}}}}));
    holdings_ = std::move(text);
    look_again_at_ = steady_now() + kLeastBetweenReports;
  }
  reported_ = std::move(listed);
  reported_at_ = steady_now();
}

}  // namespace weft
