// MIG: the profiles that a card can be cut into, and where on it each may lie.
#pragma once

#include <cstdint>
#include <memory>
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

struct MigProfile {
  std::string name;  // "1g.10gb", or "1g.10gb+me".
  MigPlacement placement;
  int most = 0;  // How many instances of it one card holds.

  bool operator==(const MigProfile&) const = default;
};

struct MigInstance {
  std::string profile;
  std::string uuid;

  bool operator==(const MigInstance&) const = default;
};

// The 3 of "3g.40gb" or "1c.3g.40gb".
std::optional<int> compute_slices_of(std::string_view profile);
// Whether it is a profile such as "1c.3g.40gb", which shares the memory of a 3g.40gb with others.
bool is_compute_instance(std::string_view profile);

// "nvidia.com/mig-1g.10gb.me", and back. A resource may end in ".shared".
std::string mig_resource(std::string_view profile);
std::optional<std::string> mig_profile_of(std::string_view resource);

// The profiles of one model of card. A name does not fix a size: 1g.10gb differs between models.
class MigGeometry {
 public:
  explicit MigGeometry(std::vector<MigProfile> profiles);

  int compute_slices() const { return compute_slices_; }
  // Null if the card has no such profile.
  const MigProfile* find(std::string_view profile) const;
  bool has_all(std::span<const std::string> profiles) const;
  int most_of(std::string_view profile) const;

 private:
  std::vector<MigProfile> profiles_;
  int compute_slices_ = 0;
};

using SharedGeometry = std::shared_ptr<const MigGeometry>;

}  // namespace weft
