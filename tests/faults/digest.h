// A hash of everything that the scheduler did in one storm, and when. Two builds that give a seed
// the same digest made the same decisions in it. Texts for people are left out, so that rewording
// an Event, an error or a refusal changes no digest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "placement/scheduler.h"

namespace weft {

class Digest {
 public:
  void add(Time now, const Effect& effect);
  void add(Time now, const std::string& uid, const std::optional<Verdict>& verdict);

  // Sixteen hexadecimal digits.
  std::string text() const;

 private:
  void add_line(Time now, std::string_view line);

  std::uint64_t hash_ = 0xcbf29ce484222325;  // FNV-1a, which is the same on every platform.
};

}  // namespace weft
