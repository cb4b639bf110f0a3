#include "placement/search/backtracking.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "placement/cluster/node_devices.h"
#include "placement/search/fit.h"
#include "placement/search/shapes.h"

namespace weft {
namespace {

// A step is one look at a node. The limit is in addition to one look at each node for each shape.
constexpr Steps kMaxBacktrackingSteps = 60'000;
constexpr Steps kStepsPerAllocation = 8;

class Backtracking {
 public:
  Backtracking(Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
               const GangAsk& gang, const DomainTree& tree)
      : cluster_(cluster),
        fragmentation_(fragmentation),
        network_(network),
        gang_(gang),
        tree_(tree),
        shapes_(sort_into_shapes(cluster, gang)),
        domains_(tree.size()),
        allocations_(gang.members.size()) {}

  std::optional<std::vector<Allocation>> run() && {
    if (!list_batches() || !choose_domain(DomainTree::kGang)) return std::nullopt;
    return std::move(allocations_);
  }

 private:
  using Group = DomainTree::Index;

  // The members of one shape in one group.
  struct Batch {
    std::size_t shape = 0;
    Group group = DomainTree::kGang;
    std::vector<std::size_t> members;
    bool is_placed = false;

    int count() const { return static_cast<int>(members.size()); }
  };
  struct Slots {
    DomainId leaf = 0;
    int here = 0;
    int after = 0;  // On the nodes that are tried after this one.
  };

  NodeId node_of(DomainId leaf) const { return static_cast<NodeId>(network_[leaf].host); }

  bool spend(Steps steps) {
    cluster_.count_steps(steps);
    return (steps_left_ -= steps) > 0;
  }

  // Returns false if some shape does not fit even by itself.
  bool list_batches() {
    for (std::size_t index = 0; index < shapes_.size(); ++index) {
      const Shape& shape = shapes_[index];
      std::vector<DomainId>& usable = usable_.emplace_back();
      int slots = 0;
      for (auto [leaf, end] = network_.under(Network::kRoot, network_.node_depth()); leaf < end;
           ++leaf) {
        const int here = count_slots_for(shape, shape.filter, node_of(leaf), shape.count());
        if (here > 0) usable.push_back(leaf);
        slots += here;
      }
      if (slots < shape.count()) return false;
      std::map<Group, std::vector<std::size_t>> by_group;
      for (const std::size_t member : shape.members) {
        by_group[tree_.group_of(member)].push_back(member);
      }
      for (auto& [group, members] : by_group) {
        batches_.push_back({index, group, std::move(members)});
      }
    }
    return true;
  }

  int count_slots_for(const Shape& shape, const PodFilter& filter, NodeId node, int limit) const {
    if (!shape.may_use(node) || !filter.admits(node)) return 0;
    std::int64_t most = shape.most_on(node, limit);
    const std::int64_t each = parts_on(cluster_[node], *shape.request);
    if (!gang_.allowance.empty() && each > 0) {
      const auto taken = parts_taken_.find(node);
      most = std::min(
          most,
          (gang_.allowed_on(node) - (taken == parts_taken_.end() ? 0 : taken->second)) / each);
    }
    return most > 0 ? count_slots(cluster_[node], *shape.request, static_cast<int>(most)) : 0;
  }

  // The outermost group of the batch that has no domain yet.
  std::optional<Group> find_undecided(const Batch& batch) const {
    std::optional<Group> found;
    for (Group at = batch.group; !domains_[at]; at = tree_[at].parent) found = at;
    return found;
  }

  DomainId scope_of(const Batch& batch) {
    const Request& request = *shapes_[batch.shape].request;
    if (batch.group == DomainTree::kGang && tree_.is_helper(request)) {
      const DomainId domain = *domains_[DomainTree::kGang];
      const auto [known, is_new] = helper_scopes_.try_emplace({batch.shape, domain});
      if (is_new) known->second = tree_.scope_of_helper(request, domain);
      return known->second;
    }
    const std::optional<Group> undecided = find_undecided(batch);
    return *domains_[undecided ? tree_[*undecided].parent : batch.group];
  }

  // Lists the nodes that have room for the batch now, and adds up their slots in `total`.
  std::vector<Slots> list_slots(const Batch& batch, int& total) {
    const Shape& shape = shapes_[batch.shape];
    const PodFilter filter(cluster_, shape.profile, shape.deferred);
    const auto [first, end] = network_.under(scope_of(batch), network_.node_depth());
    const std::vector<DomainId>& usable = usable_[batch.shape];
    std::vector<Slots> slots;
    for (auto leaf = std::ranges::lower_bound(usable, first);
         leaf != usable.end() && *leaf < end && spend(1); ++leaf) {
      const int here = count_slots_for(shape, filter, node_of(*leaf), batch.count());
      if (here > 0) slots.push_back({*leaf, here});
      total += here;
    }
    return slots;
  }

