// Follows gangs and their roles, and judges their minimums and their racks.
#pragma once

#include "tests/audit/history.h"

namespace audit {

class GangAudit {
 public:
  using Job = History::Job;

  explicit GangAudit(History& history) : history_(history) {}

  // The pod is new, or states another minimum than before.
  void follow_minimum(const Pod& pod, bool is_new);
  void follow_gang_binding(const Pod& pod);
  // Call it after any other change of a member.
  void recount(const Pod& member);

  bool is_of_no_use(const Pod& pod) const;
  // Once the cluster has settled.
  void examine_gang(const std::string& name, const Job& job);

 private:
  void examine_rack(const Pod& pod);
  void examine_shortfall(const std::string& name, const RoleHistory::Shortfall& shortfall);

  History& history_;
};

}  // namespace audit
