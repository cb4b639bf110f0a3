// Conversions between the messages of proto/weft.proto and weft's own types.
#pragma once

#include <proto/weft.pb.h>

#include <string_view>

#include "base/errors.h"
#include "history/timestamps.h"

namespace weft {

template <typename Message>
Message parse(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw BadInput("not a {}", message.GetTypeName());
  }
  return message;
}

inline void set_time(google::protobuf::Timestamp* out, Time time) {
  out->set_seconds(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

void set_name(v1::PodName* out, const auto& pod) {
  out->set_namespace_(pod.ns);
  out->set_name(pod.name);
}

}  // namespace weft
