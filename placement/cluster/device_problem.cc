#include "placement/cluster/device_problem.h"

#include <algorithm>
#include <functional>
#include <map>

#include "placement/cluster/device_layout.h"

namespace weft {
namespace {

using Option = DeviceProblem::Option;

DeviceProblem::Constraint number_values(const dra::Inventory& inventory,
                                        const dra::Constraint& constraint) {
  DeviceProblem::Constraint numbered{constraint.is_distinct};
  std::map<dra::Attribute, int> numbers;
  for (const dra::Inventory::Entry& entry : inventory.devices) {
    const dra::Attribute* value = entry.find(constraint.attribute);
    numbered.values.push_back(value == nullptr
                                  ? DeviceProblem::Constraint::kMissing
                                  : numbers.try_emplace(*value, std::ssize(numbers)).first->second);
  }
  return numbered;
}

int count_overlaps(const dra::Inventory& inventory, dra::DeviceIndex device) {
  if (inventory.devices[device].counters.empty()) return 0;
  dra::DeviceUsage usage(inventory);
  usage.add({device});
  int overlaps = 0;
  for (dra::DeviceIndex other = 0; other < inventory.devices.size(); ++other) {
    overlaps += usage.admits({other}) ? 0 : 1;
  }
  return overlaps;
}

Option make_option(const dra::Inventory& inventory, const dra::DeviceRequest& request,
                   bool is_forecast) {
  dra::Eligibility eligible(inventory, request);
  Option option{.request = request.name, .is_forecast = is_forecast};
  for (dra::Take& take : eligible.takes) {
    const std::int64_t parts =
        gpu_parts_of(*inventory.devices[take.device].device, take.is_share, take.consumed);
    const int overlaps = count_overlaps(inventory, take.device);
    option.candidates.push_back({std::move(take), parts, overlaps});
  }
  option.least = option.most =
      static_cast<std::size_t>(request.wants_all ? std::max(eligible.selected, 1) : request.count);
  if (request.wants_all && is_forecast) {
    option.least = 1;  // A selector that weft cannot evaluate may leave out the others.
  } else if (request.wants_all && !(inventory.problem.empty() && eligible.error.empty())) {
    option.candidates.clear();  // It is not known which devices are all.
  }
  if (request.is_optional) option.least = 0;
  return option;
}

std::int64_t most_parts_of(const Option& option) {
  std::int64_t each = 0;
  for (const DeviceProblem::Candidate& one : option.candidates) each = std::max(each, one.parts);
  return each * static_cast<std::int64_t>(option.most);
}

}  // namespace

void DeviceProblem::add(const dra::Inventory& inventory, const dra::ClaimSpec& spec,
                        std::size_t claim) {
  const std::size_t first_constraint = constraints.size();
  for (const dra::Constraint& each : spec.constraints) {
    constraints.push_back(number_values(inventory, each));
  }
  for (const std::vector<dra::DeviceRequest>& alternatives : spec.requests) {
    std::vector<Option>& options = requests.emplace_back();
    for (const dra::DeviceRequest& request : alternatives) {
      Option& option = options.emplace_back(make_option(inventory, request, spec.is_delegated()));
      option.claim = claim;
      option.fallbacks = static_cast<int>(options.size()) - 1;
      for (std::size_t i = 0; i < spec.constraints.size(); ++i) {
        if (request.is_among(spec.constraints[i].requests)) {
          option.constraints.push_back(first_constraint + i);
        }
      }
    }
    // A forecast counts the most that the claim could take.
    if (spec.is_delegated()) std::ranges::stable_sort(options, std::greater(), most_parts_of);
  }
}

}  // namespace weft
