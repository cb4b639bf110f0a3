// Joins pods with the objects that they refer to. When such an object changes, it reports which
// pods must be sent to the scheduler again. It also reports which kinds need a watch. Not
// thread-safe.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "codec/workloads/membership.h"

namespace weft {

class Workloads {
 public:
  // A PodGroup whose owner creates no pods until a scheduler admits it, and has pods for weft.
  struct GroupToAdmit {
    std::string ns;
    OwnerRef group;
  };
  struct Changes {
    std::vector<PodSpec> pods;
    std::vector<std::string> retired_controllers;
    std::vector<const Kind*> kinds_to_watch;  // Each is given once, when a pod first refers to it.
    std::vector<GroupToAdmit> groups_to_admit;
  };

  // Starts to report the groups to admit. No pod refers to them yet, so their kinds are watched
  // now.
  Changes admit_groups_for(std::string scheduler_name);

  Changes upsert_pod(PodSpec pod, PodHints hints);
  void remove_pod(const std::string& uid);

  Changes upsert_owner(const Kind& kind, const std::string& ns, const std::string& name,
                       Owner owner);
  Changes remove_owner(const Kind& kind, const std::string& ns, const std::string& name,
                       const std::string& uid);
  // Records that one of the kind's collections was listed, or that listing it was refused.
  Changes settle(const Kind& kind, std::string_view collection, bool listed);

 private:
  using OwnerKey = std::pair<const Kind*, std::string>;
  struct Dependent {
    PodSpec pod;
    PodHints hints;
    std::set<OwnerKey> refers_to;
    std::set<OwnerKey> once_found;
    std::uint64_t arrival = 0;
    bool is_in_a_gang = false;
  };

  void resolve(Dependent& dependent, Changes& changes);
  void unlink(Dependent& dependent);
  void resolve_again(const OwnerKey& key, Changes& changes, bool only_pending_members = false);
  void review_admission(const OwnerKey& group, const std::string& ns, Changes& changes);
  Lookup look_up(const OwnerKey& key, Changes& changes);

  // The pods that refer to other objects, by UID.
  std::unordered_map<std::string, Dependent> dependents_;
  std::map<OwnerKey, std::map<std::uint64_t, Dependent*>> referrers_;
  std::map<OwnerKey, Owner> owners_;
  // For each watched kind, whether each of its collections could be listed.
  std::map<const Kind*, std::map<std::string_view, bool>> watched_;
  std::uint64_t arrivals_ = 0;
  std::string admits_for_;                   // A scheduler's name, or empty.
  std::map<OwnerKey, OwnerKey> unadmitted_;  // The groups, by their owners.
};

}  // namespace weft
