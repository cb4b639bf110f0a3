#include "placement/actions/shortlist.h"

#include <algorithm>
#include <ranges>

#include "placement/search/shapes.h"

namespace weft {
namespace {

constexpr std::size_t kDomainsListed = 3;
constexpr std::size_t kSpareSlots = 4;

// Capacity for one member.
struct Slot {
  bool is_beside_a_head = false;
  Price price;
  NodeId node{};

  auto operator<=>(const Slot&) const = default;
};

bool has_pod_rules(const GangAsk& gang, const Cluster& cluster) {
  const PodIndex& index = cluster.pods();
  const bool others_have_rules = !index.anti_affinity().empty() || !index.preferred().empty();
  return std::ranges::any_of(gang.members, [&](const Ask& member) {
    return member.profile && (others_have_rules || !member.profile->rules.empty()) &&
           !PodFilter(cluster, member.profile).list_inputs().empty();
  });
}

std::int64_t amount_of(const FreeResources& takes, Dimension dimension) {
  if (dimension == kCpu) return takes.cpu_milli;
  return dimension == kMemory ? takes.memory_bytes : takes.gpus;
}

// In this class, FreeResources::gpus is in GPU parts rather than whole GPUs.
class Shortlister {
 public:
  Shortlister(Admission& admission, VictimIndex& index, const ShortlistAsk& ask,
              const ListDepartures& list_departures)
      : admission_(admission),
        cluster_(admission.cluster()),
        network_(admission.planner().network_for(ask.gang)),
        accounting_(index.accounting()),
        records_(index.update()),
        ask_(ask),
        list_departures_(list_departures),
        main_(find_main_members(ask.gang)),
        permitted_(admission.planner().nodes().of(main_.least).permitted),
        least_{least_gpu_parts(main_.least.resources, main_.least.isolation),
               main_.least.resources.cpu_milli, main_.least.resources.memory_bytes} {
    if (has_pod_rules(ask.gang, cluster_)) shape_ = sort_into_shapes(cluster_, ask.gang).front();
    for (const Reservation* each : ask.reservations) {
      for (const Allocation& allocation : each->allocations) reserve(*each, allocation);
    }
  }

  Shortlist make() && {
    const Headroom headroom = admission_.accounts().headroom(ask_.scope);
    const Amounts demand = demand_of(ask_.gang);
    const auto is_hopeless = [&](const Headroom::Bound& bound) {
      return demand[kGpu] > std::max<std::int64_t>(bound.left(), 0) &&
             is_out_of_reach(bound, demand);
    };
    if (std::ranges::any_of(headroom.bounds(), is_hopeless)) return std::move(out_);
    if (ask_.at_most) highest_rank_ = ask_.at_most->rank[0];

    const auto needed = static_cast<std::size_t>(main_.count);
    const std::size_t kept = ask_.extent == Extent::all ? SIZE_MAX / 2 : 2 * needed + kSpareSlots;
    std::vector<Domain> domains;
    std::vector<Slot> slots;
    for (auto [domain, last] = list_required_domains(network_, ask_.gang); domain < last;
         ++domain) {
      const std::int64_t between_domains = highest_rank_;
      slots.clear();
      for (auto [leaf, end] = network_.under(domain, network_.node_depth()); leaf < end; ++leaf) {
        list_slots(static_cast<NodeId>(network_[leaf].host), slots);
        if (ask_.extent == Extent::any && slots.size() >= kept) break;
        if (slots.size() >= 2 * kept) keep_cheapest(slots, kept);
      }
      if (slots.size() >= needed) {
        keep_cheapest(slots, kept);
        Slot sum{.is_beside_a_head = slots[needed - 1].is_beside_a_head,
                 .node = slots.front().node};
        for (const Slot& slot : std::span(slots).first(needed)) sum.price += slot.price;
        domains.insert(std::ranges::upper_bound(domains, sum, {}, &Domain::sum), {sum, slots});
      }
      if (ask_.extent == Extent::any && !domains.empty()) {
        out_.has_every_node = false;
        break;
      }
      highest_rank_ = between_domains;
      if (ask_.extent != Extent::all && domains.size() > kDomainsListed) {
        domains.pop_back();
        leave_out_beyond(domains.back().sum);
      }
    }
    cluster_.count_steps(pods_seen_ / 8);

    out_.is_local = is_local(ask_.gang, cluster_);
    if (domains.empty()) return std::move(out_);
    out_.estimate = domains.front().sum.price;
    for (const Domain& domain : domains) {
      for (const Slot& slot : domain.slots) out_.nodes.push_back(slot.node);
    }
    add_nodes_for_quota(headroom, demand);
    return std::move(out_);
  }

