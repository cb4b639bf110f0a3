#include "agent/agent.h"

#include <thread>
#include <utility>

#include "agent/kubelet.h"
#include "agent/publisher.h"
#include "base/files.h"

namespace weft {
namespace {

// A restarted kubelet admits its pods again within a second, and fails those whose plugin is not
// back by then.
constexpr Duration kSocketCheckPeriod = 50ms;

// A refusal fails the pod for good, so an API server that is briefly away is waited for.
constexpr Duration kPatienceAtAdmission = 20s;

// One device plugin for each resource, for as long as the kubelet listens.
class Allocator {
 public:
  Allocator(const AgentOptions& options, NodeApi& api, const Hardware& hardware)
      : options_(options),
        directory_(std::filesystem::path(options.kubelet_directory) / "device-plugins"),
        api_(api),
        hardware_(hardware) {}

  void run(const std::stop_token& stop) {
    Complaints complaints("cannot register with the kubelet, and will try again");
    while (sleep_for(kSocketCheckPeriod, stop)) {
      follow_hardware();
      complaints.attempt([this] { connect(); });
    }
  }

 private:
  // A resource that is gone is offered with no devices, which the kubelet then shows as 0.
  void follow_hardware() {
    const auto inventory = hardware_.inventory();
    if (std::exchange(offered_, inventory) == inventory) return;
    for (auto& [resource, devices] : offers_) devices.clear();
    for (auto& [resource, devices] : list_offers(*inventory)) {
      offers_[resource] = std::move(devices);
    }
    for (auto& [resource, plugin] : plugins_) plugin.offer(offers_[resource]);
  }

  void connect() {
    std::erase_if(plugins_, [](const auto& each) { return !each.second.is_connected(); });
    if (plugins_.size() == offers_.size()) return;
    if (std::error_code error; !std::filesystem::is_socket(directory_ / "kubelet.sock", error)) {
      throw BadInput("there is no socket kubelet.sock in {}", directory_.native());
    }
    const DevicePlugin::Callbacks callbacks{
        [this](const DeviceQuestion& question) {
          return choose_devices(hardware_.inventory()->topology, look(), question);
        },
        [this](const std::string& resource, std::span<const std::string> ids) {
          const NodeView view = look();
          refuse_double_use(hardware_.inventory()->topology, view, resource, ids);
          const Resources asked = is_share(resource)
                                      ? find_admittee(view, resource, ids.size()).container->asked
                                      : Resources();
          return hand_over(*hardware_.inventory(), options_.handover, resource, ids, asked);
        }};
    for (const auto& [resource, devices] : offers_) {
      if (!plugins_.try_emplace(resource, directory_, resource, devices, callbacks).second) {
        continue;
      }
      log::info("registered with the kubelet", {{"resource", resource}});
    }
  }

  NodeView look() const {
    for (const Time deadline = steady_now() + kPatienceAtAdmission;; sleep_for(100ms)) {
      try {
        NodeView view{.pods = api_.list_pods(),
                      .listed = list_kubelet_pods(options_.kubelet_directory)};
        if (const auto file = directory_ / "kubelet_internal_checkpoint";
            std::filesystem::exists(file)) {
          const JsonDocument checkpoint(read_file(file));
          view.checkpoint = decode_checkpoint(checkpoint.root());
        }
        return view;
      } catch (const BadInput&) {
        if (steady_now() >= deadline) throw;
      }
    }
  }

  const AgentOptions& options_;
  const std::filesystem::path directory_;
  NodeApi& api_;
  const Hardware& hardware_;
  std::shared_ptr<const Inventory> offered_;
  Offers offers_;
  std::map<std::string, DevicePlugin> plugins_;
};

}  // namespace

void run_agent(const AgentOptions& options, const std::stop_token& stop) {
  log::info("starting", {{"node", options.node},
                         {"mode", options.mode == AgentMode::allocate ? "allocate" : "discover"}});
  NodeApi api(options.cluster, options.node);
  Hardware hardware(options.hardware);
  Publisher publisher(options, api, hardware);
  // First, so that a GPU which failed under the last agent is not offered. If the API server is
  // away, the kubelet must not wait; no pod is admitted without it anyway.
  publisher.read_node();
  const std::jthread watching([&] { hardware.run(stop); });
  const std::jthread publishing([&] { publisher.run(stop); });
  if (options.mode == AgentMode::allocate) Allocator(options, api, hardware).run(stop);
}

}  // namespace weft
