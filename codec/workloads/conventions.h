// Tables that map other schedulers' and controllers' conventions to weft's own keys. Each foreign
// key is an alias of one of weft's, and each kind of object is described by paths into its JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "placement/model/rules.h"

namespace weft {

// weft's own keys, without their prefix.
namespace word {
inline constexpr std::string_view kGang = "gang";
inline constexpr std::string_view kSize = "gang-size";
inline constexpr std::string_view kQueue = "queue";
inline constexpr std::string_view kRank = "rank";
inline constexpr std::string_view kRequire = "require-topology";
inline constexpr std::string_view kPrefer = "prefer-topology";
inline constexpr std::string_view kSegmentSize = "segment-size";
inline constexpr std::string_view kSegmentLevel = "segment-topology";
inline constexpr std::string_view kParallelism = "parallelism";
inline constexpr std::string_view kClass = "class";
inline constexpr std::string_view kSpot = "spot";
inline constexpr std::string_view kPreemptible = "preemptible";
inline constexpr std::string_view kMaxRuntime = "max-runtime";
inline constexpr std::string_view kCostCenter = "cost-center";
inline constexpr std::string_view kIsolation = "isolation";
}  // namespace word

// The key under which a pod's or its owner's activeDeadlineSeconds is stored, alongside its labels
// and annotations.
inline constexpr std::string_view kDeadlineKey = "spec.activeDeadlineSeconds";

struct Alias {
  std::string_view word;
  std::string_view key;
  // Converts a value that cannot simply be copied. It gets the object's other keys too, and may
  // throw BadInput.
  std::optional<std::string> (*read)(const std::string& value, const Labels& keys) = nullptr;
};

// In order of precedence.
std::span<const Alias> aliases();

// Where a kind of object describes its roles. Paths are dotted, and "a|b" selects the first of
// those paths that exists.
struct Roles {
  std::string_view path;  // To one role, or to a list or map of them.
  enum Form : std::uint8_t { one, list, map } form = one;
  std::string_view name;
  std::string_view groups;     // The number of groups of pods. Defaults to 1.
  std::string_view each;       // The number of pods in each group. Defaults to 1.
  std::string_view at_most;    // An upper limit on `each`.
  std::string_view pod;        // Its pod template.
  std::string_view waits_for;  // A list of {name, status}: the roles that are created before it.
};

// A rule that detects a controller that creates some members only after others are running.
struct Staging {
  enum Order : std::uint8_t { together, roles_in_turn, launcher_last, leader_first, one_by_one };

  std::string_view path;
  std::string_view equals;  // "*" for any value; "!x" for anything but x.
  Order order;
};

// A kind of object that carries information about a pod's gang.
struct Kind {
  std::string_view name;
  std::vector<std::string_view> collections;  // The API paths that may serve it.
  bool is_namespaced = true;
  // The pod keys that name the object. If empty, the pod's controller reference names it.
  std::string_view named_by;
  bool is_group = false;      // It exists to make a gang, as a PodGroup does.
  bool makes_a_gang = true;   // Its pods form a gang even if `gang` is not set.
  std::string_view split_by;  // A pod key: one gang for each of its values.
  std::string_view role_key;
  std::string_view group_key;
  std::vector<std::pair<std::string_view, std::string_view>> fields;  // Each key, with its path.
  std::vector<Roles> roles;
  std::vector<Staging> staging;
};

// In order of precedence.
std::span<const Kind> kinds();
// A ReplicaSet never forms a gang. weft reads it only to learn that it will not replace a lost pod.
const Kind& replica_set_kind();
const Kind& claim_kind();
const Kind& volume_kind();
const Kind& storage_class_kind();
const Kind& device_claim_kind();

bool is_spot_node(const Labels& labels);

}  // namespace weft
