// Expands manifests into the pods that their controllers and the API server would create.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codec/offline/objects.h"

namespace weft {

struct Manifests {
  static constexpr std::size_t kMaxBytes = 4U << 20;
  static constexpr std::size_t kMaxPods = 20'000;

  struct Context {
    // Supplies the objects that the manifests refer to but do not contain.
    const ListObjects& cluster;
    std::string scheduler_name;
    std::string default_namespace;
    bool only_that_namespace = false;
    Time now;
  };

  std::vector<PodSpec> pods;  // All belong to this scheduler, whatever their schedulerName.
  std::vector<std::string> notes;
  std::vector<DraObject> dra_objects;  // Their UIDs are made up.
};

// Throws BadInput, naming the line and the object.
Manifests read_manifests(std::string_view text, const Manifests::Context& context);

// The checks of `read_manifests` that need no cluster: the syntax, and the names of the fields.
void check_manifest_fields(std::string_view text);

}  // namespace weft
