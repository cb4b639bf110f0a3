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
  void upsert(PdbSpec spec);
  void remove(const std::string& ns, const std::string& uid);
  std::vector<PdbSpec> all() const;

  std::vector<const PdbSpec*> covering(const PodSpec& pod) const;
  int allowed(const PdbSpec& pdb, Time now) const;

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

  std::map<std::string, std::map<std::string, Entry>> by_namespace_;  // Then by UID.
};

}  // namespace weft
