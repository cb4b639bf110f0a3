#include "placement/state/fence.h"

namespace weft {

FencePosts plan_fence(const Cluster& cluster, const Accounting& accounting,
                      std::span<const Promise> promises) {
  FencePosts promised;
  FencePosts posts;
  for (auto due = promises.begin(); due != promises.end(); ++due) {
    std::set<NodeId> touched;
    for (const Allocation* allocation : due->room) {
      if (!cluster[allocation->node].exists) continue;
      touched.insert(allocation->node);
      Allocation& sum = promised[allocation->node];
      sum.resources += allocation->resources;
      sum.gpus = sum.gpus | allocation->gpus;
      add_slices(sum.slices, allocation->slices);
      sum.ports.insert(sum.ports.end(), allocation->ports.begin(), allocation->ports.end());
    }
    for (const NodeId node : touched) {
      Allocation lacking = promised[node];
      for (const Pod* pod_there : accounting.pods_on_node(node)) {
        const auto makes_way = [&](const Promise& each) { return each.makes_way(*pod_there); };
        if (std::none_of(promises.begin(), due + 1, makes_way)) continue;
        lacking.resources -= pod_there->allocation->resources;
        lacking.gpus = lacking.gpus - pod_there->allocation->gpus;
        for (const auto& [key, amount] : pod_there->allocation->slices) {
          lacking.slices[key] -= amount;
          // A share of either class makes way for the other.
          lacking.slices[{key.card, key.resource, !key.serves}] -= amount;
        }
      }
      Allocation& post = posts[node];
      post.node = node;
      post.resources.raise_to(lacking.resources);
      post.gpus = post.gpus | lacking.gpus;
      for (const auto& [key, amount] : lacking.slices) {
        if (amount > 0) post.slices[key] = std::max(post.slices[key], amount);
      }
      post.resources.gpus = std::max<std::int64_t>(post.resources.gpus, post.gpus.size());
      post.ports = std::move(lacking.ports);
    }
  }
  return posts;
}

void Fence::raise(Purpose purpose, FencePosts posts) {
  set(std::move(posts));
  purpose_ = purpose;
}

void Fence::lower() {
  set({});
  mark_stale();
}

void Fence::set(FencePosts posts) {
  const auto is_in = [](const FencePosts& some, const Allocation& post) {
    const auto found = some.find(post.node);
    return found != some.end() && found->second == post;
  };
  for (const auto& [node, post] : posts_) {
    if (!is_in(posts, post)) cluster_.lift(post);
  }
  for (const auto& [node, post] : posts) {
    if (!is_in(posts_, post)) cluster_.allocate(post);
  }
  posts_ = std::move(posts);
}

}  // namespace weft
