// Reads a cluster's objects all at once, from the API server or a snapshot file, and decodes them
// into a StateSnapshot.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "codec/settings/settings.h"
#include "codec/workloads/membership.h"
#include "placement/state/snapshot.h"
#include "quota/ledger.h"

namespace weft {

namespace collections {
inline constexpr std::string_view kNodes = "/api/v1/nodes";
inline constexpr std::string_view kPods = "/api/v1/pods";
inline constexpr std::string_view kNamespaces = "/api/v1/namespaces";
inline constexpr std::string_view kBudgets = "/apis/policy/v1/poddisruptionbudgets";
inline constexpr std::string_view kPriorities = "/apis/scheduling.k8s.io/v1/priorityclasses";
}  // namespace collections

// Identifies one installation of weft.
struct Installation {
  std::string ns;
  std::string scheduler;

  std::string config_maps() const { return "/api/v1/namespaces/" + ns + "/configmaps"; }
  std::string accepted_settings() const { return scheduler + "-accepted-settings"; }
  std::string gang_recovery() const { return scheduler + "-kept-room"; }
};

// Calls `each` for every object of a collection. Returns false if the API server does not serve the
// collection, or if listing it is forbidden.
using ListObjects =
    std::function<bool(std::string_view collection, const std::function<void(Json)>& each)>;

// The objects that pods refer to. A kind is listed when it is first asked for.
class OwnerIndex {
 public:
  explicit OwnerIndex(const ListObjects& list) : list_(list) {}

  // Adds an object that is not in the cluster, or overrides one that is.
  void add(const Kind& kind, const std::string& ns, const std::string& name, Owner owner);
  // The object is about to be created, so no pod waits for it if it is not in the cluster.
  void expect(const Kind& kind, const std::string& ns, const std::string& name) {
    expected_.emplace(&kind, ns, name);
  }
  // Decodes the pod, including what its owners and other referenced objects say about it.
  PodSpec decode(Json pod, std::string_view scheduler_name);

 private:
  using Key = std::tuple<const Kind*, std::string, std::string>;

  Lookup find(const Kind& kind, const std::string& ns, const std::string& name);

  const ListObjects& list_;
  std::map<const Kind*, bool> served_;
  std::map<Key, Owner> owners_;
  std::set<Key> expected_;
};

// Objects that cannot be decoded are skipped, and each adds a message to `warnings`. Throws
// BadInput if the nodes or the pods cannot be listed.
StateSnapshot decode_state(const ListObjects& list, const Installation& weft, Time now,
                           Memory memory, std::vector<std::string>& warnings);
std::vector<NodeSpec> decode_nodes(const ListObjects& list, std::vector<std::string>& warnings);
void decode_dra_objects(const ListObjects& list, const Installation& weft, StateSnapshot& state,
                        std::vector<std::string>& warnings);
// The version of each settings ConfigMap that the service would have in force.
std::vector<SettingsSource> list_settings_in_force(const ListObjects& list,
                                                   const Installation& weft,
                                                   std::vector<std::string>& warnings);
LedgerCopy decode_ledger(const ListObjects& list, const Installation& weft,
                         std::vector<std::string>& warnings);

}  // namespace weft
