// What the API server shows of nodes, pods and queues, reduced to what the auditor judges.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace audit {

using Seconds = std::chrono::duration<double>;  // Moments count from any fixed one.
using Uids = std::set<std::string>;

inline constexpr int kCard = 100;  // Amounts of GPU are in percent.

struct Node {
  int cards = 0;
  std::string model;
  std::string pool;
  std::string rack;
  std::set<int> failed_cards;
  bool is_cordoned = false;
};

// What a preemptor stores in its status.
struct Record {
  std::map<std::string, int> capacity;  // By node.
  Uids victims;
  bool is_move = false;

  bool operator==(const Record&) const = default;
};

struct Role {
  std::string name;  // It is unique in the gang.
  int minimum = 0;   // With the members of its sub-roles.
  int min_sub_roles = 0;
  bool in_one_rack = false;

  bool operator==(const Role&) const = default;
};

struct Pod {
  // A terminating pod is stuck once it has outlived its grace period by this much.
  static constexpr Seconds kOverdue{60};

  std::string uid;
  std::string job;  // Its gang, or a name of its own.
  int minimum = 1;
  std::string queue;  // Empty for another scheduler's pod, whose cards are not known either.
  int priority = 0;
  int asks = kCard;
  int rank = 0;
  std::vector<Role> roles;  // From the outermost to its own.
  int min_roles = 0;        // How many of its outermost roles the gang needs.

  std::string pool;  // The only pool that it accepts, if it names one.
  bool in_one_rack = false;
  std::string apart_group;   // No two pods of this group may share a node.
  std::string spread_group;  // The pods of this group are spread over racks with a skew of 1.
  std::string budget;        // The PodDisruptionBudget that covers it.
  bool is_preemptible = true;
  bool is_scavenger = false;
  bool is_idle = false;  // For longer than its queue allows. It is set only on victims.
  bool is_service = false;
  bool is_movable = false;  // It says so, and has a controller.
  bool is_refused = false;  // kube-scheduler rejects it on every node, for a missing volume.
  bool restarts_on_gpu_failure = false;

  std::string node;
  std::string nominated_node;
  std::string start_id;             // The UID of the member that its gang binds last.
  std::optional<Seconds> deadline;  // When its runtime limit is up, as its Binding records.
  std::vector<int> cards;
  bool is_starting = false;  // Its containers do not run yet.
  bool terminating = false;
  std::optional<Seconds> gone_by;  // When the grace period of a terminating pod ends.
  bool finished = false;
  std::optional<Record> record;

  bool is_foreign() const { return queue.empty(); }
  bool uses_gpus() const { return !node.empty() && !finished; }
  bool is_stuck(Seconds now) const { return gone_by && now > *gone_by + kOverdue; }
};

// By GPU model. The key kAllModels stands for all of them together.
using Amounts = std::map<std::string, int>;
inline constexpr const char* kAllModels = "gpu";

struct Queue {
  std::string parent;
  Amounts guarantee;
  Amounts limit;
  // A parent that states no guarantee has the sum of its children's. This much more of a model
  // that it names is covered by those children's guarantees that are for any model.
  Amounts flexible;
};

using Queues = std::map<std::string, Queue>;

}  // namespace audit
