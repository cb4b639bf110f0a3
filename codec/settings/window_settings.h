// The setting `windows`: maintenance and bookings.
#pragma once

#include <span>

#include "codec/yaml/entry.h"
#include "placement/model/settings.h"

namespace weft {

inline constexpr std::size_t kMaxWindows = 256;

Window read_window(const Entry& item, const std::string& document);

// For the windows of all ConfigMaps. Throws BadInput if there are too many, if two have one name,
// or if a booking's queue does not exist.
void check_windows(std::span<const Window> windows, const QueueTree& queues);

}  // namespace weft
