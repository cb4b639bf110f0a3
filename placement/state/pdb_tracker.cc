#include "placement/state/pdb_tracker.h"

#include <algorithm>

namespace weft {

bool PdbTracker::upsert(PdbSpec spec) {
  Namespace& budgets = by_namespace_[spec.ns];
  const auto [found, is_new] = budgets.by_uid.try_emplace(spec.uid);
  Entry& entry = found->second;
  const bool has_new_selector = is_new || entry.spec.selector != spec.selector;
  bool allows_more = has_new_selector || spec.disruptions_allowed > entry.spec.disruptions_allowed;
  for (const std::string& name : spec.disrupted_pods) allows_more |= entry.unseen.erase(name) > 0;
  if (has_new_selector) {
    ++edition_;
    unindex(budgets, entry.spec);
    for (Label& label : list_labels(spec)) budgets.by_label.emplace(std::move(label), &entry.spec);
  }
  entry.spec = std::move(spec);
  return allows_more;
}

void PdbTracker::remove(const std::string& ns, const std::string& uid) {
  Namespace& budgets = by_namespace_[ns];
  if (const auto entry = budgets.by_uid.find(uid); entry != budgets.by_uid.end()) {
    ++edition_;
    unindex(budgets, entry->second.spec);
    budgets.by_uid.erase(entry);
  }
  if (budgets.by_uid.empty()) by_namespace_.erase(ns);
}

std::vector<PdbTracker::Label> PdbTracker::list_labels(const PdbSpec& spec) {
  if (!spec.selector) return {};
  const auto required =
      std::ranges::find(*spec.selector, Requirement::Operator::in, &Requirement::op);
  if (required == spec.selector->end()) return {Label()};
  std::set<Label> labels;
  for (const std::string& value : required->values) labels.emplace(required->key, value);
  return {labels.begin(), labels.end()};
}

void PdbTracker::unindex(Namespace& budgets, const PdbSpec& spec) {
  for (const Label& label : list_labels(spec)) {
    const auto [first, end] = budgets.by_label.equal_range(label);
    budgets.by_label.erase(
        std::find_if(first, end, [&](const auto& each) { return each.second == &spec; }));
  }
}

std::vector<PdbSpec> PdbTracker::all() const {
  std::vector<PdbSpec> all;
  for (const auto& [ns, budgets] : by_namespace_) {
    for (const auto& [uid, entry] : budgets.by_uid) all.push_back(entry.spec);
  }
  return all;
}

std::vector<const PdbSpec*> PdbTracker::covering(const PodSpec& pod) const {
  std::vector<const PdbSpec*> found;
  const auto budgets = by_namespace_.find(pod.ref.ns);
  // The API server evicts a Pending pod whatever its PodDisruptionBudgets say.
  if (budgets == by_namespace_.end() || pod.is_starting) return found;
  const auto holds = [&](const Requirement& each) { return each.matches(pod.membership.labels); };
  const auto add_under = [&](const Label& label) {
    for (auto [each, end] = budgets->second.by_label.equal_range(label); each != end; ++each) {
      const auto& selector = each->second->selector;
      if (selector && std::ranges::all_of(*selector, holds)) found.push_back(each->second);
    }
  };
  add_under({});
  for (const auto& [key, value] : pod.membership.labels) add_under({key, value});
  std::ranges::sort(found, {}, &PdbSpec::uid);
  return found;
}

int PdbTracker::allowed(const PdbSpec& pdb, Time now) const {
  const auto unseen = std::ranges::count_if(by_namespace_.at(pdb.ns).by_uid.at(pdb.uid).unseen,
                                            [&](const auto& each) { return now < each.second; });
  return std::max(pdb.disruptions_allowed - static_cast<int>(unseen), 0);
}

void PdbTracker::spend(const PodSpec& pod) {
  for (const PdbSpec* pdb : covering(pod)) {
    Namespace& budgets = by_namespace_[pdb->ns];
    budgets.by_uid[pdb->uid].unseen[pod.ref.name] = kNever;
    budgets.spent[pod.ref.name].insert(pdb->uid);
  }
}

void PdbTracker::settle(const PodRef& pod, Time until) {
  const auto budgets = by_namespace_.find(pod.ns);
  if (budgets == by_namespace_.end()) return;
  const auto spent = budgets->second.spent.extract(pod.name);
  if (!spent) return;
  last_settled_until_ = std::max(last_settled_until_, until);
  for (const std::string& uid : spent.mapped()) {
    const auto entry = budgets->second.by_uid.find(uid);
    if (entry == budgets->second.by_uid.end()) continue;
    std::map<std::string, Time>& unseen = entry->second.unseen;
    std::erase_if(unseen, [&](const auto& each) { return each.second < until - 1min; });
    if (const auto found = unseen.find(pod.name); found != unseen.end()) found->second = until;
  }
}

}  // namespace weft
