// A period in which some nodes are closed for maintenance, or some GPUs are booked for a queue.
#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "placement/model/rules.h"

namespace weft {

struct ObjectRef {
  std::string ns;
  std::string name;
  std::string uid;

  bool operator==(const ObjectRef&) const = default;
};

struct Window {
  std::string name;
  Labels selector;
  Time from;
  Time until;

  // These are set for a booking.
  std::string queue;
  std::int64_t gpus = 0;
  std::string topology;  // The GPUs must be in one domain of this level.

  ObjectRef source;   // The ConfigMap that defines it.
  std::string place;  // Its document and line, for messages.

  bool is_booking() const { return !queue.empty(); }
  bool is_open_at(Time time) const { return from <= time && time < until; }
  bool overlaps(const Window& other) const { return from < other.until && other.from < until; }
  // Puts the window's place and name before the text.
  std::string remark(std::string_view text) const;
  // "maintenance window firmware, from TIME until TIME", or "booking deadline, from ...".
  std::string describe() const;

  bool operator==(const Window&) const = default;
};

}  // namespace weft
