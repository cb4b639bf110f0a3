// Follows the restart of a gang: all its members go, and a gang that was moved starts again.
#pragma once

#include "tests/audit/history.h"

namespace audit {

class RestartAudit {
 public:
  explicit RestartAudit(History& history) : history_(history) {}

  void see_gang_restart(const GangRestart& restart);
  void see_owner_change(const std::string& job);
  void see_failed_binding(const std::string& uid);
  void see_crash();
  void follow_move(const std::string& job, const Members& running);
  // Once the cluster has settled.
  void examine_restarts();

 private:
  using Move = History::Move;

  std::optional<Excuse> find_excuse(const Move& move) const;
  bool was_slow_to_return(const Move& move) const;

  History& history_;
};

}  // namespace audit
