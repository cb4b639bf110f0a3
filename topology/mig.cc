#include "topology/mig.h"

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

constexpr std::string_view kResourcePrefix = "nvidia.com/mig-";
constexpr std::string_view kMediaEngines = "+me";

// As `nvidia-smi mig -lgipp` gives them for the A100 and the H100. Later cards are taken to be
// alike.
std::span<const MigPlacement> placements_for(std::size_t profiles) {
  static const std::vector<MigPlacement> of_seven = {{19, 1, {0, 1, 2, 3, 4, 5, 6}},
                                                     {15, 2, {0, 2, 4, 6}},
                                                     {14, 2, {0, 2, 4}},
                                                     {9, 4, {0, 4}},
                                                     {5, 4, {0}},
                                                     {0, 8, {0}}};
  static const std::vector<MigPlacement> of_four = {
      {14, 1, {0, 1, 2, 3}}, {5, 2, {0, 2}}, {0, 4, {0}}};
  return profiles == of_four.size() ? of_four : of_seven;
}

}  // namespace

std::optional<int> compute_slices_of(std::string_view profile) {
  for (const std::string_view part : split(profile, '.')) {
    const auto count =
        part.ends_with('g') ? parse_integer(part.substr(0, part.size() - 1)) : std::nullopt;
    if (count > 0 && count <= 8) return static_cast<int>(*count);
  }
  return std::nullopt;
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
  if (profile.ends_with(".me")) profile[profile.rfind('.')] = '+';
  return compute_slices_of(profile) ? std::optional(profile) : std::nullopt;
}

MigGeometry::MigGeometry(std::vector<std::string_view> models, std::vector<std::string_view> names)
    : models_(std::move(models)),
      names_(std::move(names)),
      placements_(placements_for(names_.size())),
      compute_slices_(compute_slices_of(names_.back()).value_or(0)) {}

const MigGeometry* MigGeometry::find(std::string_view product, std::int64_t memory_mib,
                                     std::span<const std::string> profiles) {
  // Where a model has several sizes, the narrower words come first.
  static const std::vector<MigGeometry> known = {
      {{"h100-nvl"}, {"1g.12gb", "1g.24gb", "2g.24gb", "3g.47gb", "4g.47gb", "7g.94gb"}},
      {{"h100", "h800", "80gb"},
       {"1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"}},
      {{"a100", "a800"}, {"1g.5gb", "1g.10gb", "2g.10gb", "3g.20gb", "4g.20gb", "7g.40gb"}},
      {{"h200"}, {"1g.18gb", "1g.35gb", "2g.35gb", "3g.71gb", "4g.71gb", "7g.141gb"}},
      {{"b200"}, {"1g.23gb", "1g.45gb", "2g.45gb", "3g.90gb", "4g.90gb", "7g.180gb"}},
      {{"a30"}, {"1g.6gb", "2g.12gb", "4g.24gb"}}};
  std::string words = '-' + to_lower(product) + '-';
  std::ranges::replace(words, ' ', '-');
  if (words.find("-a100-") != std::string::npos && memory_mib > 60'000) words += "80gb-";

  const MigGeometry* by_profiles = nullptr;
  for (const MigGeometry& geometry : known) {
    const auto has = [&](const std::string& profile) {
      return geometry.placement_of(profile) != nullptr;
    };
    if (!std::ranges::all_of(profiles, has)) continue;
    if (by_profiles == nullptr && !profiles.empty()) by_profiles = &geometry;
    for (const std::string_view model : geometry.models_) {
      if (words.find('-' + std::string(model) + '-') != std::string::npos) return &geometry;
    }
  }
  return by_profiles;
}

const MigPlacement* MigGeometry::placement_of(std::string_view profile) const {
  if (profile.ends_with(kMediaEngines)) profile.remove_suffix(kMediaEngines.size());
  const auto name = std::ranges::find(names_, profile);
  return name == names_.end() ? nullptr
                              : &placements_[static_cast<std::size_t>(name - names_.begin())];
}

bool MigGeometry::place(std::span<const std::string> profiles, unsigned taken) const {
  if (profiles.empty()) return true;
  const MigPlacement* placement = placement_of(profiles.front());
  return placement != nullptr && std::ranges::any_of(placement->starts, [&](int start) {
           const unsigned slices = ((1U << placement->size) - 1) << start;
           return (taken & slices) == 0 && place(profiles.subspan(1), taken | slices);
         });
}

bool MigGeometry::holds(std::span<const std::string> profiles) const {
  int compute = 0;
  int with_media_engines = 0;
  for (const std::string& profile : profiles) {
    compute += compute_slices_of(profile).value_or(0);
    with_media_engines += profile.ends_with(kMediaEngines) ? 1 : 0;
  }
  return compute <= compute_slices_ && with_media_engines <= 1 && place(profiles, 0);
}

int MigGeometry::most_of(const std::string& profile) const {
  std::vector<std::string> some = {profile};
  while (holds(some)) some.push_back(profile);
  return static_cast<int>(some.size()) - 1;
}

}  // namespace weft
