#include "placement/state/claims.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "base/overloaded.h"
#include "placement/cluster/node_devices.h"

namespace weft {
namespace {

void link(std::map<std::string, std::set<std::string>>& index, const std::string& key,
          const std::string& value, bool is_added) {
  if (is_added) {
    index[key].insert(value);
  } else if (const auto entry = index.find(key); entry != index.end()) {
    entry->second.erase(value);
    if (entry->second.empty()) index.erase(entry);
  }
}

const std::set<std::string>& linked_to(const std::map<std::string, std::set<std::string>>& index,
                                       const std::string& key) {
  static const std::set<std::string> none;
  const auto entry = index.find(key);
  return entry == index.end() ? none : entry->second;
}

bool names_templates_for_later(const PodSpec& pod) {
  return std::ranges::any_of(*pod.membership.later, [](const FutureMembers& each) {
    return !each.claim_templates.empty();
  });
}

bool is_bound(const PodSpec* pod) { return !pod->node.empty(); }

}  // namespace

void Claims::upsert(DraObject object) {
  const auto add_template = [this](ClaimTemplate& each) {
    paths_by_uid_[each.uid] = each.path();
    templates_[each.path()] = each;
    for (const auto& [uid, pod] : users_) {
      if (pod.ref.ns == each.ns && names_templates_for_later(pod)) stale_users_.insert(uid);
    }
  };
  std::visit(Overloaded{[this](ResourceClaim& each) { upsert_claim(std::move(each)); },
                        add_template, [this](auto& each) { catalog_.upsert(std::move(each)); }},
             object);
}

void Claims::upsert_claim(ResourceClaim object) {
  const std::string path = object.path();
  if (const Claim* known = find(path); known != nullptr && known->object.uid != object.uid) {
    erase_claim(path);
  }
  const auto [entry, is_new] = claims_.try_emplace(path);
  Claim& claim = entry->second;
  if (!is_new && (object.version < claim.object.version || object == claim.object)) return;
  mark_changed(path);  // For the consumers that it loses.
  index(claim.object, /*is_added=*/false);
  claim.object = std::move(object);
  index(claim.object, /*is_added=*/true);
  paths_by_uid_[claim.object.uid] = path;
  add_plain_consumers(claim.object);
  mark_changed(path);
}

void Claims::remove(const std::string& uid) {
  const auto entry = paths_by_uid_.extract(uid);
  if (!entry) {
    catalog_.remove(uid);
  } else if (const Claim* claim = find(entry.mapped());
             claim != nullptr && claim->object.uid == uid) {
    erase_claim(entry.mapped());
  } else if (const ClaimTemplate* known = find_template(entry.mapped());
             known != nullptr && known->uid == uid) {
    templates_.erase(entry.mapped());
  }
}

void Claims::erase_claim(const std::string& path) {
  mark_changed(path);
  Claim& claim = claims_.at(path);
  index(claim.object, /*is_added=*/false);
  for (const std::string& node : claim.nodes) link(claims_by_node_, node, path, /*is_added=*/false);
  state_.replace_allocation(claim.allocation, std::nullopt);
  claims_.erase(path);
}

void Claims::index(const ResourceClaim& object, bool is_added) {
  for (const std::string& consumer : object.consumers) {
    link(reserved_claims_, consumer, object.path(), is_added);
  }
  if (is_added && !object.node.empty()) note_node(claims_.at(object.path()), object.node);
}

void Claims::note_node(Claim& claim, const std::string& node) {
  claim.nodes.insert(node);
  link(claims_by_node_, node, claim.object.path(), /*is_added=*/true);
}

void Claims::save(StateSnapshot& snapshot) const {
  std::vector<DraObject>& objects = snapshot.dra_objects;
  const auto add = [&](const auto& some) {
    objects.insert(objects.end(), some.begin(), some.end());
  };
  add(catalog_.list_slices());
  add(catalog_.classes() | std::views::values);
  add(catalog_.rules() | std::views::values);
  add(templates_ | std::views::values);
  for (const auto& [path, claim] : claims_) objects.emplace_back(claim.object);
  for (PodSpec& pod : snapshot.pods) {
    const PodSpec* as_watched = find_user(pod.ref.uid);
    if (as_watched == nullptr) continue;
    pod.request = as_watched->request;
    pod.pod_rules = as_watched->pod_rules;
    pod.membership.labels = as_watched->membership.labels;
    pod.membership.awaits = as_watched->membership.awaits;
    pod.membership.later = as_watched->membership.later;
  }
}

Boxed<dra::Inventory> Claims::list_devices_on(const std::string& node) const {
  dra::Inventory inventory = catalog_.list_devices_on(node);
  if (inventory.devices.empty()) return std::nullopt;
  return inventory;
}

void Claims::add_user(const PodSpec& pod) {
  const std::string& uid = pod.ref.uid;
  const auto known = users_.find(uid);
  if (known == users_.end() && pod.claims->empty() && !reserved_claims_.contains(uid) &&
      !names_templates_for_later(pod)) {
    return;
  }
  const bool concerns_claims = known == users_.end() || known->second.claims != pod.claims ||
                               known->second.node != pod.node ||
                               known->second.terminating != pod.terminating ||
                               known->second.gated != pod.gated;
  users_[uid] = pod;
  if (!concerns_claims) return;
  for (const ClaimRef& each : *pod.claims) {
    if (!each.name.empty()) {
      link(naming_pods_, pod.ref.ns + '/' + each.name, uid, /*is_added=*/true);
    }
  }
  for (const std::string& path : list_paths(uid)) mark_changed(path);
  stale_users_.erase(uid);
}

void Claims::remove_user(const std::string& uid, bool is_ours) {
  const std::set<std::string> paths = list_paths(uid);
  users_.erase(uid);
  for (const std::string& path : paths) {
    link(naming_pods_, path, uid, /*is_added=*/false);
    if (Claim* claim = find(path); claim != nullptr && is_ours) {
      // A write that reserves the claim for the newest of them may still be on its way.
      std::erase_if(claim->ended_pods,
                    [&](const std::string& each) { return !claim->object.is_reserved_for(each); });
      claim->ended_pods.insert(uid);
    }
    mark_changed(path);
  }
}

std::set<std::string> Claims::list_paths(const std::string& uid) const {
  std::set<std::string> paths = linked_to(reserved_claims_, uid);
  if (const auto user = users_.find(uid); user != users_.end()) {
    for (const ClaimRef& each : *user->second.claims) {
      if (!each.name.empty()) paths.insert(user->second.ref.ns + '/' + each.name);
    }
  }
  return paths;
}

const PodSpec* Claims::find_user(const std::string& uid) const {
  const auto user = users_.find(uid);
  return user == users_.end() ? nullptr : &user->second;
}

Claim* Claims::find(const std::string& path) {
  const auto entry = claims_.find(path);
  return entry == claims_.end() ? nullptr : &entry->second;
}

const Claim* Claims::find(const std::string& path) const {
  const auto entry = claims_.find(path);
  return entry == claims_.end() ? nullptr : &entry->second;
}

const ClaimTemplate* Claims::find_template(const std::string& path) const {
  const auto entry = templates_.find(path);
  return entry == templates_.end() ? nullptr : &entry->second;
}

std::vector<const Claim*> Claims::list_unnamed(const PodSpec& pod) const {
  std::vector<const Claim*> unnamed;
  for (const std::string& path : linked_to(reserved_claims_, pod.ref.uid)) {
    if (!linked_to(naming_pods_, path).contains(pod.ref.uid)) unnamed.push_back(find(path));
  }
  return unnamed;
}

std::vector<const Claim*> Claims::list_on(const std::string& node) const {
  std::vector<const Claim*> found;
  for (const std::string& path : linked_to(claims_by_node_, node)) found.push_back(find(path));
  return found;
}

std::vector<const PodSpec*> Claims::list_users(const Claim& claim) const {
  std::set<std::string> uids = linked_to(naming_pods_, claim.object.path());
  uids.insert(claim.object.consumers.begin(), claim.object.consumers.end());
  std::vector<const PodSpec*> users;
  for (const std::string& uid : uids) {
    if (const PodSpec* user = find_user(uid)) users.push_back(user);
  }
  return users;
}

bool Claims::has_bound_user(const Claim& claim) const {
  return std::ranges::any_of(list_users(claim), is_bound);
}

// An allocation without the finalizer was made by hand, and is meant to last.
bool Claims::is_releasable(const Claim& claim) const {
  const ResourceClaim& object = claim.object;
  const auto is_wefts = [&](const std::string& uid) {
    return users_.contains(uid) || claim.ended_pods.contains(uid) || state_.ended().contains(uid);
  };
  return object.is_allocated && object.has_finalizer() && !has_bound_user(claim) &&
         (object.is_marked || !claim.lead.empty() || !object.consumers.empty()) &&
         std::ranges::all_of(object.consumers, is_wefts);
}

void Claims::mark_changed(const std::string& path) {
  const std::set<std::string>& naming = linked_to(naming_pods_, path);
  stale_users_.insert(naming.begin(), naming.end());
  Claim* claim = find(path);
  if (claim == nullptr) return;
  stale_users_.insert(claim->object.consumers.begin(), claim->object.consumers.end());
  choose_lead(*claim);
  to_reallocate_.insert(path);
  to_reconcile_.insert(path);
}

// A pod that asks for an extended resource names no claim, so it becomes a user only now.
void Claims::add_plain_consumers(const ResourceClaim& object) {
  for (const std::string& uid : object.consumers) {
    const Pod* pod = state_.find_pod(uid);
    if (pod != nullptr && !pod->spec.finished) users_.try_emplace(uid, pod->spec);
  }
}

// A lead stays while the members of its gang are being bound, so that none of them loses its hold.
void Claims::choose_lead(Claim& claim) const {
  const std::vector<const PodSpec*> users = list_users(claim);
  const auto may_start = [](const PodSpec* pod) { return !pod->terminating && !pod->gated; };
  const auto is_waiting = [this](const PodSpec* spec) {
    const Pod* pod = state_.find_pod(spec->ref.uid);
    return pod == nullptr || pod->waits();
  };
  if (const PodSpec* lead = find_user(claim.lead)) {
    const auto goes_ahead = [&](const PodSpec* other) {
      const bool is_a_peer =
          !lead->membership.gang.empty() && other->membership.gang == lead->membership.gang;
      const bool outranks =
          may_start(other) && other->priority > lead->priority && is_waiting(lead);
      return !is_a_peer && (is_bound(other) || outranks);
    };
    if (is_bound(lead) || (may_start(lead) && std::ranges::none_of(users, goes_ahead))) return;
  }
  const auto first = std::ranges::min_element(users, {}, [&](const PodSpec* pod) {
    return std::tuple(!is_bound(pod), !may_start(pod), -std::int64_t{pod->priority}, pod->created,
                      pod->ref.name);
  });
  claim.lead = first == users.end() ? "" : (*first)->ref.uid;
}

void Claims::mark_changed_on(const std::string& node) {
  const std::set<std::string>& paths = linked_to(claims_by_node_, node);
  to_reallocate_.insert(paths.begin(), paths.end());
}

void Claims::mark_all_users_stale() {
  for (const auto& [uid, pod] : users_) {
    stale_users_.insert(uid);
    if (pod.node.empty()) to_reconcile_.merge(list_paths(uid));
  }
}

std::vector<PodSpec> Claims::take_stale_users() {
  std::vector<PodSpec> pods;
  for (const std::string& uid : std::exchange(stale_users_, {})) {
    if (const PodSpec* pod = find_user(uid)) pods.push_back(*pod);
  }
  return pods;
}

void Claims::update_allocations() {
  for (const std::string& path : std::exchange(to_reallocate_, {})) {
    if (Claim* claim = find(path)) {
      state_.replace_allocation(claim->allocation, find_own_allocation(*claim));
    }
  }
}

std::optional<Allocation> Claims::find_own_allocation(const Claim& claim) const {
  const ResourceClaim& object = claim.object;
  const std::optional<NodeId> id = state_.cluster().find(object.node);
  if (!object.is_allocated || !id || !state_.cluster()[*id].exists || has_bound_user(claim) ||
      is_releasable(claim)) {
    return std::nullopt;
  }
  Allocation allocation{*id};
  add_devices(allocation, state_.cluster()[*id], {}, to_claimed(object.devices));
  return allocation;
}

}  // namespace weft
