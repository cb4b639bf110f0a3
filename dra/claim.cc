#include "dra/claim.h"

#include <algorithm>

namespace weft::dra {

bool DeviceRequest::is_among(const std::vector<std::string>& names) const {
  const std::string_view parent = std::string_view(name).substr(0, name.find('/'));
  return names.empty() || std::ranges::any_of(names, [&](const std::string& each) {
           return each == name || each == parent;
         });
}

bool DeviceRequest::tolerates(const DeviceTaint& taint) const {
  if (taint.effect != "NoSchedule" && taint.effect != "NoExecute") return true;
  return std::ranges::any_of(tolerations, [&](const DeviceToleration& each) {
    return (each.effect.empty() || each.effect == taint.effect) &&
           (each.key.empty() || each.key == taint.key) &&
           (each.any_value || each.value == taint.value);
  });
}

std::optional<Amounts> DeviceRequest::consumption_of(const Device& device) const {
  for (const auto& [its_name, amount] : capacity) {
    const auto offered = device.capacities.find(its_name);
    if (offered == device.capacities.end() || offered->second.value < amount) return std::nullopt;
  }
  Amounts consumed;
  if (!device.is_shareable) return consumed;
  for (const auto& [its_name, offered] : device.capacities) {
    const auto asked = capacity.find(its_name);
    const std::optional<std::int64_t> amount =
        offered.consumed_by(asked == capacity.end() ? std::nullopt : std::optional(asked->second));
    if (!amount) return std::nullopt;
    consumed[its_name] = *amount;
  }
  return consumed;
}

}  // namespace weft::dra