 private:
  struct Domain {
    Slot sum;
    std::vector<Slot> slots;
  };

  void keep_cheapest(std::vector<Slot>& slots, std::size_t count) {
    std::ranges::sort(slots);
    if (slots.size() <= count) return;
    slots.resize(count);
    leave_out_beyond(slots.back());
  }

  void leave_out_beyond(const Slot& dearest) {
    out_.has_every_node = false;
    if (!dearest.is_beside_a_head) highest_rank_ = std::min(highest_rank_, dearest.price.rank[0]);
  }

  void reserve(const Reservation& reservation, const Allocation& allocation) {
    if (reservation.kind == Reservation::Kind::maintenance) {
      closed_.set(allocation.node, true);
      return;
    }
    if (reservation.kind != Reservation::Kind::preemption) {
      of_heads_.set(allocation.node, true);
      return;
    }
    const Resources& taken = allocation.resources;
    reserved_.resize(records_.size());
    reserved_[static_cast<std::size_t>(allocation.node)] +=
        {cluster_[allocation.node].parts_of(taken), taken.cpu_milli, taken.memory_bytes};
  }

  std::span<Departure> departures_from(NodeId id) {
    const VictimIndex::Records& records = records_[static_cast<std::size_t>(id)];
    pods_seen_ += 1 + std::ssize(records.pods) / 2;
    departures_.clear();
    list_departures_(id, records, highest_rank_, departures_);
    return departures_;
  }

  void list_slots(NodeId id, std::vector<Slot>& slots) {
    if (!permitted_.contains(id) || closed_.contains(id)) return;
    const auto index = static_cast<std::size_t>(id);
    FreeResources free = records_[index].free;
    if (!reserved_.empty()) free -= reserved_[index];
    const std::span<Departure> departures = departures_from(id);
    FreeResources at_best = free;
    for (const Departure& each : departures) at_best += each.frees;
    if (!has_room(at_best, least_)) return;

    const bool names_a_vendor = main_.least.resources.gpus > 0 && !main_.least.claims;
    if (names_a_vendor && records_[index].vendor != main_.least.vendor) return;
    FreeResources needs = least_;
    if (!records_[index].is_plain) {
      if (find_obstacle(cluster_[id], main_.least) < Obstacle::gpus) return;
      needs.gpus = cluster_[id].parts_of(main_.least.resources);
    } else {
      needs.gpus = std::max(needs.gpus, main_.least.resources.gpus * kWholeGpu);
    }

    int left =
        shape_ && shape_->count() == main_.count ? shape_->most_on(id, main_.count) : main_.count;
    if (!std::ranges::is_sorted(departures, {}, &Departure::price)) {
      std::ranges::sort(departures, {}, &Departure::price);
    }
    pods_seen_ += 4 * std::ssize(departures);
    // Each slot has the loss that it adds to the one before.
    double loss = 0;
    for (FreeResources all_need = needs; left > 0; --left, all_need += needs) {
      const std::optional<Price> price = estimator_.find_least(departures, free, all_need);
      if (!price || is_too_dear(*price)) break;
      const double added = std::max(price->loss - loss, 0.0);
      slots.push_back({of_heads_.contains(id), {price->rank, added}, id});
      loss += added;
    }
  }

  bool is_too_dear(const Price& price) const {
    constexpr double kRounding = 1.01;
    return ask_.at_most && price > Price{ask_.at_most->rank, kRounding * ask_.at_most->loss};
  }

  // Whether the pods that cannot leave already use too much of the quota.
  bool is_out_of_reach(const Headroom::Bound& bound, const Amounts& demand) {
    if (bound.dimension != kGpu || bound.depends_on_models() || ask_.scope.non_preemptible) {
      return false;
    }
    std::int64_t left = bound.most;
    accounting_.list_nodes_under(bound.queue).for_each([&](NodeId id) {
      const std::span<const Departure> departures = departures_from(id);
      for (const VictimIndex::Record& pod : records_[static_cast<std::size_t>(id)].pods) {
        if (pod.is_scavenger || !is_under(pod, bound.queue)) continue;
        const bool may_leave = std::ranges::any_of(departures, [&](const Departure& each) {
          return each.pod == &pod || (pod.gang != nullptr && each.pod->gang == pod.gang);
        });
        if (!may_leave) left -= pod.charged_gpu_parts;
      }
    });
    return demand[kGpu] > left;
  }

