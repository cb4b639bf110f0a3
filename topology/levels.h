// The levels of a cluster's network, each told by a node label.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

using Labels = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";

struct Level {
  std::string name;
  std::string label;
  std::string alias;
  // Found on the nodes rather than set. Clouds and tools each label only some nodes, so a node that
  // lacks such a label keeps the narrower domains that it does state.
  bool guessed = false;

  bool answers_to(std::string_view word) const;
  auto operator<=>(const Level&) const = default;
};

// Widest first: the well-known levels whose label `is_in_use`.
std::vector<Level> guess_levels(const std::function<bool(const std::string& label)>& is_in_use);

}  // namespace weft
