// The objects that a pod refers to, and how they are looked up.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "codec/workloads/owner.h"
#include "placement/model/pod_spec.h"

namespace weft {

// The parts of a pod that can only be interpreted together with other objects.
struct PodHints {
  // The pod's annotations and labels, plus a few fields of its spec under the names that
  // codec/workloads/conventions.cc uses.
  Labels keys;
  std::string scheduler;
  OwnerRef controller;
  std::vector<std::string> claims;
  // The pod requires a topology, which `keys` leave out because Kueue has met it.
  bool has_topology_met = false;
};

PodHints decode_hints(Json pod);

struct Lookup {
  enum State : std::uint8_t {
    found,
    missing,      // The kind has been listed, and this object does not exist.
    deleted,      // The object is missing, but an earlier lookup for this pod found it.
    not_listed,   // The kind has not been listed yet.
    unavailable,  // The cluster does not serve the kind, or weft may not read it.
  };
  State state = missing;
  const Owner* owner = nullptr;
};

// `name` is in the pod's namespace, for the kinds that have one.
using FindOwner = std::function<Lookup(const Kind& kind, const std::string& name)>;

struct Reference {
  const Kind* kind = nullptr;
  std::string name;
  Lookup lookup;

  explicit operator bool() const { return kind != nullptr; }
};

// The objects that say what a pod's gang is. The pod may have either, both or neither.
struct GangSources {
  Reference group;  // A PodGroup.
  Reference controller;
};
GangSources find_gang_sources(const PodHints& hints, const FindOwner& find);

// The object that `controller` names, or else the pod's ReplicaSet.
Lookup look_up_controller(const PodHints& hints, const Reference& controller,
                          const FindOwner& find);

// Makes a pending pod wait while the object's kind is not listed yet. If the object is `required`,
// the pod also waits while it is missing.
void await(PodSpec& pod, const Reference& reference, bool required);

}  // namespace weft
