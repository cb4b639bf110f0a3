// The queues, validated and linked into a tree.
//
// Pods are charged to leaves. A queue with children gets an extra, implicit leaf for the pods that
// are in the queue itself. That leaf has the part of the queue's guarantee that is not guaranteed
// to the children.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "quota/amounts.h"
#include "quota/queue_spec.h"

namespace weft {

using QueueId = std::size_t;
inline constexpr QueueId kNoQueue = std::numeric_limits<QueueId>::max();

// Indexed by dimension; nullopt where the settings give no value.
using Bounds = std::vector<std::optional<std::int64_t>>;

struct Queue {
  QueueSpec spec;  // Includes the values inherited from ancestors.
  QueueId parent = kNoQueue;
  QueueId leaf = kNoQueue;    // The leaf that the queue's own pods are charged to.
  std::vector<QueueId> path;  // The queue itself, then its ancestors up to the top.
  Bounds guarantee;
  // For each model that only a parent's children name: how much more of it the parent's subtree may
  // use, through guarantees of `gpu` that do not name that model.
  Amounts flexible;
  Bounds limit;
  std::vector<std::pair<Time, Bounds>> grants;
  std::string key;  // Unlike the name, the key distinguishes a queue from its implicit leaf.
};

// The queue that a pod requests.
struct QueueRequest {
  std::string name;
  // The name comes from another scheduler's key, so it is ignored if weft has no such queue.
  bool is_foreign = false;

  bool operator==(const QueueRequest&) const = default;
};

class QueueTree {
 public:
  static constexpr std::size_t kMaxQueues = 4096;
  static constexpr std::size_t kMaxDepth = 16;

  // Throws BadInput, with the document and line of the error.
  explicit QueueTree(std::vector<QueueSpec> specs = {}, bool refuses_unmatched = false);

  const Queue& operator[](QueueId id) const { return queues_[id]; }
  std::span<const Queue> queues() const { return queues_; }

  // These three return leaves. `find` finds `default` only if the settings define it.
  std::optional<QueueId> find(std::string_view name) const;
  QueueId default_queue() const { return queues_[default_].leaf; }
  // Throws BadInput if there is no queue that the pod may use. It caches its results by namespace,
  // so it is not thread-safe.
  QueueId resolve(const std::string& ns, const QueueRequest& wish) const;

  bool operator==(const QueueTree& other) const {
    return refuses_unmatched_ == other.refuses_unmatched_ &&
           std::ranges::equal(queues_, other.queues_, {}, &Queue::spec, &Queue::spec);
  }

  // The queue that contains all the pods in or below the named one. It also finds `default`.
  std::optional<QueueId> find_with_descendants(std::string_view name) const;
  // The queue's own limit, raised by the grants that are active at that time.
  std::optional<std::int64_t> limit_at(QueueId queue, Dimension dimension, Time time) const;
  // The whole GPUs that the limits of the queue and its ancestors allow at that time, by dimension.
  std::vector<std::int64_t> most_gpus(QueueId queue, Time time) const;

  bool contains(QueueId ancestor, QueueId queue) const;
  bool has_guarantees() const { return has_guarantees_; }
  // Warnings about settings that are valid but probably mistakes, each with the queue's document
  // and line.
  std::vector<std::string> find_warnings() const;

  Dimension dimensions() const { return kFirstModel + models_.size(); }
  Dimensions models_of(std::string_view product) const;
  const std::string& model(Dimension dimension) const { return models_[dimension - kFirstModel]; }
  // Formats an amount, such as "2.5 GPUs", "4 H100 GPUs" or "16 GiB of memory".
  std::string describe(Dimension dimension, std::int64_t amount) const;

 private:
  Dimension dimension_of(const Queue& queue, const std::string& name);
  void read_amounts();
  void link_parents();
  void inherit(Queue& queue);
  std::int64_t sum_flexible(std::span<const QueueId> children, Dimension model) const;
  void divide_guarantee(QueueId parent, std::span<const QueueId> children);
  std::optional<QueueId> match(const std::string& ns) const;

  std::vector<Queue> queues_;
  std::map<std::string, QueueId, std::less<>> by_name_;
  std::vector<std::string> models_;
  QueueId default_ = kNoQueue;
  bool refuses_unmatched_;
  bool has_guarantees_ = false;
  mutable std::map<std::string, std::optional<QueueId>> matches_;
};

// The total GPU parts in `bounds`. If only GPU models have bounds, it returns their sum.
std::int64_t gpus_in(const Bounds& bounds);

}  // namespace weft
