// Decides which terms a bound pod runs under. Its Binding records them in annotations, which the
// pod's owner can edit. So weft goes by the first of these that it has:
//
//   1. The terms that this run has granted, or has already seen.
//   2. The terms that an earlier run saved where tenants cannot write.
//   3. The annotations, reduced to what the pod's queue allows now.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "placement/state/outbox.h"
#include "placement/state/state.h"

namespace weft {

class RecordedTerms {
 public:
  RecordedTerms(State& state, Outbox& outbox) : state_(state), outbox_(outbox) {}

  void restore(TermsByUid saved) { saved_ = std::move(saved); }
  // Reviews every bound pod. Call this once the settings, the nodes and the pods are all known.
  void start(Time now);
  // For a pod that is first seen bound after that, and that this run has not bound.
  void review(Pod& pod, Time now) { review_pods({&pod}, now); }
  // Puts the terms that are known to be true into `spec`, and reports an edit once.
  void keep(const Terms& known, PodSpec& spec);
  void forget(const std::string& uid);

  // The terms that another scheduler might not work out from the pods' annotations.
  TermsByUid save() const;

 private:
  void review_pods(const std::vector<Pod*>& pods, Time now);
  void review_preemptibility(std::vector<Pod*> pods);
  bool fits_guarantee(const Pod& pod) const;
  void set_preemptible(Pod& pod, bool preemptible);
  void report(const PodRef& pod, const std::string& text);

  State& state_;
  Outbox& outbox_;
  TermsByUid saved_;                            // For the pods that are yet to be reviewed.
  std::unordered_set<std::string> overridden_;  // The UIDs of pods whose annotations are ignored.
};

}  // namespace weft
