#include "placement/cluster/sharing.h"

#include <algorithm>
#include <utility>

#include "placement/cluster/offers.h"
#include "topology/mig_cards.h"

namespace weft {
namespace {

constexpr std::int64_t kMostSlices = 1 << 16;

std::int64_t divide_up(std::int64_t amount, std::int64_t by) { return (amount + by - 1) / by; }

class CardResolver {
 public:
  CardResolver(Node& node, const Settings& settings)
      : node_(node),
        sharing_(node.sharing = {}),
        reader_(node.spec),
        stated_(find_topology(node.spec, settings)) {}

  void resolve() {
    const NodeSpec& spec = node_.spec;
    node_.size = spec.allocatable;
    whole_ = reader_.is_for_vms() ? node_.size.gpus = 0 : spec.gpu_capacity;
    read_offers();
    find_geometry();
    count_dra_gpus();
    if (whole_ == 0 && offers_.empty() && has_shares()) {
      whole_ = stated_ != nullptr ? std::ssize(stated_->gpus)
                                  : std::max<std::int64_t>(node_.size.other(kGpuPercent) / 100, 1);
    }
    const std::int64_t cards = count_cards();
    auto [topology, problem] = resolve_topology(spec, stated_, cards);
    node_.topology = std::move(topology);
    node_.topology_problem = std::move(problem);
    sharing_.cards = node_.topology.healthy();
    const GpuSet sliced = find_sliced_cards();
    node_.healthy = sharing_.cards - sliced;
    if (sharing_.dra_only) {
      const GpuSet offered = DeviceLayout(*spec.inventory, node_.topology).whole_cards;
      node_.healthy = sharing_.cards & offered;
      node_.size.gpus = offered.size();
    }
    std::size_t next_card = 0;
    for (const Offer& offer : offers_) {
      sharing_.pools.push_back(make_pool(offer, sliced, next_card));
    }
    offer_shares();
  }

 private:
  bool has_shares() const {
    return node_.size.other(kGpuPercent) > 0 || node_.size.other(kGpuMemoryGib) > 0;
  }

  void read_offers() {
    // In allocate mode the agent advertises whole cards, regardless of any labels left over from
    // the stock device plugin's configuration.
    const bool could_be_whole = stated_ != nullptr && stated_->mode == AgentMode::allocate &&
                                whole_ <= std::ssize(stated_->gpus);
    if (auto plain = could_be_whole ? std::nullopt : reader_.plain()) {
      offers_.push_back(*std::move(plain));
      sharing_.gpus_are_slices = true;
      whole_ = 0;
    }
    for (const auto& [resource, count] : node_.size.others) {
      if (auto offer = reader_.named(resource, count)) offers_.push_back(*std::move(offer));
    }
    for (Offer& offer : offers_) offer.count = std::min(offer.count, kMostSlices);
  }

  void find_geometry() {
    if (stated_ != nullptr && !stated_->mig_profiles.empty()) {
      likely_geometry_ = std::make_shared<MigGeometry>(stated_->mig_profiles);
    }
    std::vector<std::string> profiles;
    for (const Offer& offer : offers_) {
      if (!offer.profile.empty() && offer.count > 0) profiles.push_back(offer.profile);
    }
    const Gpu first = stated_ != nullptr ? stated_->gpus.front() : Gpu();
    if (!likely_geometry_) {
      likely_geometry_ = find_mig_geometry(
          find_product(node_.spec, first.model),
          first.memory_mib.value_or(reader_.number("nvidia.com/gpu.memory")), profiles);
    }
    const auto is_alike = [&](const Gpu& gpu) {
      return gpu.model.empty() || gpu.model == first.model;
    };
    if (stated_ == nullptr || std::ranges::all_of(stated_->gpus, is_alike)) {
      sharing_.geometry = likely_geometry_;
    }
    if (!likely_geometry_) likely_geometry_ = guess_mig_geometry(profiles);
  }

