// DRA objects with defaults, shaped like those of NVIDIA's driver and of DRANET.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "placement/model/claims.h"

namespace weft {

inline constexpr const char* kGpuClass = "gpu.nvidia.com";

struct MakeDevice : dra::Device {
  MakeDevice(std::string_view its_driver, std::string its_name) {
    driver = its_driver;
    name = std::move(its_name);
  }
  static MakeDevice gpu(int minor, const std::string& product = "H100") {
    return MakeDevice(dra::kNvidiaDriver, fmt::format("gpu-{}", minor))
        .with("type", "gpu")
        .with("productName", product);
  }
  // It takes `size` of its card's eight memory slices, from `start` on.
  static MakeDevice mig(int minor, int compute, int start, int size) {
    MakeDevice device(dra::kNvidiaDriver,
                      fmt::format("gpu-{}-mig-{}g-0-{}", minor, compute, start));
    device.with("type", "mig").with("profile", fmt::format("{}g", compute));
    return device.with("parentUUID", fmt::format("GPU-{}", minor)).covers(minor, start, size);
  }
  static MakeDevice nic(int number) {
    return MakeDevice(dra::kNetworkDriver, fmt::format("nic-{}", number))
        .with("rdmaDevice", fmt::format("mlx5_{}", number));
  }

  MakeDevice& with(std::string_view key, dra::Attribute value) {
    return attributes[dra::qualify(driver, key)] = std::move(value), *this;
  }
  MakeDevice& under_root(int root, std::int64_t numa = 0) {
    return with("resource.kubernetes.io/pcieRoot", fmt::format("pci0000:{:02x}", root))
        .with("resource.kubernetes.io/numaNode", numa);
  }
  MakeDevice& covers(int minor, int start, int size) {
    for (int slice = start; slice < start + size; ++slice) {
      counters[fmt::format("gpu-{}", minor)][fmt::format("memory-slice-{}", slice)] = 1000;
    }
    return *this;
  }
  MakeDevice& shared(dra::Capacity memory) {
    return is_shareable = true, capacities["memory"] = std::move(memory), *this;
  }
  MakeDevice& tainted(const std::string& key, const std::string& effect = "NoSchedule") {
    return taints.push_back({key, "", effect}), *this;
  }
};

// A pool of one slice, named after its node. Its counter sets are those that its devices consume.
inline dra::ResourceSlice make_slice(const std::string& node,
                                     const std::vector<dra::Device>& devices) {
  static dra::DeviceInterner interner;
  const std::string& driver = devices.front().driver;
  dra::ResourceSlice slice{
      .uid = node + '/' + driver, .name = node, .driver = driver, .pool = node};
  for (const dra::Device& device : devices) {
    for (const auto& [set, amounts] : device.counters) {
      slice.counter_sets[set].insert(amounts.begin(), amounts.end());
    }
    slice.devices.push_back(interner.publish(device, node));
  }
  return slice;
}

inline std::vector<dra::Device> make_gpus(int count, const std::string& product = "H100") {
  std::vector<dra::Device> gpus;
  gpus.reserve(static_cast<std::size_t>(count));
  for (int minor = 0; minor < count; ++minor) gpus.push_back(MakeDevice::gpu(minor, product));
  return gpus;
}

inline dra::DeviceClass make_class(const std::string& name, const std::string& selector) {
  return {.uid = "class/" + name, .name = name, .selectors = {dra::Selector(selector)}};
}

inline dra::DeviceClass make_gpu_class(const std::string& name = kGpuClass,
                                       const std::string& type = "gpu") {
  return make_class(name,
                    fmt::format("device.driver == '{0}' && device.attributes['{0}'].type == '{1}'",
                                kGpuClass, type));
}

struct MakeRequest : dra::DeviceRequest {
  explicit MakeRequest(int its_count, const std::string& its_class = kGpuClass) {
    class_name = its_class;
    count = its_count;
  }
  MakeRequest& where(const std::string& selector) {
    return selectors.emplace_back(selector), *this;
  }
  // For an attribute of NVIDIA's driver.
  MakeRequest& whose(const std::string& attribute, const std::string& value) {
    return where(fmt::format("device.attributes['{}'].{} == '{}'", kGpuClass, attribute, value));
  }
  MakeRequest& all() { return wants_all = true, *this; }
  MakeRequest& memory(std::int64_t amount) { return capacity["memory"] = amount, *this; }
  MakeRequest& tolerating(const std::string& key) {
    return tolerations.push_back({.key = key, .any_value = true}), *this;
  }
};

// Its requests are named r0, r1 and so on.
struct MakeClaim : ResourceClaim {
  explicit MakeClaim(const std::string& its_name) {
    uid = "claim/" + its_name;
    ns = "default";
    name = its_name;
  }
  MakeClaim(const std::string& its_name, int gpus) : MakeClaim(its_name) {
    asks({MakeRequest(gpus)});
  }

  MakeClaim& asks(std::vector<dra::DeviceRequest> alternatives) {
    dra::ClaimSpec changed = *spec;
    for (int i = 0; dra::DeviceRequest & each : alternatives) {
      each.name = fmt::format("r{}", changed.requests.size());
      if (alternatives.size() > 1) each.name += fmt::format("/a{}", i++);
    }
    changed.requests.push_back(std::move(alternatives));
    return spec = std::move(changed), *this;
  }
  MakeClaim& constrained(dra::Constraint constraint) {
    dra::ClaimSpec changed = *spec;
    changed.constraints.push_back(std::move(constraint));
    return spec = std::move(changed), *this;
  }
  MakeClaim& not_understood() {
    dra::ClaimSpec changed = *spec;
    changed.delegation = "it has a strange selector";
    return spec = std::move(changed), *this;
  }
  MakeClaim& allocated(const std::string& its_node, const std::vector<std::string>& gpus) {
    is_allocated = true;
    node = its_node;
    nodes = {{.name = {{"metadata.name", Requirement::Operator::in, {node}}}}};
    for (const std::string& gpu : gpus) devices.push_back({{kGpuClass, node, gpu}, "r0"});
    return *this;
  }
  MakeClaim& reserved_for(const std::string& pod) {
    finalizers = {std::string(kClaimFinalizer)};
    return consumers.push_back(pod), *this;
  }
};

}  // namespace weft
