#include "placement/state/device_needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "placement/cluster/device_layout.h"
#include "quota/amounts.h"

namespace weft {
namespace {

constexpr std::string_view kMigClass = "mig.nvidia.com";
constexpr std::size_t kMaxSurveys = 4096;

void delegate(dra::ClaimSpec& claim, std::string why) {
  if (!claim.is_delegated()) claim.delegation = std::move(why);
}

// A device of the kind that a vendor's own class selects, or else one that is no GPU.
dra::Device imagine_device(std::string_view class_name) {
  if (class_name == kMigClass) return {std::string(dra::kNvidiaDriver), "gpu-0-mig-1g"};
  return {std::string(class_name), "gpu-0"};
}

// A class of another name selects a vendor's GPUs by the driver's name.
std::string_view guess_class(const dra::DeviceRequest& request) {
  for (const std::string_view driver : {dra::kNvidiaDriver, dra::kAmdDriver}) {
    const auto names_it = [&](const dra::Selector& each) {
      return each.text().find(driver) != std::string::npos;
    };
    if (request.class_name != kMigClass && std::ranges::any_of(request.selectors, names_it)) {
      return driver;
    }
  }
  return request.class_name;
}

// Selects what a vendor's own class does, as far as the devices' types tell.
std::vector<dra::Selector> imagine_selectors(std::string_view class_name) {
  const dra::Device device = imagine_device(class_name);
  if (!device.is_gpu()) return {dra::Selector("false")};
  return {dra::Selector(fmt::format(
      "device.driver == '{0}' && cel.bind(its, device.attributes['{0}'], {1})", device.driver,
      class_name == kMigClass ? "has(its.type) && its.type == 'mig'"
                              : "!(has(its.type) && its.type in ['mig', 'vfio'])"))};
}

// The example has no identifiers, so a selector that reads them says nothing about it.
bool may_select(const dra::DeviceRequest& request, const dra::PublishedDevice& example) {
  return std::ranges::all_of(request.selectors, [&](const dra::Selector& selector) {
    return selector.reads_identifiers() || selector.evaluate(example).is_met;
  });
}

}  // namespace

DeviceNeedsBuilder::Result DeviceNeedsBuilder::add_claims(Request& request,
                                                          std::vector<dra::ClaimSpec> claims,
                                                          std::int64_t other_parts) {
  Result result;
  DeviceNeeds needs{.claims = std::move(claims), .other_parts = other_parts};
  for (dra::ClaimSpec& claim : needs.claims) {
    for (std::vector<dra::DeviceRequest>& alternatives : claim.requests) {
      for (dra::DeviceRequest& each : alternatives) {
        if (!add_class(each, claim)) result.missing_class = each.class_name;
        needs.reads_identifiers |=
            std::ranges::any_of(each.selectors, &dra::Selector::reads_identifiers);
      }
      GpuVendor vendor = request.vendor;
      count_request(alternatives, claim, needs, vendor, result);
      if (request.resources.gpus == 0) request.vendor = vendor;
    }
    std::ranges::stable_partition(claim.configs, &dra::DeviceConfig::is_from_class);
  }
  needs.least.gpu_parts += needs.other_parts;
  request.resources += needs.least;
  request.claims = share(std::move(needs));
  return result;
}

bool DeviceNeedsBuilder::add_class(dra::DeviceRequest& request, dra::ClaimSpec& claim) const {
  std::vector<dra::Selector>& selectors = request.selectors;
  if (!are_classes_known_) {
    delegate(claim, "weft may not list DeviceClasses");
    selectors = imagine_selectors(request.class_name);
    request.is_optional = !imagine_device(request.class_name).is_gpu();
    return true;
  }
  const dra::DeviceClass* its_class = catalog_.find_class(request.class_name);
  if (its_class == nullptr) return false;
  selectors.insert(selectors.begin(), its_class->selectors.begin(), its_class->selectors.end());
  for (const dra::DeviceConfig& config : its_class->configs) {
    claim.configs.push_back({{request.name}, config.opaque_json, /*is_from_class=*/true});
  }
  if (!its_class->delegation.empty()) {
    delegate(claim,
             fmt::format("DeviceClass {}: {}", quote(its_class->name), its_class->delegation));
  }
  return true;
}

// Adds the least that any alternative takes, and the most that one could take of remote devices.
void DeviceNeedsBuilder::count_request(std::vector<dra::DeviceRequest>& alternatives,
                                       dra::ClaimSpec& claim, DeviceNeeds& needs, GpuVendor& vendor,
                                       Result& result) {
  std::int64_t least_gpus = kMaxAmount;
  std::int64_t least_parts = kMaxAmount;
  std::int64_t remote_parts = 0;
  std::optional<std::int64_t> likely_parts;
  const auto exists = [this](const dra::DeviceRequest& each) { return survey(each).has_any; };
  const bool does_any_exist = std::ranges::any_of(alternatives, exists);
  for (dra::DeviceRequest& each : alternatives) {
    const Survey found = survey(each);
    if (does_any_exist && !found.has_any && !each.is_optional) continue;
    if (found.has_remote) delegate(claim, "it could get a device that several nodes can reach");
    if (!found.unknown_field.empty()) {
      delegate(claim,
               fmt::format("it could get a device with the field {}, which weft does not know",
                           quote(found.unknown_field)));
    }
    each.is_optional = each.is_optional || found.has_remote;
    const std::int64_t count = each.is_optional ? 0 : each.count;
    likely_parts = likely_parts.value_or(count * found.most_parts);
    least_gpus = std::min(least_gpus, found.has_only_whole_gpus ? count : 0);
    least_parts = std::min(least_parts, count * found.least_parts);
    remote_parts =
        std::max(remote_parts, found.most_remote_parts *
                                   (each.wants_all ? dra::kMaxDevicesInAClaim : each.count));
    if (found.has_only_amd && found.least_parts > 0) vendor = GpuVendor::amd;
    result.has_channel = result.has_channel || found.has_channel;
  }
  needs.least.gpus += least_gpus;
  needs.least.gpu_parts += least_parts - least_gpus * kWholeGpu;
  needs.other_parts += remote_parts;
  needs.likely_parts += likely_parts.value_or(0);
}

// If the cluster has no such device yet, its class and its selectors have to tell.
const DeviceNeedsBuilder::Survey& DeviceNeedsBuilder::survey(const dra::DeviceRequest& request) {
  if (const auto known = surveys_.find(request); known != surveys_.end()) return known->second;
  if (surveys_.size() >= kMaxSurveys) surveys_.clear();
  Survey& found = surveys_[request] = {.least_parts = kMaxAmount};
  const auto add = [&](const dra::Device& device, const dra::Amounts& consumed) {
    const std::int64_t parts = gpu_parts_of(device, device.is_shareable, consumed);
    found.has_only_whole_gpus &= parts == kWholeGpu && !device.is_shareable;
    found.has_only_amd &= device.driver == dra::kAmdDriver;
    found.least_parts = std::min(found.least_parts, parts);
    found.most_parts = std::max(found.most_parts, parts);
    return parts;
  };
  catalog_.for_each_kind([&](const dra::Catalog::Kind& kind) {
    const dra::Device& device = *kind.example.device;
    const std::optional<dra::Amounts> consumed = request.consumption_of(device);
    if (!consumed || !may_select(request, kind.example)) return;
    const std::int64_t parts = add(device, *consumed);
    found.has_any = true;
    found.has_channel |=
        device.driver == dra::kComputeDomainDriver && device.name.starts_with("channel");
    found.has_remote |= kind.is_remote;
    if (kind.is_remote) found.most_remote_parts = std::max(found.most_remote_parts, parts);
    found.unknown_field = std::max(found.unknown_field, device.unknown_field);
  });
  if (!found.has_any) add(imagine_device(guess_class(request)), {});
  return found;
}

DeviceRequests DeviceNeedsBuilder::share(DeviceNeeds needs) {
  if (numbers_.size() >= sweep_at_) {
    std::erase_if(numbers_, [](const auto& each) { return each.second.first.expired(); });
    sweep_at_ = 2 * numbers_.size() + 64;
  }
  auto& [known, number] = numbers_[needs];
  std::shared_ptr<const DeviceNeeds> shared = known.lock();
  if (number == 0) number = ++last_number_;
  if (!shared) known = shared = std::make_shared<const DeviceNeeds>(std::move(needs));
  return {std::move(shared), number};
}

}  // namespace weft
