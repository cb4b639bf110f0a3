#include "dra/attribute.h"

#include <algorithm>

#include "base/text.h"

namespace weft::dra {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Numbers sort by value, and before words.
std::strong_ordering compare_identifiers(std::string_view a, std::string_view b) {
  if (is_number(a) != is_number(b)) return std::strong_order(is_number(b), is_number(a));
  return is_number(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  Version version{std::string(text)};
  text = text.substr(0, text.find('+'));
  if (const std::size_t dash = text.find('-'); dash != std::string_view::npos) {
    version.prerelease = text.substr(dash + 1);
    text = text.substr(0, dash);
  }
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() != version.numbers.size()) return std::nullopt;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::optional<std::int64_t> number = parse_integer(parts[i]);
    if (!number || std::to_string(*number) != parts[i]) return std::nullopt;
    version.numbers.at(i) = *number;
  }
  return version;
}

std::strong_ordering compare_precedence(const Version& a, const Version& b) {
  if (a.numbers != b.numbers) return a.numbers <=> b.numbers;
  if (a.prerelease.empty() || b.prerelease.empty()) {
    return std::strong_order(a.prerelease.empty(), b.prerelease.empty());
  }
  const std::vector<std::string_view> left = split(a.prerelease, '.');
  const std::vector<std::string_view> right = split(b.prerelease, '.');
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(),
                                                right.end(), compare_identifiers);
}

std::string qualify(std::string_view driver, std::string_view name) {
  const bool has_domain = name.find('/') != std::string_view::npos;
  return (has_domain ? "" : std::string(driver) + '/') + std::string(name);
}

bool mentions_an_identifier(std::string_view text) {
  const std::string lower = to_lower(text);
  return std::ranges::any_of(
      std::array{"uuid", "guid", "serial", "busid", "mac", "ipv"},
      [&](const char* word) { return lower.find(word) != std::string::npos; });
}

}  // namespace weft::dra
