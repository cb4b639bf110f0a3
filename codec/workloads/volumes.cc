#include "codec/workloads/volumes.h"

#include <fmt/core.h>

#include "base/text.h"

namespace weft {
namespace {

class VolumeReader {
 public:
  VolumeReader(PodSpec& pod, const FindOwner& find) : pod_(pod), find_(find) {}

  void add(const std::string& name) {
    const Owner* object = find_storage(claim_kind(), name);
    if (object == nullptr) {
      has_unusable_claim_ = true;
      return;
    }
    const VolumeClaim& claim = object->claim;
    const std::string_view problem = pod_.node.empty() ? find_problem(claim) : "";
    if (!problem.empty()) {
      pod_.membership.awaits =
          fmt::format("Waits for its PersistentVolumeClaim {}, which {}.", quote(name), problem);
    }
    has_unusable_claim_ = has_unusable_claim_ || claim.is_deleted || claim.is_lost;
    Lookup volume{Lookup::unavailable};
    if (!claim.volume.empty()) {
      volume = find_(volume_kind(), claim.volume);
      await(pod_, {&volume_kind(), claim.volume, volume}, volume.state != Lookup::unavailable);
    }
    if (volume.owner != nullptr && volume.owner->nodes) {
      pod_.request.rules.volumes.push_back(*volume.owner->nodes);
    }
    const bool is_done =
        claim.is_bound && (volume.owner != nullptr || volume.state == Lookup::unavailable);
    binds_ = binds_ || (pod_.node.empty() && !is_done && binds_at_first_use(claim));
  }

  bool binds_volumes() const { return binds_ && !has_unusable_claim_; }

 private:
  const Owner* find_storage(const Kind& kind, const std::string& name) {
    const Reference reference{&kind, name, find_(kind, name)};
    await(pod_, reference, /*required=*/reference.lookup.state != Lookup::unavailable);
    return reference.lookup.owner;
  }

  bool binds_at_first_use(const VolumeClaim& claim) const {
    if (claim.storage_class.empty()) return false;
    const Lookup storage_class = find_(storage_class_kind(), claim.storage_class);
    return storage_class.owner != nullptr ? storage_class.owner->waits_for_consumer
                                          : storage_class.state == Lookup::unavailable;
  }

  std::string_view find_problem(const VolumeClaim& claim) {
    constexpr std::string_view kUnbound = "is not bound to a volume yet";
    if (claim.is_deleted) return "is being deleted";
    if (claim.is_lost) return "has lost its volume";
    if (claim.is_bound) return "";
    if (!claim.volume.empty() || claim.storage_class.empty()) return kUnbound;
    const Owner* storage_class = find_storage(storage_class_kind(), claim.storage_class);
    return storage_class != nullptr && !storage_class->waits_for_consumer ? kUnbound : "";
  }

  PodSpec& pod_;
  const FindOwner& find_;
  bool binds_ = false;
  bool has_unusable_claim_ = false;
};

}  // namespace

void add_volumes(PodSpec& pod, const PodHints& hints, const FindOwner& find) {
  VolumeReader reader(pod, find);
  for (const std::string& name : hints.claims) reader.add(name);
  pod.membership.binds_volumes = reader.binds_volumes();
}

}  // namespace weft
