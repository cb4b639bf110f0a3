// The queues, checked and joined into a tree.
//
// Pods are charged to leaves. A queue with children gets one more, for the pods that are in the
// queue itself, with whatever of its guarantee the others were not promised.
#pragma once

#include <limits>
#include <span>

#include "quota/amounts.h"
#include "quota/queue_spec.h"

namespace weft {

using QueueId = std::size_t;
inline constexpr QueueId kNoQueue = std::numeric_limits<QueueId>::max();

// By dimension; nothing where none is stated.
using Bounds = std::vector<std::optional<std::int64_t>>;

struct Queue {
  QueueSpec spec;  // With what it inherits.
  QueueId parent = kNoQueue;
  QueueId leaf = kNoQueue;    // Where its own pods are charged.
  std::vector<QueueId> path;  // From itself to the top.
  Bounds guarantee;
  Bounds limit;
  std::vector<std::pair<Time, Bounds>> grants;
  std::string key;  // Unlike the name, it tells a queue from its own leaf.
};

// What a pod says of its queue.
struct QueueWish {
  std::string name;
  bool is_foreign = false;  // Under another scheduler's key, and so ignored if it names no queue.

  bool operator==(const QueueWish&) const = default;
};

class QueueTree {
 public:
  static constexpr std::size_t kMaxQueues = 4096;
  static constexpr std::size_t kMaxDepth = 16;

  // Throws BadInput, naming the place.
  explicit QueueTree(std::vector<QueueSpec> specs = {}, bool refuses_unmatched = false);

  const Queue& operator[](QueueId id) const { return queues_[id]; }
  std::span<const Queue> queues() const { return queues_; }

  // These give leaves. `default` is found only if the settings define it.
  std::optional<QueueId> find(std::string_view name) const;
  QueueId default_queue() const { return queues_[default_].leaf; }
  // Throws BadInput if the pod may use none. Remembers namespaces, so it is not thread-safe.
  QueueId resolve(const std::string& ns, const QueueWish& wish) const;

  bool contains(QueueId ancestor, QueueId queue) const;
  bool has_guarantees() const { return has_guarantees_; }
  // What is allowed, and is unlikely to be meant: each with the queue's place.
  std::vector<std::string> find_oddities() const;

  Dimension dimensions() const { return kFirstModel + models_.size(); }
  Dimensions models_of(std::string_view product) const;
  const std::string& model(Dimension dimension) const { return models_[dimension - kFirstModel]; }
  // "2.5 GPUs", "4 H100 GPUs", "16 GiB of memory".
  std::string describe(Dimension dimension, std::int64_t amount) const;

 private:
  Dimension dimension_of(const Queue& queue, const std::string& name);
  void read_amounts();
  void link_parents();
  void inherit(Queue& queue);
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

// The GPUs in `bounds`, also where only models are stated.
std::int64_t gpus_in(const Bounds& bounds);

}  // namespace weft
