// One measurement of one card. A figure that could not be read is absent, and is never taken as
// zero.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace weft {

struct CardSample {
  std::string uuid;
  // The busiest engine's part of the time. A card that is cut has it only for its instances.
  std::optional<unsigned> percent;
  std::map<std::string, unsigned> percent_by_instance;  // By UUID.
  // The processes that were at work since the last sample, and the same by their pods' UIDs. The
  // empty UID stands for the processes whose pod is not known.
  std::map<unsigned, unsigned> percent_by_process;
  std::map<std::string, unsigned> percent_by_pod;
  std::optional<std::uint64_t> millijoules;  // A counter.
  std::optional<double> watts;               // For a card that has no such counter.
};

}  // namespace weft
