#include "placement/cluster/offers.h"

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

constexpr std::string_view kSharedGpu = "nvidia.com/gpu.shared";

// Returns the number of partitions per card in an AMD partition style, such as 8 for "cpx_nps4".
int partitions_in(std::string_view style) {
  static const std::map<std::string_view, int> counts = {
      {"spx_", 1}, {"dpx_", 2}, {"tpx_", 3}, {"qpx_", 4}, {"cpx_", 8}};
  const auto found = counts.find(style.substr(0, 4));
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

std::string_view OfferReader::label(std::string_view key) const {
  const auto found = spec_.labels.find(key);
  return found == spec_.labels.end() ? std::string_view() : found->second;
}

std::int64_t OfferReader::number(std::string_view key) const {
  return std::clamp<std::int64_t>(parse_integer(label(key)).value_or(0), 0, 1 << 24);
}

bool OfferReader::is_for_vms() const {
  return label("nvidia.com/gpu.workload.config").starts_with("vm-");
}

std::optional<Offer> OfferReader::plain() const {
  if (spec_.gpu_capacity == 0 || is_for_vms()) return std::nullopt;
  if (spec_.vendor == GpuVendor::amd) return plain_of_amd();
  if (auto offer = plain_of_gke()) return offer;
  return plain_of_nvidia();
}

// The labeller writes the first key, and AMD's documentation has the second. CPX means 8 partitions
// on some models and 6 on others, so the agent's count of the cards goes first where there is one.
std::optional<Offer> OfferReader::plain_of_amd() const {
  std::string_view style = label("amd.com/gpu.compute-memory-partition");
  if (style.empty()) style = label("amd.com/compute-memory-partition");
  std::int64_t each = partitions_in(to_lower(style));
  if (each != 1 && spec_.topology && spec_.topology->mode == AgentMode::discover) {
    const std::int64_t cards = std::ssize(spec_.topology->gpus);
    if (spec_.gpu_capacity > cards && spec_.gpu_capacity % cards == 0) {
      each = spec_.gpu_capacity / cards;
    }
  }
  if (each < 2) return std::nullopt;
  return Offer{"amd.com/gpu", spec_.gpu_capacity, Isolation::mig, "", each};
}

std::optional<Offer> OfferReader::plain_of_gke() const {
  Offer offer{"nvidia.com/gpu", spec_.gpu_capacity};
  offer.profile =
      mig_profile_of(mig_resource(label("cloud.google.com/gke-gpu-partition-size"))).value_or("");
  const std::string strategy = to_lower(label("cloud.google.com/gke-gpu-sharing-strategy"));
  const std::int64_t clients = number("cloud.google.com/gke-max-shared-clients-per-gpu");
  if ((strategy == "time-sharing" || strategy == "mps") && clients != 1) {
    offer.isolation = strategy == "mps" ? Isolation::mps : Isolation::time_slice;
    offer.replicas = clients;
    return offer;
  }
  return offer.profile.empty() ? std::nullopt : std::optional(offer);
}

std::optional<Offer> OfferReader::plain_of_nvidia() const {
  const std::string_view strategy = label("nvidia.com/gpu.sharing-strategy");
  const bool has_replicas =
      label("nvidia.com/gpu.product").ends_with("-SHARED") ||
      (spec_.allocatable.other(kSharedGpu) == 0 &&
       (number("nvidia.com/gpu.replicas") > 1 || strategy == "time-slicing" || strategy == "mps"));
  Offer offer = of("nvidia.com/gpu", spec_.gpu_capacity, "nvidia.com/gpu", has_replicas);
  offer.profile = single_profile();
  return has_replicas || !offer.profile.empty() ? std::optional(offer) : std::nullopt;
}

std::optional<Offer> OfferReader::named(const std::string& resource, std::int64_t count) const {
  if (const auto profile = mig_profile_of(resource)) {
    const std::string stem = mig_resource(*profile);
    Offer offer = of(resource, count, stem, resource != stem || number(stem + ".replicas") > 1);
    offer.profile = *profile;
    return offer;
  }
  if (resource == kSharedGpu) {
    Offer offer = of(resource, count, "nvidia.com/gpu", true);
    offer.profile = single_profile();
    return offer;
  }
  if (const int each = resource.starts_with("amd.com/") ? partitions_in(resource.substr(8)) : 0) {
    return Offer{resource, count, each > 1 ? Isolation::mig : Isolation::exclusive, "", each};
  }
  if (!is_for_vms() || !resource.starts_with("nvidia.com/")) return std::nullopt;
  const bool is_whole = label("nvidia.com/gpu.workload.config") == "vm-passthrough";
  return Offer{resource, count, is_whole ? Isolation::exclusive : Isolation::time_slice, "",
               is_whole ? 1 : 0};
}

Offer OfferReader::of(std::string resource, std::int64_t count, const std::string& stem,
                      bool has_replicas) const {
  if (!has_replicas) return {std::move(resource), count};
  const bool by_mps = label(stem + ".sharing-strategy") == "mps";
  const std::int64_t replicas = number(stem + ".replicas");
  return {std::move(resource), count, by_mps ? Isolation::mps : Isolation::time_slice, "",
          replicas > 1 ? replicas : 0};
}

// Under the `single` MIG strategy, the product label ends in a suffix such as "-MIG-1g.10gb",
// which "-SHARED" may follow.
std::string OfferReader::single_profile() const {
  std::string_view product = label("nvidia.com/gpu.product");
  if (product.ends_with("-SHARED")) product = product.substr(0, product.rfind('-'));
  const std::size_t at = product.find("-MIG-");
  if (at == std::string_view::npos) return "";
  return mig_profile_of(mig_resource(product.substr(at + 5))).value_or("");
}

}  // namespace weft
