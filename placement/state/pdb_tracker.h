// PodDisruptionBudgets, less the disruptions that weft has decided on and their status does not
// show yet.
#pragma once

#include <set>

#include "placement/model/pod_spec.h"

namespace weft {

struct PdbSpec {
  std::string uid;
  std::string ns;
  std::string name;
  std::optional<std::vector<Requirement>> selector;  // With none, it matches no pod.
  int disruptions_allowed = 0;
  std::set<std::string> disrupted_pods;  // By name: those that the number above has paid for.
};

class PdbTracker {
 public:
  void upsert(PdbSpec spec);
  void remove(const std::string& ns, const std::string& uid);
  std::vector<PdbSpec> all() const;

  std::vector<const PdbSpec*> covering(const PodSpec& pod) const;
  int allowed(const PdbSpec& budget, Time now) const;

  // From when it is chosen, a victim counts against its budgets until their status shows it. Should
  // that be missed, or the pod be spared, it counts no longer than `until`.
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