  // Tries the domains with the fewest free GPUs first, which keeps the large ones free.
  bool choose_domain(Group index) {
    const DomainTree::Group& group = tree_[index];
    const DomainId scope = index == DomainTree::kGang ? Network::kRoot : *domains_[group.parent];
    for (const std::size_t wanted : group.depths) {
      const std::size_t depth = std::max(wanted, network_[scope].depth);
      std::vector<std::pair<std::int64_t, DomainId>> candidates;
      for (auto [id, end] = network_.under(scope, depth); id < end; ++id) {
        if (group.pin && wanted > 0 && network_.ancestor(*group.pin, depth) != id) continue;
        const std::int64_t free = count_free_gpus(id);
        if (free >= group.gpus) candidates.emplace_back(free, id);
      }
      std::ranges::sort(candidates);
      for (const auto& [free, id] : candidates) {
        domains_[index] = id;
        if (place_rest()) return true;
      }
    }
    domains_[index].reset();
    return false;
  }

  std::int64_t count_free_gpus(DomainId domain) {
    std::int64_t gpus = 0;
    const auto [first, end] = network_.under(domain, network_.node_depth());
    for (DomainId leaf = first; leaf < end; ++leaf) {
      gpus += std::max<std::int64_t>(cluster_[node_of(leaf)].free_resources().gpus, 0);
    }
    spend(static_cast<Steps>(end - first) / 4);
    return gpus;
  }

  bool is_acceptable_so_far() {
    if (!gang_.accepts) return true;
    std::vector<Allocation> placed;
    for (const Batch& batch : batches_) {
      if (!batch.is_placed) continue;
      for (const std::size_t member : batch.members) placed.push_back(allocations_[member]);
    }
    return spend(std::ssize(placed)) && gang_.accepts(placed);
  }

  bool place_rest() {
    if (!spend(1) || !is_acceptable_so_far()) return false;
    Batch* tightest = nullptr;
    double least_ratio = 0;
    std::vector<Slots> its_slots;
    std::map<DomainId, double> demand;  // How much the batches depend on each node.
    for (Batch& batch : batches_) {
      if (batch.is_placed) continue;
      int total = 0;
      std::vector<Slots> slots = list_slots(batch, total);
      if (total < batch.count()) return false;
      const double ratio = static_cast<double>(total) / batch.count();
      for (const Slots& each : slots) demand[each.leaf] += 1 / ratio;
      if (tightest != nullptr && ratio >= least_ratio) continue;
      std::tie(tightest, least_ratio, its_slots) = std::tuple(&batch, ratio, std::move(slots));
    }
    if (tightest == nullptr) return meets_pod_rules(cluster_, gang_, allocations_);
    if (const std::optional<Group> group = find_undecided(*tightest)) return choose_domain(*group);

    std::ranges::stable_sort(
        its_slots, {}, [&](const Slots& each) { return std::pair(demand[each.leaf], -each.here); });
    for (std::size_t i = its_slots.size(); i-- > 1;) {
      its_slots[i - 1].after = its_slots[i].after + its_slots[i].here;
    }
    tightest->is_placed = true;
    return tightest->is_placed = distribute(*tightest, its_slots, tightest->count());
  }

  // Tries each way to put the batch's last `left` members on those nodes, and then the other
  // batches.
  bool distribute(const Batch& batch, std::span<const Slots> nodes, int left) {
    if (left == 0) return place_rest();
    for (; !nodes.empty(); nodes = nodes.subspan(1)) {
      const Slots& node = nodes.front();
      for (int count = std::min(node.here, left); count > 0 && count + node.after >= left;
           --count) {
        if (!spend(count * kStepsPerAllocation)) return false;
        Trial trial(cluster_);
        const std::int64_t before = parts_taken_[node_of(node.leaf)];
        const auto members = std::span(batch.members)
                                 .last(static_cast<std::size_t>(left))
                                 .first(static_cast<std::size_t>(count));
        if (allocate(members, node_of(node.leaf), trial) &&
            distribute(batch, nodes.subspan(1), left - count)) {
          trial.keep();
          return true;
        }
        parts_taken_[node_of(node.leaf)] = before;
      }
    }
    return false;
  }

  bool allocate(std::span<const std::size_t> members, NodeId node, Trial& trial) {
    return std::ranges::all_of(members, [&](std::size_t member) {
      const Ask& ask = gang_.members[member];
      const auto fit = NodeScorer(cluster_, fragmentation_, *ask.request).score(node);
      if (!fit) return false;
      trial.allocate(allocations_[member] =
                         fit->allocation_for(cluster_, *ask.request, ask.profile));
      parts_taken_[node] += parts_on(cluster_[node], *ask.request);
      return true;
    });
  }

  Cluster& cluster_;
  const FragmentationCost& fragmentation_;
  const Network& network_;
  const GangAsk& gang_;
  const DomainTree& tree_;
  const std::vector<Shape> shapes_;
  std::vector<std::vector<DomainId>> usable_;  // By shape: the nodes that had room at first.
  std::map<std::pair<std::size_t, DomainId>, DomainId> helper_scopes_;  // A cache.
  std::vector<Batch> batches_;

  std::vector<std::optional<DomainId>> domains_;  // By group.
  std::vector<Allocation> allocations_;
  std::map<NodeId, std::int64_t> parts_taken_;
  Steps steps_left_ = kMaxBacktrackingSteps;
};

}  // namespace

std::optional<std::vector<Allocation>> place_by_backtracking(Cluster& cluster,
                                                             const FragmentationCost& fragmentation,
                                                             const Network& network,
                                                             const GangAsk& gang,
                                                             const DomainTree& tree) {
  return Backtracking(cluster, fragmentation, network, gang, tree).run();
}

}  // namespace weft
