// A small cluster at one moment, and a search through every placement for whether a job fits it.
#pragma once

#include <functional>

#include "tests/audit/usage.h"

namespace audit {

// `count` pods like `pod`, which start together.
struct Ask {
  Pod pod;
  int count = 1;
  bool is_elastic = false;  // The job has more pods than its minimum.
  // For a gang of unlike members, in place of `count`: the sets of pods of which any one will do.
  // Those ask for whole GPUs, and have no anti-affinity or spread.
  std::vector<std::vector<Pod>> ways;

  void add_way(const std::vector<const Pod*>& members) {
    std::vector<Pod>& way = ways.emplace_back();
    for (const Pod* member : members) way.push_back(*member);
  }
};

struct Snapshot {
  // What is kept for one pod of a waiting job, and so is closed to the job in question.
  struct Withheld {
    std::string node;
    std::vector<int> cards;  // Empty if only quota is kept.
    int amount = 0;
    std::string queue;  // Empty if only capacity is kept.
    std::string apart_group;
    std::string spread_group;
  };

  const Queues* queues = nullptr;
  std::map<std::string, Node> nodes;
  // Those that are bound and have not finished. One that terminates is taken to be stuck.
  std::vector<Pod> pods;
  std::map<std::string, int> budgets;  // The disruptions that each PodDisruptionBudget allows.
  std::vector<Withheld> withheld;

  Snapshot without(const std::function<bool(const Pod&)>& is_gone) const;
  Snapshot without(const Uids& gone) const;
  // A pod that is stuck, or whose node is gone, is not charged.
  Usage usage() const;

  // Whether the nodes have the capacity and the queue's limits allow it. If a `guarantor` is
  // named, that queue must also stay within its guarantee on each model that the job lands on.
  bool fits(const Ask& ask, const std::string& guarantor = "") const;
};

}  // namespace audit
