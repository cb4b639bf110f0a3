// What the GPU resources that a node advertises stand for, as the labels of NVIDIA's GPU Feature
// Discovery, AMD's labeller and GKE describe them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "placement/cluster/node.h"

namespace weft {

// One GPU resource whose units are slices, or that has a name of its own.
struct Offer {
  std::string resource;
  std::int64_t count = 0;
  Isolation isolation = Isolation::mig;
  std::string profile;        // The MIG profile, if any.
  std::int64_t replicas = 0;  // Per MIG instance, or per card without MIG; 0 if it is not known.
};

class OfferReader {
 public:
  explicit OfferReader(const NodeSpec& spec) : spec_(spec) {}

  std::string_view label(std::string_view key) const;
  std::int64_t number(std::string_view key) const;
  bool is_for_vms() const;

  // Describes the vendor's plain resource, such as nvidia.com/gpu, if its units are slices rather
  // than whole cards.
  std::optional<Offer> plain() const;
  std::optional<Offer> named(const std::string& resource, std::int64_t count) const;

 private:
  std::optional<Offer> plain_of_amd() const;
  std::optional<Offer> plain_of_gke() const;
  std::optional<Offer> plain_of_nvidia() const;
  Offer of(std::string resource, std::int64_t count, const std::string& stem,
           bool has_replicas) const;
  std::string single_profile() const;

  const NodeSpec& spec_;
};

}  // namespace weft
