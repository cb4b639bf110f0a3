// Works out a pod's gang from its own keys and those of the objects that it refers to.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codec/workloads/owner.h"
#include "placement/model/pod_spec.h"

namespace weft {

// What a pod says that only makes sense together with other objects.
struct PodHints {
  Labels keys;  // With a few fields of its spec, under the names that
                // codec/workloads/conventions.cc uses.
  std::string controller_kind;
  std::string controller_name;
  std::string controller_uid;
  std::vector<std::string> claims;
  std::vector<std::string> device_claims;
  bool lacks_device_claims = false;  // Some are yet to be made from their templates.
};

// Whether other objects can add anything to it.
bool refers_to_others(const PodSpec& spec, Json pod);
PodHints decode_hints(Json pod);

struct Lookup {
  enum State : std::uint8_t {
    found,
    missing,      // The kind is listed, and this one is not among them.
    deleted,      // Likewise, and the pod has known it.
    not_listed,   // Not yet.
    unavailable,  // The cluster does not serve the kind, or weft may not read it.
  };
  State state = missing;
  const Owner* owner = nullptr;
};

// `name` is in the pod's namespace, for the kinds that have one.
using FindOwner = std::function<Lookup(const Kind& kind, const std::string& name)>;

// Completes `pod`: its membership, its wish about spot nodes, and its volumes' nodes. A bad value
// makes it invalid, naming the key.
void resolve_membership(PodSpec& pod, const PodHints& hints, const FindOwner& find);

}  // namespace weft
