#include "topology/mig.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

constexpr std::string_view kResourcePrefix = "nvidia.com/mig-";

// The number before `unit` in one of the profile's parts.
std::optional<int> count_slices(std::string_view profile, char unit) {
  for (const std::string_view part : split(profile, '.')) {
    const auto count =
        part.ends_with(unit) ? parse_integer(part.substr(0, part.size() - 1)) : std::nullopt;
    if (count > 0 && count <= 8) return static_cast<int>(*count);
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> compute_slices_of(std::string_view profile) {
  return count_slices(profile, 'g');
}

bool is_compute_instance(std::string_view profile) {
  return count_slices(profile, 'c').has_value();
}

std::string mig_resource(std::string_view profile) {
  std::string resource = std::string(kResourcePrefix) + std::string(profile);
  std::ranges::replace(resource, '+', '.');
  return resource;
}

std::optional<std::string> mig_profile_of(std::string_view resource) {
  if (!resource.starts_with(kResourcePrefix)) return std::nullopt;
  std::string profile(resource.substr(kResourcePrefix.size()));
  if (profile.ends_with(".shared")) profile.resize(profile.rfind('.'));
  absl::StrReplaceAll({{"gb.", "gb+"}}, &profile);
  return compute_slices_of(profile) ? std::optional(profile) : std::nullopt;
}

MigGeometry::MigGeometry(std::vector<MigProfile> profiles) : profiles_(std::move(profiles)) {
  for (const MigProfile& each : profiles_) {
    compute_slices_ = std::max(compute_slices_, compute_slices_of(each.name).value_or(1));
  }
}

const MigProfile* MigGeometry::find(std::string_view profile) const {
  const auto found = std::ranges::find(profiles_, profile, &MigProfile::name);
  return found == profiles_.end() ? nullptr : &*found;
}

bool MigGeometry::has_all(std::span<const std::string> profiles) const {
  return std::ranges::all_of(profiles, [this](auto& each) { return find(each) != nullptr; });
}

int MigGeometry::most_of(std::string_view profile) const {
  const MigProfile* found = find(profile);
  return found == nullptr ? 0 : found->most;
}

}  // namespace weft
