// The values that describe a device: its attributes, and the amounts of its capacities.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace weft::dra {

// A semantic version. The operators compare its text, as a claim's constraints do.
struct Version {
  static std::optional<Version> parse(std::string_view text);

  std::string text;
  std::array<std::int64_t, 3> numbers{};
  std::string prerelease;

  auto operator<=>(const Version&) const = default;
};

// The order that semver.org defines, which selectors use.
std::strong_ordering compare_precedence(const Version& a, const Version& b);

using Attribute = std::variant<bool, std::int64_t, std::string, Version>;

// Keyed by "DOMAIN/NAME".
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Kubernetes quantities in thousandths, by name.
using Amounts = std::map<std::string, std::int64_t, std::less<>>;

// Gives the name its driver's domain, unless it has a domain already.
std::string qualify(std::string_view driver, std::string_view name);

// Whether the text names an attribute that differs between nodes of the same hardware, such as a
// UUID. A false alarm only costs time.
bool mentions_an_identifier(std::string_view text);

}  // namespace weft::dra
