// What each queue uses of each GPU model, compared with its stated guarantee and limit.
#pragma once

#include "tests/audit/objects.h"

namespace audit {

// The queue and its ancestors, from the queue upward.
std::vector<std::string> path_of(const Queues& queues, const std::string& queue);
bool contains(const Queues& queues, const std::string& ancestor, const std::string& queue);

class Usage {
 public:
  // Scavengers and the quota that a waiting job has reserved count toward limits only.
  enum class Toward : bool { limits, limits_and_guarantees };

  explicit Usage(const Queues& queues) : queues_(&queues) {}

  // Charges the queue and its ancestors. The amount may be negative.
  void add(const std::string& queue, const std::string& model, int amount, Toward toward);
  void add(const Pod& pod, const std::string& model, int times = 1);

  // Whether the queue or an ancestor is past its limit of that model, or of all models.
  bool is_past_limit(const std::string& queue, const std::string& model) const;
  // A model that the guarantee names is judged by itself. The other models share what the
  // guaranteed use of the named ones leaves of the guarantee for all models.
  bool is_borrowing(const std::string& queue, const std::string& model) const;
  // For work that has just been charged. It may not rely on pushing the queue's use of a named
  // model out of the flexible part of the guarantee.
  bool is_past_guarantee(const std::string& queue, const std::string& model) const;

 private:
  const Queues* queues_;
  std::map<std::string, Amounts> toward_limit_;  // These two are by queue.
  std::map<std::string, Amounts> toward_guarantee_;
};

}  // namespace audit
