// Conversions between weft's times and protobuf's, to the millisecond.
#pragma once

#include <google/protobuf/timestamp.pb.h>

#include "base/time.h"

namespace weft {

inline google::protobuf::Timestamp to_timestamp(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  google::protobuf::Timestamp out;
  out.set_seconds(seconds.time_since_epoch().count());
  out.set_nanos(static_cast<int>(std::chrono::nanoseconds(time - seconds).count()));
  return out;
}

inline Time time_of(const google::protobuf::Timestamp& time) {
  return Time(std::chrono::seconds(time.seconds())) +
         std::chrono::floor<Duration>(std::chrono::nanoseconds(time.nanos()));
}

}  // namespace weft
