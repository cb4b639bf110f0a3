#include "agent/publisher.h"

#include <utility>

#include "agent/kubelet.h"
#include "base/json_writer.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/node.h"
#include "codec/k8s/node_annotations.h"
#include "topology/formats.h"

namespace weft {
namespace {

constexpr Duration kRecheckPeriod = 1min;
constexpr Duration kLookPeriod = 2s;
constexpr Duration kLeastBetweenReports = 10s;
constexpr Duration kReadPeriod = 5min;  // In case the node was made anew, or edited.
constexpr std::string_view kCliqueLabel = "nvidia.com/gpu.clique";

double jitter_for(const std::string& node) {
  return static_cast<double>(std::hash<std::string>()(node) % 1000) / 1000;
}

}  // namespace

Publisher::Publisher(const AgentOptions& options, NodeApi& api, Hardware& hardware,
                     UtilizationMeter& meter)
    : options_(options),
      api_(api),
      hardware_(hardware),
      meter_(meter),
      utilization_(api, meter, {options.idle_after, jitter_for(options.node), steady_now()}) {}

bool Publisher::read_node() {
  return of_the_node_.attempt([this] {
    const JsonDocument node = api_.get_node();
    const Json annotations = node.root()["metadata"]["annotations"];
    const std::optional<Topology> earlier = decode_node(node.root()).topology;
    topology_ = annotations[keys::kTopology].text();
    clique_ = earlier ? earlier->clique : "";
    clique_label_ = node.root()["metadata"]["labels"][kCliqueLabel].text();
    holdings_ = annotations[keys::kHeld].text();
    utilization_.observe_published(annotations[keys::kUtilization].text());
    note_requests(node.root());
    reported_.reset();
    read_again_at_ = steady_now() + kReadPeriod;
    if (!std::exchange(has_read_, true) && earlier) hardware_.remember(*earlier);
  });
}

void Publisher::note_requests(Json node) {
  const Json annotations = node["metadata"]["annotations"];
  const std::scoped_lock lock(mutex_);
  requests_ = {annotations[keys::kUtilizationRequest].string(),
               annotations[keys::kClearFaults].is_text()};
}

void Publisher::run(const std::stop_token& stop) {
  const auto watcher = api_.watch_node([this](Json node) { note_requests(node); });
  for (int failures = 0; sleep_for(backoff(failures, 250ms, 15s), stop);) {
    bool is_well = steady_now() < read_again_at_ || read_node();
    const auto inventory = hardware_.inventory();
    if (is_well) is_well = of_the_node_.attempt([&] { publish(inventory.get()); });
    failures = is_well ? 0 : failures + 1;
    if (!is_well || !inventory || steady_now() < look_again_at_) continue;
    look_again_at_ = steady_now() + kLookPeriod;
    of_the_pods_.attempt([&] { follow_pods(*inventory); });
  }
  of_the_node_.attempt([this] { utilization_.publish_last(steady_now()); });
}

// `inventory` is null while no GPU has been found.
void Publisher::publish(const Inventory* inventory) {
  std::unique_lock lock(mutex_);
  const Requests requests = requests_;
  requests_.clears_faults = false;
  lock.unlock();
  if (requests.clears_faults) {
    hardware_.clear_faults();
    api_.annotate_node(keys::kClearFaults, "");
    log::info("forgot the GPUs' XID and ECC errors, as the node's annotation asked");
  }
  if (inventory != nullptr) publish_topology(inventory->topology);
  utilization_.publish_if_due(requests.utilization, steady_now());
}

// A clique label is the agent's own if its topology has that clique. Another's is not removed.
void Publisher::publish_topology(const Topology& topology) {
  std::string text = write_topology_json(topology);
  if (text == topology_) return;
  JsonValue metadata = {{"annotations", {{keys::kTopology, text}}}};
  const bool writes_label =
      !topology.clique.empty() || (!clique_.empty() && clique_ == clique_label_);
  if (writes_label) metadata["labels"][kCliqueLabel] = or_removal(topology.clique);
  api_.patch_node(to_text({{"metadata", std::move(metadata)}}));
  topology_ = std::move(text);
  clique_ = topology.clique;
  if (writes_label) clique_label_ = clique_;
  log::info("published the topology", {{"gpus", std::to_string(topology.gpus.size())},
                                       {"healthy", std::to_string(topology.healthy().size())}});
}

void Publisher::follow_pods(const Inventory& inventory) {
  KubeletPods listed = to_own_ids(inventory, list_kubelet_pods(options_.kubelet_directory));
  // The kubelet's list has no UIDs, so a pod that came back under its name looks the same.
  const bool may_differ = !listed.empty() && steady_now() >= reported_at_ + kRecheckPeriod;
  if (listed == reported_ && !may_differ) return;
  const std::vector<NodePod> pods = api_.list_pods();
  meter_.set_holders(find_holders(inventory, pods, listed));
  const auto differences = find_differences(inventory.topology, pods, listed);
  std::string text = differences.empty() ? "" : encode_holdings(differences);
  if (text != holdings_) {
    api_.annotate_node(keys::kHeld, text);
    holdings_ = std::move(text);
    look_again_at_ = steady_now() + kLeastBetweenReports;
  }
  reported_ = std::move(listed);
  reported_at_ = steady_now();
}

}  // namespace weft
