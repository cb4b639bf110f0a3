#include "agent/allocator.h"

#include <utility>

#include "agent/mps.h"
#include "base/files.h"

namespace weft {
namespace {

// A restarted kubelet admits its pods again within a second, and fails those whose plugin is not
// back by then.
constexpr Duration kSocketCheckPeriod = 50ms;

// A refusal fails the pod for good, so an API server that is briefly away is waited for.
constexpr Duration kPatienceAtAdmission = 20s;

}  // namespace

void Allocator::run(const std::stop_token& stop) {
  Complaints complaints("cannot register with the kubelet, and will try again");
  while (sleep_for(kSocketCheckPeriod, stop)) {
    follow_hardware();
    complaints.attempt([this] { connect(); });
  }
}

// A resource that is gone is offered with no devices, which the kubelet then shows as 0.
void Allocator::follow_hardware() {
  const auto inventory = hardware_.inventory();
  if (std::exchange(offered_, inventory) == inventory) return;
  for (auto& [resource, devices] : offers_) devices.clear();
  for (auto& [resource, devices] : list_offers(*inventory)) {
    offers_[resource] = std::move(devices);
  }
  for (auto& [resource, plugin] : plugins_) plugin.offer(offers_[resource]);
}

void Allocator::connect() {
  std::erase_if(plugins_, [](const auto& each) { return !each.second.is_connected(); });
  if (plugins_.size() == offers_.size()) return;
  if (std::error_code error; !std::filesystem::is_socket(directory_ / "kubelet.sock", error)) {
    throw BadInput("there is no socket kubelet.sock in {}", directory_.native());
  }
  const DevicePlugin::Callbacks callbacks{[this](const DeviceQuestion& question) {
                                            return choose_devices(hardware_.inventory()->topology,
                                                                  look(), question);
                                          },
                                          std::bind_front(&Allocator::admit, this)};
  for (const auto& [resource, devices] : offers_) {
    if (!plugins_.try_emplace(resource, directory_, resource, devices, callbacks).second) {
      continue;
    }
    log::info("registered with the kubelet", {{"resource", resource}});
  }
}

// A share on a node that claims MPS must not start without it, though the daemon has just gone.
Handover Allocator::admit(const std::string& resource, std::span<const std::string> ids) const {
  const auto inventory = hardware_.inventory();
  const NodeView view = look();
  refuse_double_use(inventory->topology, view, resource, ids);
  if (!is_share(resource)) return hand_over(*inventory, resource, ids, {});
  const RuntimeOptions& runtime = options_.hardware.runtime;
  if (inventory->runtime.has_mps) require_mps_daemon(runtime.locate(runtime.mps_directory));
  return hand_over(*inventory, resource, ids,
                   find_admittee(view, resource, ids.size()).container->asked);
}

NodeView Allocator::look() const {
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

}  // namespace weft
