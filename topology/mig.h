// MIG: the profiles that a card can be cut into, and where on it each may lie.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

// The memory slices [start, start + size) for any of `starts`.
struct MigPlacement {
  int profile_id = 0;
  int size = 0;
  std::vector<int> starts;

  bool operator==(const MigPlacement&) const = default;
};

struct MigInstance {
  std::string profile;  // "1g.10gb", or "1g.10gb+me".
  std::string uuid;

  bool operator==(const MigInstance&) const = default;
};

// The 3 of "3g.40gb" or "1c.3g.40gb".
std::optional<int> compute_slices_of(std::string_view profile);

// "nvidia.com/mig-1g.10gb.me", and back. A resource may end in ".shared".
std::string mig_resource(std::string_view profile);
std::optional<std::string> mig_profile_of(std::string_view resource);

// One model of card. A profile's name does not fix its size: 1g.10gb differs between models.
class MigGeometry {
 public:
  // By the profiles that it has now, and else its product name and memory. Null if it is unknown.
  static const MigGeometry* find(std::string_view product, std::int64_t memory_mib,
                                 std::span<const std::string> profiles);

  MigGeometry(std::vector<std::string_view> models, std::vector<std::string_view> names);

  int compute_slices() const { return compute_slices_; }
  const MigPlacement* placement_of(std::string_view profile) const;
  // Whether one card holds all these at once, each at a legal start.
  bool holds(std::span<const std::string> profiles) const;
  int most_of(const std::string& profile) const;

 private:
  bool place(std::span<const std::string> profiles, unsigned taken) const;

  std::vector<std::string_view> models_;
  std::vector<std::string_view> names_;
  std::span<const MigPlacement> placements_;  // In the order of the names.
  int compute_slices_;
};

}  // namespace weft