  bool is_under(const VictimIndex::Record& pod, QueueId queue) const {
    return pod.queue != kNoQueue && accounting_.tree().contains(queue, pod.queue);
  }

  void add_nodes_for_quota(const Headroom& headroom, const Amounts& demand) {
    const auto may_be_exceeded = [&](const Headroom::Bound& each) {
      return each.depends_on_models() ||
             demand[each.dimension >= kFirstModel ? kGpu : each.dimension] > each.left();
    };
    for (const Headroom::Bound& each : headroom.bounds() | std::views::filter(may_be_exceeded)) {
      if (ask_.extent != Extent::all) {
        out_.has_every_node = false;
        continue;
      }
      accounting_.list_nodes_under(each.queue).for_each([&](NodeId id) {
        if (!departures_from(id).empty()) out_.nodes.push_back(id);
      });
    }
    const auto bound = headroom.find_excess(demand);
    if (bound && ask_.extent != Extent::all) add_cheapest_under(*bound, demand);
  }

  void add_cheapest_under(const Headroom::Bound& bound, const Amounts& demand) {
    highest_rank_ = INT64_MAX;
    std::int64_t lacking = demand[bound.dimension] - bound.left();
    std::vector<std::pair<Slot, std::int64_t>> sharing;
    accounting_.list_nodes_under(bound.queue).for_each([&](NodeId id) {
      for (const auto& [price, all_freed, pod] : departures_from(id)) {
        const std::int64_t frees = amount_of(all_freed, bound.dimension);
        if (frees == 0 || !is_under(*pod, bound.queue)) continue;
        if (price == Price()) lacking -= frees;
        if (price != Price()) sharing.push_back({{.price = price, .node = id}, frees});
      }
    });
    std::ranges::make_heap(sharing, std::greater());
    for (std::size_t spare = kSpareSlots; !sharing.empty() && spare > 0; sharing.pop_back()) {
      std::ranges::pop_heap(sharing, std::greater());
      const auto& [slot, frees] = sharing.back();
      out_.nodes.push_back(slot.node);
      if (lacking > 0) out_.estimate += slot.price;
      if (lacking <= 0) --spare;
      lacking -= frees;
    }
  }

  Admission& admission_;
  const Cluster& cluster_;
  const Network& network_;
  const Accounting& accounting_;
  const std::span<const VictimIndex::Records> records_;
  const ShortlistAsk& ask_;
  const ListDepartures& list_departures_;
  const MainMembers main_;
  const NodeBits& permitted_;
  const FreeResources least_;   // What a main member takes, on the node where that is least.
  std::optional<Shape> shape_;  // It is set if pod affinity or spread rules apply to the gang.
  std::vector<FreeResources> reserved_;  // By node.
  NodeBits of_heads_;                    // And of bookings.
  NodeBits closed_;

  std::vector<Departure> departures_;
  PriceEstimator estimator_;
  std::int64_t pods_seen_ = 0;
  std::int64_t highest_rank_ = INT64_MAX;  // No dearer pod can be on the shortlist.
  Shortlist out_{.has_every_node = true};
};

}  // namespace

Shortlist make_shortlist(Admission& admission, VictimIndex& index, const ShortlistAsk& ask,
                         const ListDepartures& list_departures) {
  return Shortlister(admission, index, ask, list_departures).make();
}

bool is_local(const GangAsk& gang, const Cluster& cluster) {
  return std::cmp_equal(find_main_members(gang).count, gang.members.size()) && gang.roles.empty() &&
         cluster.settings().power.empty() && !has_pod_rules(gang, cluster);
}

SearchArea::SearchArea(GangAsk gang, const Shortlist& shortlist, const Planner& planner,
                       const Accounting& accounting)
    : ask(std::move(gang)), pods(std::in_place) {
  NodeBits listed;
  for (const NodeId node : shortlist.nodes) listed.set(node, true);
  listed.for_each([&](NodeId node) {
    std::ranges::copy(accounting.pods_on_node(node), std::back_inserter(*pods));
  });
  if (!shortlist.is_local) return;
  for (const Peer& peer : ask.peers) listed.set(peer.node, true);
  std::vector<NodeId> ids;
  listed.for_each([&](NodeId node) { ids.push_back(node); });
  ask.confined_to =
      std::make_shared<const Network>(planner.networks().restrict_to(ask.layout, ids));
  nodes = std::move(listed);
}

}  // namespace weft
