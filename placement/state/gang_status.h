// Counts a gang's members, and works out what the gang needs next. For a gang that starts in
// stages, this describes the earliest stage that has pending members.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "placement/search/planner.h"
#include "placement/state/reservations.h"
#include "placement/state/role_selection.h"

namespace weft {

class GangStatus {
 public:
  GangStatus(const Gang& gang, const Reservations& reservations);

  // Returns the status, and marks the running members whose start has reached the minimum.
  static GangStatus refresh(Gang& gang, const Reservations& reservations);

  int stage() const { return stage_; }
  // Why no member may be placed: too few exist, or they contradict each other.
  const std::optional<Refusal>& not_ready_reason() const { return not_ready_reason_; }
  // The same, or else a topology level or a queue that the gang names and cannot have, or else that
  // the gang is stopped.
  std::optional<Refusal> find_obstacle(Planner& planner) const;
  // Whether its queue admits nothing new, and the gang would be new work. A start or a preemption
  // that is under way goes on, and a gang that has started gets the members that it lacks.
  bool is_stopped() const;
  // How many members it may place while its queue admits nothing new.
  std::size_t count_owed_members() const;
  // How many more members must be bound together. It is 0 once the gang has started.
  int needed() const { return needed_; }
  // How far the stage is below its minimum. Members that hold capacity count as present.
  int shortfall(int stage) const;
  // How many members of a later stage have no capacity yet, while the stage before them has.
  int still_to_come(int stage) const;
  bool is_running() const { return running_ > 0; }
  // Whether the members that run, have succeeded or are being bound reach the stage's minimum.
  bool has_its_minimum() const { return present_ >= minimum_ && !lacks_a_role_; }
  bool has_reservation(Reservation::Kind kind) const {
    return reservations_.find(gang_, kind) != nullptr;
  }

  // How long the available members would keep their capacity. It is Duration::max() if one states
  // no runtime, or if a PodDisruptionBudget could keep one past its limit. A gang with no member to
  // place can only be restarted, so its running members count instead.
  Duration longest_stay(const State& state) const;
  // The same, with the members that hold capacity, which an attempt may place again.
  Duration longest_stay_with_holders(const State& state) const;

  // The pending members that can be placed now, and those that hold capacity, in order of rank.
  const std::vector<Pod*>& available() const { return available_; }
  const std::vector<Pod*>& holders() const { return holders_; }
  // The members that run although their start bound only a part of the gang.
  const std::vector<Pod*>& stranded() const { return stranded_; }
  const Layout& layout() const { return layout_; }

  // Null unless roles have minimums of their own. Then not any of the available members will do.
  const RoleTree* roles() const { return roles_ ? &*roles_ : nullptr; }
  // For such a gang, the choices of available members that would each make up `needed`.
  std::vector<std::vector<Pod*>> list_ways_to_start() const;
  // The available members that would bring a running gang back to its minimum, or toward it.
  std::vector<Pod*> list_replacements() const;

  // Whether what is free says little about whether the gang's next attempt could succeed.
  bool has_special_needs() const {
    return roles_ || !layout_.role_levels.empty() || gang_.is_in_rolling_update;
  }

  // The members that will be created once this one has started. It is empty for a gang that runs.
  std::span<const FutureMembers> list_future_members(const Pod& member) const {
    return running_ == 0 ? *member.membership().later : std::span<const FutureMembers>();
  }

  // Asks for `members` as if the gang had no place yet. They may include those that run.
  GangAsk ask_afresh(std::span<Pod* const> members) const;
  // Asks for `members`. With `later_stages`, it also asks for the members that will be created
  // later, and stores their stages there.
  GangAsk ask_for(std::span<Pod* const> members, std::vector<int>* later_stages = nullptr) const;

  // Asks for the least that lets the gang go on: its minimum, or one segment of new members.
  // Returns nothing if too few members are available for that.
  std::optional<GangAsk> ask_for_next() const;

 private:
  using Standing = RoleTree::Standing;
  using Uids = std::set<std::string_view>;
  struct Completions {
    int seen = 0;     // The members that have succeeded and still exist.
    int counted = 0;  // How many completed members count toward the minimum.
  };

  bool is_history(const Pod& pod) const;
  Completions count_completions(int stage) const;
  void count_members();
  RoleTree count_roles(const std::function<Standing(const Pod&)>& standing_of) const;
  bool is_marked_whole(const Pod& pod, const Uids& unbound) const;
  RoleTree count_bound_roles(const Uids& unbound) const;
  void count_running(const Uids& unbound, bool are_enough_bound);
  void select_by_role();
  std::optional<std::vector<Pod*>> choose_way_to_start() const;
  void merge_layouts();
  void read_affinity(const AffinityTerm& term, const std::vector<Pod*>& owners);
  void read_pod_affinity();
  bool selects(const AffinityTerm& term, const Pod& pod) const;
  std::optional<Refusal> find_not_ready_reason() const;
  int minimum_of(int stage) const;

  const Gang& gang_;
  const Reservations& reservations_;
  int stage_ = 0;
  int minimum_ = 0;
  int running_ = 0;
  int present_ = 0;  // Members that run, have succeeded or are being bound.
  int needed_ = 0;
  bool has_started_ = false;
  bool has_role_minimums_ = false;
  bool lacks_a_role_ = false;  // The members that are present leave some role incomplete.
  // The controllers of the pending members. It is not set while a member runs.
  std::optional<std::set<std::string_view>> current_makers_;
  Time shared_since_ = kNever;  // The earliest `shares_gang_since` of their owners.
  std::optional<RoleTree> roles_;
  std::vector<Pod*> next_;  // With `roles_`, the members to ask for next.
  std::vector<Pod*> pending_;
  std::vector<Pod*> available_;
  std::vector<Pod*> holders_;
  std::vector<Pod*> stranded_;
  std::vector<Pod*> newly_whole_;
  std::vector<Pod*> followers_;  // kube-scheduler places these only beside a member that is bound.
  Layout layout_;
  std::optional<Refusal> not_ready_reason_;
};

}  // namespace weft
