// Follows the roles of one gang, to tell why one is below its minimum. weft answers for a role that
// it started in part or evicted from, and not for one that lost a member otherwise.
#pragma once

#include "tests/audit/roles.h"

namespace audit {

class RoleHistory {
 public:
  struct Shortfall {
    std::string role;
    bool is_by_eviction = false;  // Otherwise the role never reached its minimum.
    Seconds at{};                 // Its last eviction, or its last Binding.
  };

  // Call it after each change of a member.
  void recount(const Members& running, Seconds now);
  // Returns when the pod's role lost its last running member, if it had been complete.
  std::optional<Seconds> see_binding(const Pod& pod, Seconds now);
  void see_eviction(const Pod& pod, Seconds now);
  // Someone else deletes the pod before its eviction lands.
  void see_deletion(const std::string& uid);

  // Whether the pod's role is below its minimum by weft's doing, or was at some time since `since`.
  bool was_unusable(const Pod& pod, Seconds since) const;
  std::vector<Shortfall> list_shortfalls() const;
  int count_starts() const { return starts_; }

 private:
  struct Course {
    bool runs = false;
    bool is_short = false;
    bool is_whole = false;  // Since it last had no member running, it has reached its minimum.
    std::map<std::string, int> bindings;  // By the start that they name, since its last eviction.
    Uids cut;  // The pods that weft has evicted since it was last at its minimum.
    Seconds bound_at{};
    Seconds evicted_at{};
    std::optional<Seconds> stopped_at;
    std::optional<Seconds> unusable_at;
  };

  std::map<std::string, Course> roles_;
  int starts_ = 0;
};

}  // namespace audit
