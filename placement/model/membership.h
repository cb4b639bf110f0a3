// What a pod says of the gang that it belongs to, whichever convention it said it in.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "placement/model/request.h"
#include "quota/queue_tree.h"

namespace weft {

inline constexpr int kMaxGangSize = 16'384;

// A level of the network as a pod named it, with the key that did, for when there is no such level.
struct LevelName {
  std::string name;
  std::string key;

  explicit operator bool() const { return !name.empty(); }
  bool operator==(const LevelName& other) const { return name == other.name; }
  std::strong_ordering operator<=>(const LevelName& other) const { return name <=> other.name; }
};

// How a gang lies in the network.
struct Layout {
  LevelName required;
  LevelName preferred;
  int segment_size = 0;
  LevelName segment_level;  // None: as narrow as there is room for.
  // The sizes in GPUs of its nested parallel groups, innermost first. The last is the whole gang.
  std::vector<std::int64_t> groups;

  auto operator<=>(const Layout&) const = default;
};

// Sorts a gang's members.
struct Rank {
  std::string role;
  std::int64_t replica = 0;  // Where a role has several groups of pods, as in a JobSet.
  std::int64_t index = 0;
  std::string name;  // Only for a pod with no index.

  auto operator<=>(const Rank&) const = default;
};

// A required pod affinity or anti-affinity. It concerns the planner where it selects other members.
struct PeerRule {
  bool repels = false;
  std::string node_label;
  std::vector<Requirement> selector;

  bool selects(const Labels& labels) const {
    return std::ranges::all_of(selector,
                               [&](const Requirement& each) { return each.matches(labels); });
  }
  auto operator<=>(const PeerRule&) const = default;
};

// Members that will be created only once earlier ones run.
struct Newcomers {
  int stage = 0;
  int count = 0;
  Request request;

  bool operator==(const Newcomers&) const = default;
};

struct Membership {
  std::string gang;           // Within its namespace. Empty for a lone pod.
  int stage = 0;              // Each stage starts whole, by itself.
  int minimum = 0;            // Of its stage; 0 if the pod does not say.
  std::string awaits;         // An object that must be seen first, such as its PodGroup.
  bool owner_unseen = false;  // Its owner might make it a member, and deserves a moment to show up.
  QueueWish queue;
  Rank rank;
  Layout layout;
  std::vector<Newcomers> later;
  std::string controller;           // The UID of what would replace it.
  std::string made_by;              // The UID of its own controller, whatever became of that.
  std::string service;              // For inference: the replicas to spread.
  std::vector<std::string> owners;  // As people name them: "jobset/train".
  Labels labels;
  std::vector<PeerRule> peer_rules;

  bool operator==(const Membership&) const = default;
};

}  // namespace weft
