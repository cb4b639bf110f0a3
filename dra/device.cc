#include "dra/device.h"

#include <algorithm>
#include <utility>

namespace weft::dra {

std::optional<std::int64_t> Capacity::consumed_by(std::optional<std::int64_t> requested) const {
  std::int64_t amount = requested.value_or(by_default.value_or(value));
  if (amount < 0 || amount > value) return std::nullopt;
  if (!requested) return amount;
  if (min) {
    amount = std::max(amount, *min);
    const std::int64_t missing = step > 0 ? (step - (amount - *min) % step) % step : 0;
    if (missing > std::min(max.value_or(value), value) - amount) return std::nullopt;
    return amount + missing;
  }
  if (valid_values.empty()) return amount;
  const auto valid = std::ranges::lower_bound(valid_values, amount);
  return valid == valid_values.end() || *valid > value ? std::nullopt : std::optional(*valid);
}

const Attribute* PublishedDevice::find(std::string_view name) const {
  const std::string key = qualify(device->driver, name);
  for (const Attributes* some : {&device->attributes, &identifiers}) {
    if (const auto found = some->find(key); found != some->end()) return &found->second;
  }
  return nullptr;
}

std::string_view PublishedDevice::text(std::string_view name) const {
  const auto* value = std::get_if<std::string>(find(name));
  return value == nullptr ? std::string_view() : *value;
}

PublishedDevice DeviceInterner::publish(Device device, std::string node) {
  PublishedDevice published{.node = std::move(node)};
  std::erase_if(device.attributes, [&](const auto& attribute) {
    const std::string_view key = attribute.first;
    return mentions_an_identifier(key.substr(key.find('/') + 1)) &&
           published.identifiers.insert(attribute).second;
  });
  if (devices_.size() >= sweep_at_) {
    std::erase_if(devices_, [](const auto& each) { return each.use_count() == 1; });
    sweep_at_ = 2 * devices_.size() + 64;
  }
  published.device = *devices_.insert(std::make_shared<const Device>(std::move(device))).first;
  return published;
}

}  // namespace weft::dra
