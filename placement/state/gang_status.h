// Who of a gang is here, and so what it needs next. Of a staged gang, this is about the earliest
// stage that has members pending.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/search/ask.h"
#include "placement/state/gang.h"

namespace weft {

class GangStatus {
 public:
  // Also marks the members of a start that has reached its minimum.
  explicit GangStatus(Gang& gang);

  int stage() const { return stage_; }
  // Why no member may be placed: too few exist, or they contradict each other.
  const std::optional<Refusal>& not_ready_reason() const { return not_ready_reason_; }
  // How many more must be bound together. 0 once the gang has started.
  int needed() const { return needed_; }
  // How far the stage is below its minimum, counting those that hold room as there.
  int shortfall(int stage) const;
  // How many members of a later stage have no room yet, while the stage before them has.
  int still_to_come(int stage) const;
  bool is_running() const { return running_ > 0; }

  // The pending members that can be placed now, and those that hold room, each in order of rank.
  const std::vector<Pod*>& available() const { return available_; }
  const std::vector<Pod*>& holders() const { return holders_; }
  // Those that run from a start that broke off.
  const std::vector<Pod*>& stranded() const { return stranded_; }
  const Layout& layout() const { return layout_; }

  // `members`, and after them those that will come later, whose stages go to `later_stages`.
  GangAsk ask_for(std::span<Pod* const> members, std::vector<int>* later_stages = nullptr) const;

  // The least that would let it go on: its minimum, or a segment of joiners. Nothing if too few
  // members are available for that.
  std::optional<GangAsk> ask_for_next() const;

 private:
  void count_members();
  void merge_layouts();
  void read_affinity(const PeerRule& rule, const std::vector<Pod*>& owners);
  void read_peer_rules();
  std::optional<Refusal> find_disagreement() const;
  std::optional<Refusal> find_not_ready_reason() const;
  int minimum_of(int stage) const;

  Gang& gang_;
  int stage_ = 0;
  int minimum_ = 0;
  int running_ = 0;
  int present_ = 0;  // Running, succeeded or being bound.
  int needed_ = 0;
  std::vector<Pod*> pending_;
  std::vector<Pod*> available_;
  std::vector<Pod*> holders_;
  std::vector<Pod*> stranded_;
  std::vector<Pod*> followers_;  // kube-scheduler places them only beside a member that is bound.
  std::set<const Pod*> keep_apart_;
  std::string apart_by_;
  Layout layout_;
  std::optional<Refusal> not_ready_reason_;
};

}  // namespace weft
