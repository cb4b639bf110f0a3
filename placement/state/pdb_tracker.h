// Tracks the PodDisruptionBudgets, and the evictions that weft has decided on but that their status
// does not show yet.
#pragma once

#include <set>

#include "placement/model/pod_spec.h"

namespace weft {

struct PdbSpec {
  std::string uid;
  std::string ns;
  std::string name;
  std::optional<std::vector<Requirement>> selector;  // A missing selector matches no pod.
  int disruptions_allowed = 0;
  std::set<std::string> disrupted_pods;  // The names of the pods already counted above.
};

class PdbTracker {
 public:
  // Returns whether some eviction may now be allowed that was not.
  bool upsert(PdbSpec spec);
  void remove(const std::string& ns, const std::string& uid);
  std::vector<PdbSpec> all() const;

  std::vector<const PdbSpec*> covering(const PodSpec& pod) const;
  int allowed(const PdbSpec& pdb, Time now) const;

  // It changes whenever the result of `covering` may.
  std::uint64_t edition() const { return edition_; }
  // Whether `allowed` could rise after that time, with no change to any PodDisruptionBudget.
  bool counts_unseen_evictions(Time after) const { return after <= last_settled_until_; }

  // A victim counts against its PodDisruptionBudgets from `spend` until their status shows it. In
  // case the status never does, `settle` sets the time at which the victim stops counting.
  void spend(const PodSpec& pod);
  void settle(const PodRef& pod, Time until);

  bool are_known = true;  // False while weft may not list them.

 private:
  struct Entry {
    PdbSpec spec;
    std::map<std::string, Time> unseen;  // By the pod's name.
  };

  using Label = std::pair<std::string, std::string>;
  struct Namespace {
    std::map<std::string, Entry> by_uid;
    // Each selector is listed under the values of one label that it requires, or else under none.
    std::multimap<Label, const PdbSpec*> by_label;
    std::map<std::string, std::set<std::string>> spent;  // By the pod's name: the budgets' UIDs.
  };

  static std::vector<Label> list_labels(const PdbSpec& spec);
  static void unindex(Namespace& budgets, const PdbSpec& spec);

  std::map<std::string, Namespace> by_namespace_;
  std::uint64_t edition_ = 0;
  Time last_settled_until_;
};

}  // namespace weft
