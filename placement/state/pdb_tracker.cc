#include "placement/state/pdb_tracker.h"

#include <algorithm>

namespace weft {

void PdbTracker::upsert(PdbSpec spec) {
  Entry& entry = by_namespace_[spec.ns][spec.uid];
  for (const std::string& name : spec.disrupted_pods) entry.unseen.erase(name);
  entry.spec = std::move(spec);
}

void PdbTracker::remove(const std::string& ns, const std::string& uid) {
  by_namespace_[ns].erase(uid);
  if (by_namespace_[ns].empty()) by_namespace_.erase(ns);
}

std::vector<PdbSpec> PdbTracker::all() const {
  std::vector<PdbSpec> budgets;
  for (const auto& [ns, entries] : by_namespace_) {
    for (const auto& [uid, entry] : entries) budgets.push_back(entry.spec);
  }
  return budgets;
}

std::vector<const PdbSpec*> PdbTracker::covering(const PodSpec& pod) const {
  std::vector<const PdbSpec*> found;
  const auto budgets = by_namespace_.find(pod.ref.ns);
  // The API server evicts a Pending pod whatever its PodDisruptionBudgets say.
  if (budgets == by_namespace_.end() || pod.is_starting) return found;
  const auto holds = [&](const Requirement& each) { return each.matches(pod.membership.labels); };
  for (const auto& [uid, entry] : budgets->second) {
    const auto& selector = entry.spec.selector;
    if (selector && std::ranges::all_of(*selector, holds)) found.push_back(&entry.spec);
  }
  return found;
}

int PdbTracker::allowed(const PdbSpec& pdb, Time now) const {
  const auto unseen = std::ranges::count_if(by_namespace_.at(pdb.ns).at(pdb.uid).unseen,
                                            [&](const auto& each) { return now < each.second; });
  return std::max(pdb.disruptions_allowed - static_cast<int>(unseen), 0);
}

void PdbTracker::spend(const PodSpec& pod) {
  for (const PdbSpec* pdb : covering(pod)) {
    by_namespace_[pdb->ns][pdb->uid].unseen[pod.ref.name] = kNever;
  }
}

void PdbTracker::settle(const PodRef& pod, Time until) {
  const auto budgets = by_namespace_.find(pod.ns);
  if (budgets == by_namespace_.end()) return;
  for (auto& [uid, entry] : budgets->second) {
    std::erase_if(entry.unseen, [&](const auto& each) { return each.second < until - 1min; });
    if (const auto found = entry.unseen.find(pod.name); found != entry.unseen.end()) {
      found->second = std::min(found->second, until);
    }
  }
}

}  // namespace weft
