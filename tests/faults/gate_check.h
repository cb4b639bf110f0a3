// Checks that no member of a gang is bound until its minimums can be, at every start of that gang
// or of one of its roles.
// It reads kube-scheduler's open calls to bind and the API server's pods.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/objects.h"
#include "tests/faults/report.h"
#include "tests/support/world.h"

namespace weft {

class GateCheck {
 public:
  GateCheck(World& world, const Report& report) : world_(world), report_(report) {}

  // `pod` is null once it is gone.
  void see(const std::string& uid, const PodSpec* pod);
  // Call it whenever calls to bind may have begun or ended.
  void see_calls();
  // kube-scheduler has dropped its calls, which does not stop a start that is under way.
  void see_hang_up() { in_bind_.clear(); }
  void see_crash();

  void examine_binding(const std::string& uid, const Decision& decision);

 private:
  struct Member {
    bool is_bound = false;
    Time lost_at = kNever;  // When it began to terminate, or was removed.
    audit::Pod stated;
    // Until its job was scaled, with the time of that.
    std::vector<std::pair<audit::Pod, Time>> stated_before;
  };
  using Members = std::map<std::string, Member>;  // By UID.

  // As far as weft can know.
  bool may_exist(const Member& member) const { return member.lost_at >= world_.shown_until(); }
  bool runs(const Member& member) const { return member.is_bound && may_exist(member); }
  const audit::Pod& find_least_stated(const Member& member) const;
  void see_call(const std::string& uid);

  World& world_;
  const Report& report_;
  std::map<std::string, Members> gangs_;
  std::vector<std::string> in_bind_;
  // The pods during whose current call to bind the minimum was in bind or bound, all at one time.
  std::set<std::string> permitted_;
  // The pods during whose current call another member ran, and their own roles could run.
  std::set<std::string> may_join_;
  // The pods that are being bound, during their current call, to a gang that runs.
  std::set<std::string> joining_;
};

}  // namespace weft
