#include "codec/k8s/dra.h"

#include <algorithm>

#include "base/text.h"
#include "codec/k8s/fields.h"

namespace weft {
namespace {

// Each driver's name is also the name of its DeviceClass for whole GPUs.
constexpr std::string_view kNvidia = "gpu.nvidia.com";
constexpr std::string_view kAmd = "gpu.amd.com";

bool is_gpu_driver(std::string_view driver) { return driver == kNvidia || driver == kAmd; }

// Returns the compute slices in a MIG device's name, such as 3 for "gpu-0-mig-3g20gb-9-4", or
// nullopt for a whole GPU.
std::optional<std::int64_t> mig_slices_in(std::string_view device) {
  const std::size_t at = device.find("-mig-");
  if (at == std::string_view::npos) return std::nullopt;
  device.remove_prefix(at + 5);
  return std::clamp<std::int64_t>(parse_integer(device.substr(0, device.find('g'))).value_or(1), 1,
                                  7);
}

}  // namespace

DeviceClaim decode_device_claim(Json claim) {
  DeviceClaim out;
  for (const Json request : claim["spec"]["devices"]["requests"].items()) {
    // Only the first alternative in firstAvailable is counted. A request for "All" of a node's
    // devices counts as one device until the pod is bound.
    const std::vector<Json> alternatives = request["firstAvailable"].items();
    const Json exactly = alternatives.empty() ? request["exactly"] : alternatives.front();
    const std::string_view kind = exactly["deviceClassName"].text();
    if (exactly["adminAccess"].flag()) continue;
    const auto count = std::clamp<std::int64_t>(exactly["count"].integer(1), 0, 1024);
    if (is_gpu_driver(kind)) out.asked_gpus += count;
    if (kind == "mig.nvidia.com") out.asked_mig_instances += count;
    if (kind == kAmd) out.vendor = GpuVendor::amd;
  }
  const Json allocation = claim["status"]["allocation"];
  for (const Json result : allocation["devices"]["results"].items()) {
    if (!is_gpu_driver(result["driver"].text()) || result["adminAccess"].flag()) continue;
    const auto slices = mig_slices_in(result["device"].text());
    out.mig_slices += slices.value_or(0);
    if (!slices) out.gpus.push_back(result["device"].string());
  }
  if (const Json nodes = allocation["nodeSelector"]) out.nodes = decode_node_selector(nodes);
  const std::vector<Json> users = claim["status"]["reservedFor"].items();
  if (!users.empty()) out.first_user = users.front()["uid"].text();
  return out;
}

std::vector<std::string> decode_device_claim_names(Json pod) {
  std::vector<std::string> names;
  for (const Json list : {pod["spec"]["resourceClaims"], pod["status"]["resourceClaimStatuses"]}) {
    for (const Json claim : list.items()) {
      const std::string name = claim["resourceClaimName"].string();
      if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

// kube-scheduler allocates the ResourceClaim just before it calls bind, and that must not look like
// a change to the pod's request. So the allocated devices are counted only once the pod is bound.
void add_device_claim(PodSpec& pod, const DeviceClaim& claim) {
  const bool is_bound = !pod.node.empty();
  if (!claim.first_user.empty() && claim.first_user != pod.ref.uid) {
    if (claim.nodes && !is_bound) pod.request.rules.required.push_back(*claim.nodes);
    return;
  }
  const bool is_known = is_bound && (!claim.gpus.empty() || claim.mig_slices > 0);
  Resources more{.gpus = is_known ? std::ssize(claim.gpus) : claim.asked_gpus};
  more.others = {
      {std::string(kClaimedGpus), more.gpus},
      {std::string(kClaimedMigSlices), is_known ? claim.mig_slices : claim.asked_mig_instances}};
  pod.request.resources += more;
  if (claim.asked_gpus > 0) pod.request.vendor = claim.vendor;
  if (is_known) {
    pod.claimed_devices.insert(pod.claimed_devices.end(), claim.gpus.begin(), claim.gpus.end());
  }
}

std::optional<std::string> ResourceSlices::upsert(Json slice) {
  const Json spec = slice["spec"];
  const std::string node = spec["nodeName"].string();
  if (node.empty() || !is_gpu_driver(spec["driver"].text())) return std::nullopt;
  Slice read{spec["pool"]["name"].string(), spec["pool"]["generation"].integer()};
  for (const Json device : spec["devices"].items()) {
    const std::string name = device["name"].string();
    const std::string_view type = device["attributes"]["type"]["string"].text();
    if (type == "mig" || mig_slices_in(name)) {
      read.devices.has_mig = true;
    } else if (type != "vfio") {
      read.devices.gpus[name] = device["attributes"]["uuid"]["string"].text();
    }
  }
  const std::string uid = slice["metadata"]["uid"].string();
  slices_[node][uid] = std::move(read);
  return nodes_[uid] = node;
}

std::optional<std::string> ResourceSlices::remove(const std::string& uid) {
  const auto entry = nodes_.extract(uid);
  if (entry.empty()) return std::nullopt;
  slices_[entry.mapped()].erase(uid);
  if (slices_[entry.mapped()].empty()) slices_.erase(entry.mapped());
  return entry.mapped();
}

// Only a pool's newest generation counts.
DraDevices ResourceSlices::on(const std::string& node) const {
  DraDevices all;
  const auto slices = slices_.find(node);
  if (slices == slices_.end()) return all;
  std::map<std::string, std::int64_t> newest;
  for (const auto& [uid, slice] : slices->second) {
    newest[slice.pool] = std::max(newest[slice.pool], slice.generation);
  }
  for (const auto& [uid, slice] : slices->second) {
    if (slice.generation < newest[slice.pool]) continue;
    all.gpus.insert(slice.devices.gpus.begin(), slice.devices.gpus.end());
    all.has_mig = all.has_mig || slice.devices.has_mig;
  }
  return all;
}

}  // namespace weft
