// Manifests as people write them, turned into the JSON that the API server would be sent.
#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"

namespace weft {

struct ManifestObject {
  JsonDocument json;
  int line = 0;
};

// The objects of every document, and of every List. Throws BadInput, naming the line.
std::vector<ManifestObject> read_manifest_objects(std::string_view text);

}  // namespace weft