  // A driver may leave out a card that has failed, which the topology still lists.
  void count_dra_gpus() {
    const Boxed<dra::Inventory>& inventory = node_.spec.inventory;
    if (!inventory) return;
    inferred_ = infer_topology(*inventory);
    sharing_.dra_only = whole_ == 0 && offers_.empty() && !inferred_.gpus.empty();
    for (const dra::Inventory::ExtendedResource& each : inventory->extended_resources) {
      if (each.name == gpu_resource_of(node_.spec.vendor)) {
        sharing_.gpus_are_extended = sharing_.dra_only;
      } else {
        node_.size.others.emplace(each.name, each.devices);
      }
    }
    if (!sharing_.dra_only) return;
    if (stated_ == nullptr) stated_ = &inferred_;
    whole_ = std::ssize(joins_by_uuid(*inventory, *stated_) ? stated_->gpus : inferred_.gpus);
  }

  std::int64_t compute_slices_on_a_card() const {
    return likely_geometry_ ? likely_geometry_->compute_slices() : 7;
  }

  // Uses the topology's card count if it can. Otherwise it returns the fewest cards that could
  // provide the advertised resources.
  std::int64_t count_cards() const {
    if (offers_.empty()) return whole_;
    if (stated_ != nullptr && std::ssize(stated_->gpus) > whole_) return std::ssize(stated_->gpus);
    std::int64_t compute = 0;
    std::int64_t by_mig = 0;
    std::int64_t others = 0;
    for (const Offer& offer : offers_) {
      const std::int64_t devices =
          divide_up(offer.count, std::max<std::int64_t>(offer.replicas, 1));
      if (offer.profile.empty()) {
        others += offer.replicas > 0
                      ? devices
                      : std::max<std::int64_t>(reader_.number("nvidia.com/gpu.count") - whole_, 1);
        continue;
      }
      compute += devices * compute_slices_of(offer.profile).value_or(1);
      const int most = likely_geometry_ ? likely_geometry_->most_of(offer.profile) : 0;
      if (most > 0) by_mig = std::max(by_mig, divide_up(devices, most));
    }
    return whole_ + others + std::max(by_mig, divide_up(compute, compute_slices_on_a_card()));
  }

  // If the topology does not say which cards are sliced, the last cards are assumed to be.
  GpuSet find_sliced_cards() const {
    const std::vector<Gpu>& gpus = node_.topology.gpus;
    GpuSet sliced;
    for (GpuIndex card = 0; card < gpus.size(); ++card) {
      if (gpus[card].is_cut()) sliced.add(card);
    }
    if (offers_.empty()) return std::cmp_equal(whole_, gpus.size()) ? GpuSet() : sliced;
    for (GpuIndex card = gpus.size(); card-- > 0 && sliced.size() + whole_ < std::ssize(gpus);) {
      sliced.add(card);
    }
    return sliced;
  }

  // Slices whose card the topology does not give are assigned to the cards round-robin, starting at
  // `next_card`.
  Pool make_pool(const Offer& offer, GpuSet sliced, std::size_t& next_card) const {
    const std::vector<Gpu>& gpus = node_.topology.gpus;
    Pool pool{.resource = offer.resource,
              .isolation = offer.isolation,
              .on_card = std::vector<int>(gpus.size()),
              .is_replicated = offer.profile.empty() && offer.isolation < Isolation::mig};
    const auto replicas =
        static_cast<int>(std::clamp<std::int64_t>(offer.replicas, 1, kMostSlices));
    std::vector<GpuIndex> cards;
    std::int64_t placed = 0;
    for (const GpuIndex card : sliced) {
      const auto instances =
          std::ranges::count(gpus[card].mig, offer.profile, &MigInstance::profile);
      placed += pool.on_card[card] = static_cast<int>(instances) * replicas;
      if (gpus[card].mig.empty()) cards.push_back(card);
    }
    if (placed == 0 && cards.empty()) {
      for (const GpuIndex card : sliced) cards.push_back(card);
    }
    for (std::int64_t left = placed > 0 ? 0 : offer.count; left > 0 && !cards.empty();
         left -= replicas) {
      pool.on_card[cards[next_card++ % cards.size()]] += replicas;
    }
    const int fullest = pool.on_card.empty() ? 1 : std::max(std::ranges::max(pool.on_card), 1);
    pool.parts_each = offer.profile.empty()
                          ? parts_of_gpu(1, offer.replicas > 0 ? replicas : fullest)
                          : parts_of_gpu(compute_slices_of(offer.profile).value_or(1),
                                         compute_slices_on_a_card() * replicas);
    return pool;
  }

