#include "placement/search/shapes.h"

#include <algorithm>
#include <numeric>

namespace weft {

std::vector<Shape> sort_into_shapes(const GangAsk& gang, std::span<const std::size_t> members) {
  std::vector<Shape> shapes;
  for (const std::size_t index : members) {
    const Ask& ask = gang.members[index];
    auto shape = std::ranges::find_if(shapes, [&](const Shape& each) {
      return !each.only && !ask.only && each.keeps_apart == ask.keeps_apart &&
             *each.request == *ask.request;
    });
    if (shape == shapes.end()) {
      shape = shapes.insert(shape, {.request = ask.request, .keeps_apart = ask.keeps_apart});
    }
    shape->members.push_back(index);
    shape->rejected.insert(ask.rejected.begin(), ask.rejected.end());
    if (ask.only) shape->only.emplace(ask.only->begin(), ask.only->end());
  }
  std::ranges::sort(shapes, [](const Shape& a, const Shape& b) {
    return std::tuple(b.request->resources.gpus, b.count(), a.members[0]) <
           std::tuple(a.request->resources.gpus, a.count(), b.members[0]);
  });
  return shapes;
}

std::vector<Shape> sort_into_shapes(const GangAsk& gang) {
  std::vector<std::size_t> all(gang.members.size());
  std::iota(all.begin(), all.end(), 0);
  return sort_into_shapes(gang, all);
}

Apartness::Apartness(const Cluster& cluster, const GangAsk& gang)
    : cluster_(&cluster), label_(gang.apart_by) {
  for (const Peer& peer : gang.peers) {
    if (peer.keeps_apart && peer.pins) take(peer.node);
  }
}

bool Apartness::take(NodeId node) {
  const NodeSpec& spec = (*cluster_)[node].spec;
  const auto value = spec.labels.find(label_);
  return taken_.insert(value == spec.labels.end() ? spec.name : value->second).second;
}

}  // namespace weft
