// ResourceClaims: the objects, what a pod asks for through them, and the devices that it gets.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/sparse.h"
#include "dra/catalog.h"
#include "placement/model/resources.h"
#include "placement/model/rules.h"

namespace weft {

// kube-controller-manager frees a claim's devices only if the claim has this finalizer.
inline constexpr std::string_view kClaimFinalizer = "resource.kubernetes.io/delete-protection";

struct ResourceClaim {
  std::string uid;
  std::string ns;
  std::string name;
  std::int64_t version = 0;  // The resourceVersion, which rises with every write.
  Sparse<dra::ClaimSpec> spec;
  std::vector<std::string> finalizers;
  bool is_marked = false;  // weft has annotated it, in order to allocate it.
  bool is_deleted = false;

  bool is_allocated = false;
  std::vector<dra::DeviceResult> devices;
  std::optional<NodeSelector> nodes;   // From which its devices can be used.
  std::string node;                    // On which they are, if they are on one.
  std::vector<std::string> consumers;  // The UIDs in `reservedFor`.

  std::string path() const { return ns + '/' + name; }
  bool has_finalizer() const;
  bool is_reserved_for(const std::string& consumer) const;
  bool operator==(const ResourceClaim&) const = default;
};

struct ClaimTemplate {
  std::string uid;
  std::string ns;
  std::string name;
  Sparse<dra::ClaimSpec> spec;

  std::string path() const { return ns + '/' + name; }
};

using DraObject = std::variant<dra::ResourceSlice, dra::DeviceClass, dra::DeviceTaintRule,
                               ResourceClaim, ClaimTemplate>;

// One entry of a pod's `spec.resourceClaims`.
struct ClaimRef {
  std::string name;  // Empty until the claim has been created from the template.
  std::string template_name;

  bool operator==(const ClaimRef&) const = default;
};

std::vector<std::string> list_claim_templates(const std::vector<ClaimRef>& claims);

// What a pod's claims ask of a node.
struct DeviceNeeds {
  // One for each of the pod's claims, with its classes' selectors and configurations. It has no
  // requests if the pod gets the claim's devices in another way, such as from a pod that shares it.
  std::vector<dra::ClaimSpec> claims;
  // The fewest GPUs that they come to on any node, which the pod's resources include.
  Resources least;
  // The most GPU parts that their first choices come to, with one device for `All`.
  std::int64_t likely_parts = 0;
  // The GPU parts that the pod is charged beside the devices that it takes on its node.
  std::int64_t other_parts = 0;
  bool reads_identifiers = false;

  // Why weft leaves a claim to kube-scheduler, or "".
  std::string_view delegation() const;

  auto operator<=>(const DeviceNeeds&) const = default;
};

// Refers to DeviceNeeds. Equal needs have one number, so requests compare quickly.
class DeviceRequests {
 public:
  DeviceRequests() = default;
  DeviceRequests(std::shared_ptr<const DeviceNeeds> needs, std::uint64_t number)
      : needs_(std::move(needs)), number_(number) {}

  explicit operator bool() const { return number_ != 0; }
  const DeviceNeeds& operator*() const { return *needs_; }
  const DeviceNeeds* operator->() const { return needs_.get(); }
  std::uint64_t number() const { return number_; }

  bool operator==(const DeviceRequests& other) const { return number_ == other.number_; }
  std::strong_ordering operator<=>(const DeviceRequests& other) const {
    return number_ <=> other.number_;
  }

 private:
  std::shared_ptr<const DeviceNeeds> needs_;
  std::uint64_t number_ = 0;
};

// A device that is planned for a pod, or that its claim has been allocated.
struct ClaimedDevice : dra::DeviceResult {
  // Stands for a claim that the pod does not name, such as the one that kube-scheduler creates for
  // an extended resource.
  static constexpr std::size_t kUnnamedClaim = SIZE_MAX;

  std::size_t claim = kUnnamedClaim;  // Its position among the pod's claims.
  bool is_forecast = false;           // kube-scheduler will choose, and may choose another.
  bool is_charged = true;             // Of the pods that share a claim, only one is charged.
  bool has_other_users = false;       // It is set only for a pod that is bound.

  bool operator==(const ClaimedDevice&) const = default;
};
using ClaimedDevices = std::vector<ClaimedDevice>;

ClaimedDevices to_claimed(const std::vector<dra::DeviceResult>& results,
                          std::size_t claim = ClaimedDevice::kUnnamedClaim);

// Which of the DRA objects weft may list.
struct DraAccess {
  bool lists_claims = true;
  bool lists_classes = true;

  bool operator==(const DraAccess&) const = default;
};

}  // namespace weft
