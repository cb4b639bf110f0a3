#include "codec/k8s/effective_request.h"

#include <algorithm>

#include "codec/k8s/fields.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

bool is_sidecar(Json init_container) { return init_container["restartPolicy"].text() == "Always"; }

// Each container's amounts are capped, but thousands of containers could overflow their sum.
void cap(Resources& sum) {
  for (std::int64_t* amount : {&sum.gpus, &sum.cpu_milli, &sum.memory_bytes, &sum.pods}) {
    *amount = std::min(*amount, kMaxAmount);
  }
  for (auto& [name, amount] : sum.others) amount = std::min(amount, kMaxAmount);
}

GpuVendor find_vendor(Json spec) {
  const auto asks_for = [&](std::string_view resource) {
    for (const std::string_view list : {"containers", "initContainers"}) {
      for (const Json container : spec[list].items()) {
        const Json resources = container["resources"];
        if (decode_amount(resources["limits"][resource]) +
                decode_amount(resources["requests"][resource]) >
            0) {
          return true;
        }
      }
    }
    return false;
  };
  return asks_for(keys::kAmdGpu) && !asks_for(keys::kNvidiaGpu) ? GpuVendor::amd
                                                                : GpuVendor::nvidia;
}

// Replaces the amounts in `resources` that `list` names and `applies` accepts.
template <typename Applies>
void override_with(Resources& resources, Json list, GpuVendor vendor, const Applies& applies) {
  const Resources stated = decode_resources(list, vendor);
  for (const auto& [name, quantity] : list.members()) {
    if (!applies(name)) continue;
    if (name == "cpu") resources.cpu_milli = stated.cpu_milli;
    if (name == "memory") resources.memory_bytes = stated.memory_bytes;
    resources.others.erase(std::string(name));
    if (stated.other(name) > 0) resources.others.emplace(name, stated.other(name));
  }
  resources.gpus = std::max(resources.gpus, stated.gpus);
}

class PodReader {
 public:
  explicit PodReader(Json pod) : pod_(pod), vendor_(find_vendor(pod["spec"])) {
    resize_is_infeasible_ =
        std::ranges::any_of(pod["status"]["conditions"].items(), [](Json condition) {
          return condition["type"].text() == "PodResizePending" &&
                 condition["reason"].text() == "Infeasible";
        });
  }

  Request read() const {
    const Json spec = pod_["spec"];
    Request request{.vendor = vendor_};
    Resources startup_peak;
    for (const Json container : spec["initContainers"].items()) {
      if (is_sidecar(container)) {
        add_long_running(request, container, "initContainerStatuses");
      } else {
        Resources with_earlier_sidecars = stated(container);
        startup_peak.raise_to(with_earlier_sidecars += request.resources);
      }
    }
    for (const Json container : spec["containers"].items()) {
      add_long_running(request, container, "containerStatuses");
    }
    request.resources.raise_to(startup_peak);

    override_with(request.resources, spec["resources"]["requests"], vendor_,
                  [](std::string_view name) {
                    return name == "cpu" || name == "memory" || name.starts_with("hugepages-");
                  });
    request.resources += decode_resources(spec["overhead"], vendor_);
    request.resources.pods = 1;
    return request;
  }

 private:
  // A missing request defaults to the limit. The API server does that for live pods, but a manifest
  // has not been through the API server.
  Resources stated(Json container) const {
    Resources resources = decode_resources(container["resources"]["limits"], vendor_);
    override_with(resources, container["resources"]["requests"], vendor_,
                  [](auto) { return true; });
    return resources;
  }

  void add_long_running(Request& request, Json container, std::string_view statuses) const {
    Resources resources = stated(container);
    for (const Json status : pod_["status"][statuses].items()) {
      if (status["name"].text() != container["name"].text() || !status["resources"]) continue;
      // Only CPU and memory can be resized.
      if (resize_is_infeasible_) resources.cpu_milli = resources.memory_bytes = 0;
      resources.raise_to(decode_resources(status["resources"]["requests"], vendor_));
      resources.raise_to(decode_resources(status["allocatedResources"], vendor_));
    }
    cap(request.resources += resources);

    for (const Json port : container["ports"].items()) {
      HostPort host{.port = static_cast<int>(port["hostPort"].integer())};
      if (port["protocol"]) host.protocol = port["protocol"].text();
      if (port["hostIP"].text() != "0.0.0.0") host.address = port["hostIP"].text();
      if (host.port > 0) request.ports.push_back(std::move(host));
    }
  }

  Json pod_;
  GpuVendor vendor_;
  bool resize_is_infeasible_;
};

}  // namespace

Request decode_effective_request(Json pod) { return PodReader(pod).read(); }

}  // namespace weft
