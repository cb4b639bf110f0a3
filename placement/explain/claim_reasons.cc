#include "placement/explain/claim_reasons.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

// Returns "" if the node has enough devices for some alternative, and else what the last one lacks.
std::string describe_unmet_request(const dra::Inventory& inventory,
                                   const std::vector<dra::DeviceRequest>& alternatives) {
  std::string lack;
  for (const dra::DeviceRequest& request : alternatives) {
    const dra::Eligibility eligible(inventory, request);
    const int needed = request.wants_all ? std::max(eligible.selected, 1) : request.count;
    if (request.is_optional || std::ssize(eligible.takes) >= needed) return "";
    const std::string name = quote(request.name.substr(0, request.name.find('/')));
    if (!eligible.error.empty()) {
      lack =
          fmt::format("a device on which a selector of request {} fails: {}", name, eligible.error);
    } else if (eligible.selected >= needed) {
      lack = fmt::format("devices whose taints request {} does not tolerate", name);
    } else {
      lack = fmt::format("{} that request {} selects",
                         eligible.selected == 0 ? "no device" : "too few devices", name);
    }
  }
  return lack;
}

}  // namespace

std::string describe_unmet_claims(const Node& node, const DeviceNeeds& needs) {
  if (!node.spec.inventory) return "no DRA devices";
  if (!node.spec.inventory->problem.empty()) return node.spec.inventory->problem;
  for (const dra::ClaimSpec& claim : needs.claims) {
    for (const std::vector<dra::DeviceRequest>& alternatives : claim.requests) {
      std::string lack = describe_unmet_request(*node.spec.inventory, alternatives);
      if (!lack.empty()) return lack;
    }
  }
  return "no healthy devices that meet all its requests and constraints together";
}

}  // namespace weft
