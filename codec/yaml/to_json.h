// Converts YAML or JSON manifests into the JSON that would be sent to the API server.
#pragma once

#include <string_view>
#include <vector>

#include "base/json.h"

namespace weft {

struct ManifestObject {
  JsonDocument json;
  int line = 0;
};

// Returns the objects in all documents, with Lists expanded. Throws BadInput, naming the line.
std::vector<ManifestObject> read_manifest_objects(std::string_view text);

}  // namespace weft
