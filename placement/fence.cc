#include "placement/fence.h"

namespace weft {

FencePosts plan_fence(const Cluster& cluster, const Books& books,
                      std::span<const Promise> promises) {
  FencePosts promised;
  FencePosts posts;
  for (auto due = promises.begin(); due != promises.end(); ++due) {
    std::set<NodeId> touched;
    for (const Claim* claim : due->room) {
      if (!cluster[claim->node].exists) continue;
      touched.insert(claim->node);
      Claim& sum = promised[claim->node];
      sum.resources += claim->resources;
      sum.gpus = sum.gpus | claim->gpus;
      add_slices(sum.slices, claim->slices);
      sum.ports.insert(sum.ports.end(), claim->ports.begin(), claim->ports.end());
    }
    for (const NodeId node : touched) {
      Claim lacking = promised[node];
      for (const Pod* tenant : books.tenants(node)) {
        const auto makes_way = [&](const Promise& each) { return each.makes_way(*tenant); };
        if (std::none_of(promises.begin(), due + 1, makes_way)) continue;
        lacking.resources -= tenant->claim->resources;
        lacking.gpus = lacking.gpus - tenant->claim->gpus;
        for (const auto& [key, amount] : tenant->claim->slices) {
          lacking.slices[key] -= amount;
          // A share of either class makes way for the other.
          lacking.slices[{key.card, key.resource, !key.serves}] -= amount;
        }
      }
      Claim& post = posts[node];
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
  const auto is_in = [](const FencePosts& some, const Claim& post) {
    const auto found = some.find(post.node);
    return found != some.end() && found->second == post;
  };
  for (const auto& [node, post] : posts_) {
    if (!is_in(posts, post)) cluster_.lift(post);
  }
  for (const auto& [node, post] : posts) {
    if (!is_in(posts_, post)) cluster_.claim(post);
  }
  posts_ = std::move(posts);
}

}  // namespace weft