  void offer_shares() {
    const Topology& topology = node_.topology;
    if (!has_shares() || topology.mode == AgentMode::discover || topology.gpus.empty()) return;
    const bool lacks_mps = stated_ != nullptr && stated_->mps == false;
    sharing_.shares = lacks_mps ? Isolation::time_slice : Isolation::mps;
    std::int64_t usual = reader_.number("nvidia.com/gpu.memory");
    if (usual == 0) {
      usual = node_.size.other(kGpuMemoryGib) * 1024 / std::max(node_.healthy.size(), 1);
    }
    for (const Gpu& gpu : topology.gpus) {
      sharing_.memory_mib.push_back(gpu.memory_mib.value_or(usual));
    }
  }

  Node& node_;
  Sharing& sharing_;
  const OfferReader reader_;
  const Topology* stated_;
  Topology inferred_;  // From the node's DRA devices.
  std::vector<Offer> offers_;
  SharedGeometry likely_geometry_;  // It may be another card's, and so serves only for counting.
  std::int64_t whole_ = 0;
};

std::int64_t capped(std::int64_t count) { return std::min(count, kMostSlices); }

}  // namespace

void resolve_cards(Node& node, const Settings& settings) { CardResolver(node, settings).resolve(); }

ShareAsked::ShareAsked(const Resources& wanted)
    : parts(parts_of_gpu(capped(wanted.other(kGpuPercent)), 100)),
      mib(capped(wanted.other(kGpuMemoryGib)) * 1024) {}

std::int64_t Sharing::share_of(GpuIndex card, const ShareAsked& asked) const {
  if (asked.mib == 0) return asked.parts;
  const std::int64_t of_card = card < memory_mib.size() ? memory_mib[card] : 0;
  return std::max(asked.parts,
                  of_card > 0 ? parts_of_gpu(asked.mib, of_card) : std::min(asked.mib, kWholeGpu));
}

std::int64_t gpu_parts(const Sharing& sharing, const Resources& wanted) {
  std::int64_t parts = sharing.gpus_are_slices ? 0 : capped(wanted.gpus) * kWholeGpu;
  parts += wanted.gpu_parts;
  for (const Pool& pool : sharing.pools) {
    parts += capped(sharing.wanted_of(pool, wanted)) * pool.parts_each;
  }
  if (wanted.others.empty()) return parts;
  return parts + sharing.share_of(0, wanted);
}

std::int64_t least_gpu_parts(const Resources& wanted, std::optional<Isolation> accepted) {
  const bool is_whole = accepted.value_or(Isolation::exclusive) == Isolation::exclusive;
  std::int64_t parts = capped(wanted.gpus) * (is_whole ? kWholeGpu : 1) + wanted.gpu_parts;
  for (const auto& [resource, count] : wanted.others) {
    if (resource == kGpuPercent) parts += parts_of_gpu(capped(count), 100);
    const auto profile =
        accepted.value_or(Isolation::mig) >= Isolation::mig && !resource.ends_with(".shared")
            ? mig_profile_of(resource)
            : std::nullopt;
    if (profile) parts += capped(count) * parts_of_gpu(compute_slices_of(*profile).value_or(1), 7);
    const bool is_of_a_vendor =
        resource.starts_with("nvidia.com/") || resource.starts_with("amd.com/");
    if (parts == 0 && (resource == kGpuMemoryGib || is_of_a_vendor)) parts = 1;
  }
  return parts;
}

}  // namespace weft
