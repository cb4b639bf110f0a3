#include "placement/search/gang_search.h"

#include <algorithm>
#include <utility>

#include "placement/search/backtracking.h"
#include "placement/search/gang_trial.h"
#include "placement/search/parallel_groups.h"

namespace weft {
namespace {

class GangSearch {
 public:
  GangSearch(Cluster& cluster, const FragmentationCost& fragmentation, const Network& network,
             const GangAsk& gang, const DomainTree& tree)
      : cluster_(cluster),
        network_(network),
        gang_(gang),
        tree_(tree),
        workers_(sort_into_shapes(cluster, gang)),
        groups_(network, gang.layout),
        trial_(cluster, fragmentation, network, gang, *workers_[0].request) {
    for (const Shape& shape : workers_) {
      has_rules_ |= !shape.filter.rules().empty();
      is_in_order_ |= shape.is_placed_in_order();
    }
    helpers_ = take_helpers(workers_);
  }

  std::optional<std::vector<Allocation>> run() {
    if (search()) return std::move(trial_.allocations());
    if (!has_rules_ && !is_in_order_) return std::nullopt;
    is_in_order_ = !is_in_order_;
    return search() ? std::optional(std::move(trial_.allocations())) : std::nullopt;
  }

  // Whether the gang could fit although `run` has failed.
  bool may_have_missed() const {
    return workers_.size() + helpers_.size() > 1 || !gang_.roles.empty();
  }

 private:
  using Group = DomainTree::Index;

  std::vector<Shape> take_helpers(std::vector<Shape>& shapes) const {
    const auto first = std::ranges::find_if(
        shapes, [this](const Shape& shape) { return tree_.is_helper(*shape.request); });
    std::vector<Shape> helpers(std::make_move_iterator(first),
                               std::make_move_iterator(shapes.end()));
    shapes.erase(first, shapes.end());
    return helpers;
  }

  bool search() {
    const std::vector<Tier> tiers = list_tiers(cluster_, network_, workers_[0]);
    for (const std::size_t depth : tree_[DomainTree::kGang].depths) {
      for (const Tier& tier : tiers) {
        trial_.set_tier(tier);
        if (attempt(depth)) return true;
      }
    }
    return false;
  }

  bool attempt(std::size_t depth) {
    const auto enclose_gang = [&] {
      return trial_.enclose(
          {workers_, units_, Network::kRoot, depth, tree_[DomainTree::kGang].pin, is_in_order_},
          [this](DomainId id) { return fill_gang(id); });
    };
    if (!gang_.roles.empty()) {
      units_ = groups_.none();
      return enclose_gang();
    }
    units_ = groups_.narrowest(workers_[0], depth, [&](const std::vector<int>& units) {
      return trial_.has_domain_for(workers_[0], depth, units);
    });
    if (enclose_gang()) return true;
    return std::exchange(units_, groups_.required()) != groups_.required() && enclose_gang();
  }

  bool fill_gang(DomainId id) {
    if (gang_.roles.empty() && is_in_order_) return fill_in_order(id);
    bool is_placed = false;
    if (!gang_.roles.empty()) {
      is_placed = fill_group(DomainTree::kGang, id);
    } else {
      const bool has_segments = !tree_[DomainTree::kGang].children.empty();
      is_placed = (has_segments ? fill_segments(id) : trial_.fill_shapes(workers_, id, units_)) &&
                  place_helpers(helpers_, id);
    }
    return is_placed && meets_pod_rules(cluster_, gang_, trial_.allocations());
  }

  // Gives a role or a segment a domain within `scope`, as if it were a small gang of its own.
  bool place_group(Group index, DomainId scope) {
    const DomainTree::Group& group = tree_[index];
    const std::vector<Shape> shapes = sort_into_shapes(cluster_, gang_, group.all);
    return std::ranges::any_of(group.depths, [&](std::size_t depth) {
      return trial_.enclose({shapes, units_, scope, depth, group.pin, is_in_order_},
                            [&](DomainId id) { return fill_group(index, id); });
    });
  }

