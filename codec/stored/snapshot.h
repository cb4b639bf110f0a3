// A snapshot file holds the Kubernetes objects that scheduling decisions depend on, and the
// scheduler's in-memory state. It omits containers' commands and environments, and ConfigMaps that
// are not weft's.
#pragma once

#include <string>

#include "codec/offline/objects.h"

namespace weft {

std::string encode_snapshot(const ListObjects& list, const Installation& weft, Time now,
                            const Memory& memory);

struct Snapshot {
  static constexpr std::size_t kMaxBytes = std::size_t{1} << 30;

  // Throws BadInput.
  explicit Snapshot(std::string_view text);

  Installation weft;
  Time taken_at;
  Memory memory;
  ListObjects list;
};

}  // namespace weft
