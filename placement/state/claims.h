// The scheduler's record of DRA objects, and of which pods use which ResourceClaims.
//
// A claim's devices are in the Cluster in one of three ways. They are part of the allocation of
// each bound pod that uses the claim. If there is none, the claim has an allocation of its own,
// unless it is "releasable": only weft's pending or ended pods have it, so weft may take its
// devices back.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "placement/protocol/claim_writer.h"
#include "placement/state/snapshot.h"
#include "placement/state/state.h"

namespace weft {

struct Claim {
  ResourceClaim object;
  // Of the pods that name the claim, the one that is planned with its devices and charged for them.
  std::string lead;
  std::set<std::string> ended_pods;  // weft's pods that used it.
  std::optional<Allocation> allocation;
  std::set<std::string> nodes;  // Those on which it has had devices, or may have.

  // ClaimReconciler writes these.
  ClaimWriter writer;
  std::string refusal;  // Why the API server does not let weft write it.
  bool is_delegation_reported = false;
};

class Claims {
 public:
  explicit Claims(State& state) : state_(state) {}

  // What the watches show. A claim is ignored if a later version of it is known.
  void upsert(DraObject object);
  void remove(const std::string& uid);
  // Adds the objects, and takes out of the pods what was added for their claims.
  void save(StateSnapshot& snapshot) const;

  // Records a pod as its watch shows it, before anything is added for its claims.
  void add_user(const PodSpec& pod);
  void remove_user(const std::string& uid, bool is_ours);
  // Null for a pod that neither names a claim nor has one reserved, or that has ended.
  const PodSpec* find_user(const std::string& uid) const;

  dra::Catalog& catalog() { return catalog_; }
  // It is empty for a node without devices.
  Boxed<dra::Inventory> list_devices_on(const std::string& node) const;
  Claim* find(const std::string& path);
  const Claim* find(const std::string& path) const;
  const ClaimTemplate* find_template(const std::string& path) const;
  std::map<std::string, Claim>& all() { return claims_; }
  // The claims that are reserved for the pod although it does not name them.
  std::vector<const Claim*> list_unnamed(const PodSpec& pod) const;
  // The claims that have had devices on the node, or may have.
  std::vector<const Claim*> list_on(const std::string& node) const;
  void note_node(Claim& claim, const std::string& node);
  // The pods that name the claim or have it reserved, and are known.
  std::vector<const PodSpec*> list_users(const Claim& claim) const;
  bool has_bound_user(const Claim& claim) const;
  bool is_releasable(const Claim& claim) const;

  // These note that what depends on some claims must be worked out again.
  void mark_changed(const std::string& path);
  void mark_changed_on(const std::string& node);
  void mark_all_users_stale();
  // The pods whose specs must be joined with their claims again.
  std::vector<PodSpec> take_stale_users();
  // Brings the changed claims' own allocations up to date.
  void update_allocations();
  // The paths of the claims that have changed since they were last taken.
  const std::set<std::string>& changed() const { return to_reconcile_; }
  std::set<std::string> take_changed() { return std::exchange(to_reconcile_, {}); }

 private:
  using Index = std::map<std::string, std::set<std::string>>;

  void upsert_claim(ResourceClaim object);
  void erase_claim(const std::string& path);
  void index(const ResourceClaim& object, bool is_added);
  void add_plain_consumers(const ResourceClaim& object);
  void choose_lead(Claim& claim) const;
  std::set<std::string> list_paths(const std::string& uid) const;
  std::optional<Allocation> find_own_allocation(const Claim& claim) const;

  State& state_;
  dra::Catalog catalog_;
  std::map<std::string, Claim> claims_;             // By path, "NAMESPACE/NAME".
  std::map<std::string, ClaimTemplate> templates_;  // The same.
  std::unordered_map<std::string, std::string> paths_by_uid_;
  std::unordered_map<std::string, PodSpec> users_;  // By UID.
  Index naming_pods_;                               // By the claim's path.
  Index reserved_claims_;                           // By the consumer's UID.
  Index claims_by_node_;
  std::set<std::string> stale_users_;
  std::set<std::string> to_reallocate_;
  std::set<std::string> to_reconcile_;
};

}  // namespace weft