  bool fill_group(Group index, DomainId scope) {
    const DomainTree::Group& group = tree_[index];
    for (const Group child : group.children) {
      if (!place_group(child, scope)) return false;
    }
    std::vector<Shape> shapes = sort_into_shapes(cluster_, gang_, group.own);
    if (is_in_order_) return place_in_order(group.own, shapes, index, scope);
    const std::vector<Shape> helpers =
        index == DomainTree::kGang ? take_helpers(shapes) : std::vector<Shape>();
    return trial_.fill_shapes(std::move(shapes), scope, groups_.none()) &&
           place_helpers(helpers, scope);
  }

  // Complete segments of the main shape are placed together, and every other segment by itself.
  bool fill_segments(DomainId scope) {
    Shape whole = workers_[0];
    whole.members.clear();
    std::vector<Group> others;
    for (const Group index : tree_[DomainTree::kGang].children) {
      const std::vector<std::size_t>& members = tree_[index].own;
      const bool is_whole = std::cmp_equal(members.size(), gang_.layout.segment_size) &&
                            std::ranges::all_of(members, [&](std::size_t member) {
                              return std::ranges::binary_search(workers_[0].members, member);
                            });
      if (!is_whole) others.push_back(index);
      if (is_whole) whole.members.insert(whole.members.end(), members.begin(), members.end());
    }
    const auto place_others = [&](bool are_pinned) {
      return std::ranges::all_of(others, [&](Group index) {
        return tree_[index].pin.has_value() != are_pinned || place_group(index, scope);
      });
    };
    const std::vector<int> units = whole.count() % units_[0] == 0 ? units_ : groups_.required();
    return place_others(true) &&
           (whole.members.empty() || trial_.fill_shape(whole, scope, units)) && place_others(false);
  }

  bool place_helpers(const std::vector<Shape>& helpers, DomainId id) {
    return std::ranges::all_of(helpers, [&](const Shape& shape) {
      return trial_.fill_shape(shape, tree_.scope_of_helper(*shape.request, id), groups_.none());
    });
  }

  // Places the members in order of rank. Each run of members of one segment gets a domain first.
  bool fill_in_order(DomainId scope) {
    for (std::size_t next = 0; next < gang_.members.size();) {
      const Group index = tree_.group_of(next);
      std::vector<std::size_t> run;
      while (next < gang_.members.size() && tree_.group_of(next) == index) run.push_back(next++);
      const std::vector<Shape> shapes = sort_into_shapes(cluster_, gang_, run);
      const auto fill = [&](DomainId id) { return place_in_order(run, shapes, index, id); };
      const DomainTree::Group& group = tree_[index];
      const bool is_placed =
          index == DomainTree::kGang
              ? fill(scope)
              : trial_.enclose({shapes, units_, scope, group.depths.back(), group.pin, true}, fill);
      if (!is_placed) return false;
    }
    return true;
  }

  bool place_in_order(std::span<const std::size_t> members, const std::vector<Shape>& shapes,
                      Group group, DomainId scope) {
    return trial_.place_in_order(members, shapes, [&](const Shape& shape) {
      const bool is_free = group == DomainTree::kGang && tree_.is_helper(*shape.request);
      return is_free ? tree_.scope_of_helper(*shape.request, scope) : scope;
    });
  }

  Cluster& cluster_;
  const Network& network_;
  const GangAsk& gang_;
  const DomainTree& tree_;
  std::vector<Shape> workers_;  // The first is the main shape.
  std::vector<Shape> helpers_;
  const ParallelGroups groups_;
  bool has_rules_ = false;

  bool is_in_order_ = false;
  std::vector<int> units_;
  GangTrial trial_;
};

}  // namespace

std::optional<std::vector<Allocation>> place_gang(Cluster& cluster,
                                                  const FragmentationCost& fragmentation,
                                                  const Network& network, const GangAsk& gang) {
  const DomainTree tree(cluster, network, gang);
  if (gang.accepts) return place_by_backtracking(cluster, fragmentation, network, gang, tree);
  GangSearch search(cluster, fragmentation, network, gang, tree);
  if (auto placement = search.run(); placement || !search.may_have_missed()) return placement;
  return place_by_backtracking(cluster, fragmentation, network, gang, tree);
}

}  // namespace weft
