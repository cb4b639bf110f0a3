#include "codec/workloads/workloads.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "codec/workloads/ownership.h"

namespace weft {
namespace {

std::string path_of(const Kind& kind, const std::string& ns, const std::string& name) {
  return kind.is_namespaced ? ns + '/' + name : name;
}

// A large Job completes pods all the time, and that matters only to a gang that has yet to start.
bool differs_only_in_progress(Owner before, const Owner& after) {
  for (std::size_t i = 0; i < std::min(before.pod_sets.size(), after.pod_sets.size()); ++i) {
    before.pod_sets[i].completed = after.pod_sets[i].completed;
  }
  return before == after;
}

}  // namespace

Workloads::Changes Workloads::upsert_pod(PodSpec pod, PodHints hints) {
  Changes changes;
  const std::string uid = pod.ref.uid;
  const auto [entry, fresh] = dependents_.try_emplace(uid);
  Dependent& dependent = entry->second;
  if (fresh) dependent.arrival = ++arrivals_;
  dependent.pod = std::move(pod);
  dependent.hints = std::move(hints);
  resolve(dependent, changes);
  if (dependent.refers_to.empty() || dependent.pod.finished) remove_pod(uid);
  return changes;
}

void Workloads::remove_pod(const std::string& uid) {
  const auto entry = dependents_.find(uid);
  if (entry == dependents_.end()) return;
  unlink(entry->second);
  dependents_.erase(entry);
}

Workloads::Changes Workloads::upsert_owner(const Kind& kind, const std::string& ns,
                                           const std::string& name, Owner owner) {
  Changes changes;
  const OwnerKey key{&kind, path_of(kind, ns, name)};
  const auto [entry, fresh] = owners_.try_emplace(key);
  Owner& known = entry->second;
  if (!fresh && known == owner) return changes;
  if (!fresh && !known.retired && (owner.retired || owner.ref.uid != known.ref.uid)) {
    changes.retired_controllers.push_back(known.ref.uid);
  }
  for (int group = owner.gangs.value_or(INT_MAX); group < known.gangs; ++group) {
    changes.retired_controllers.push_back(name_group_controller(known.ref.uid, group));
  }
  const bool has_only_progressed = !fresh && differs_only_in_progress(known, owner);
  known = std::move(owner);
  resolve_again(key, changes, /*only_pending_members=*/has_only_progressed);
  const auto waiting = unadmitted_.extract(key);
  review_admission(waiting ? waiting.mapped() : key, ns, changes);
  return changes;
}

Workloads::Changes Workloads::admit_groups_for(std::string scheduler_name) {
  admits_for_ = std::move(scheduler_name);
  Changes changes;
  for (const Kind& kind : kinds()) {
    if (!kind.admission_phase.empty()) look_up({&kind, ""}, changes);
  }
  return changes;
}

void Workloads::review_admission(const OwnerKey& group, const std::string& ns, Changes& changes) {
  const auto known = owners_.find(group);
  if (admits_for_.empty() || known == owners_.end()) return;
  const OwnerRef& job = known->second.awaits_admission_for;
  const Kind* kind = job ? find_kind(job.api_version, job.kind) : nullptr;
  if (kind == nullptr) return;
  const OwnerKey key{kind, path_of(*kind, ns, job.name)};
  const Owner* owner = look_up(key, changes).owner;
  if (owner != nullptr &&
      std::ranges::count(owner->pod_sets, admits_for_, &PodSet::scheduler) > 0) {
    changes.groups_to_admit.push_back({ns, known->second.ref});
  } else {
    unadmitted_[key] = group;
  }
}

Workloads::Changes Workloads::remove_owner(const Kind& kind, const std::string& ns,
                                           const std::string& name, const std::string& uid) {
  Changes changes{.retired_controllers = {uid}};
  const OwnerKey key{&kind, path_of(kind, ns, name)};
  if (const auto entry = owners_.find(key);
      entry != owners_.end() && entry->second.ref.uid == uid) {
    const OwnerRef& job = entry->second.awaits_admission_for;
    unadmitted_.erase({find_kind(job.api_version, job.kind), ns + '/' + job.name});
    unadmitted_.erase(key);
    owners_.erase(entry);
    resolve_again(key, changes);
  }
  return changes;
}

Workloads::Changes Workloads::settle(const Kind& kind, std::string_view collection, bool listed) {
  Changes changes;
  const auto [entry, fresh] = watched_[&kind].try_emplace(collection, listed);
  if (!fresh && std::exchange(entry->second, listed) == listed) return changes;
  std::vector<OwnerKey> keys;
  for (const auto& [key, pods] : referrers_) {
    if (key.first == &kind && !owners_.contains(key)) keys.push_back(key);
  }
  for (const OwnerKey& key : keys) resolve_again(key, changes);
  return changes;
}

void Workloads::resolve(Dependent& dependent, Changes& changes) {
  unlink(dependent);
  PodSpec pod = dependent.pod;
  resolve_membership(pod, dependent.hints, [&](const Kind& kind, const std::string& name) {
    const OwnerKey key{&kind, path_of(kind, pod.ref.ns, name)};
    dependent.refers_to.insert(key);
    referrers_[key][dependent.arrival] = &dependent;
    const Lookup lookup = look_up(key, changes);
    if (lookup.state == Lookup::found) dependent.once_found.insert(key);
    return lookup.state == Lookup::missing && dependent.once_found.contains(key)
               ? Lookup{Lookup::deleted}
               : lookup;
  });
  dependent.is_in_a_gang = !pod.membership.gang.empty();
  changes.pods.push_back(std::move(pod));
}

void Workloads::unlink(Dependent& dependent) {
  for (const OwnerKey& key : std::exchange(dependent.refers_to, {})) {
    referrers_[key].erase(dependent.arrival);
    if (referrers_[key].empty()) referrers_.erase(key);
  }
}

void Workloads::resolve_again(const OwnerKey& key, Changes& changes, bool only_pending_members) {
  const auto referrers = referrers_.find(key);
  if (referrers == referrers_.end()) return;
  for (const auto& [arrival, dependent] : std::map(referrers->second)) {
    const bool is_pending_member = dependent->is_in_a_gang && dependent->pod.node.empty();
    if (is_pending_member || !only_pending_members) resolve(*dependent, changes);
  }
}

Lookup Workloads::look_up(const OwnerKey& key, Changes& changes) {
  const auto [watch, fresh] = watched_.try_emplace(key.first);
  if (fresh) changes.kinds_to_watch.push_back(key.first);
  if (const auto owner = owners_.find(key); owner != owners_.end()) {
    return {Lookup::found, &owner->second};
  }
  const auto& collections = watch->second;
  if (collections.size() < key.first->collections.size()) return {Lookup::not_listed};
  return {std::ranges::any_of(collections, [](const auto& each) { return each.second; })
              ? Lookup::missing
              : Lookup::unavailable};
}

}  // namespace weft
