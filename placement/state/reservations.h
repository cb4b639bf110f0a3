// Owns every reservation, and keeps reserved capacity and quota from the other gangs.
//
// A member's reservation is allocated in the cluster, as a pod would be. The capacity of the other
// kinds is still partly in use, so it is withheld only while a gang is planned: see
// withheld_capacity.h. A queue head's quota likewise binds only the gangs that must respect it. All
// other reservations are charged to their queues.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <ranges>
#include <span>
#include <vector>

#include "placement/state/reservation.h"
#include "placement/state/state.h"
#include "placement/state/window_reservations.h"
#include "placement/state/withheld_capacity.h"

namespace weft {

class Reservations {
 public:
  using Kind = Reservation::Kind;

  explicit Reservations(State& state)
      : state_(state), windows_(state), withheld_(state.cluster()) {}

  const Cluster& cluster() const { return state_.cluster(); }
  const Accounts& accounts() const { return state_.accounting().accounts(); }
  // The reservations that no gang owns. The other functions here do not list them.
  const WindowReservations& windows() const { return windows_; }
  std::span<const Reservation> of(const Gang& owner, Kind kind) const;
  // For the kinds of which a gang has one at most. Null if it has none.
  const Reservation* find(const Gang& owner, Kind kind) const;
  // The reservations of those that are still queue heads.
  std::vector<const Reservation*> list_heads(const HeadSet& heads) const;
  bool is_queue_head(const Gang& gang) const { return find(gang, Kind::queue_head) != nullptr; }
  // In the order of their owners' arrival.
  auto all(Kind kind) const {
    return std::ranges::subrange(by_owner_.lower_bound({kind, 0}),
                                 by_owner_.upper_bound({kind, UINT64_MAX})) |
           std::views::values | std::views::join;
  }
  auto all() const { return by_owner_ | std::views::values | std::views::join; }
  GangsInOrder owners(Kind kind) const;
  // Those of the other gangs whose members do not hold the capacity yet.
  std::vector<const Reservation*> list_unused_preemptions(const Gang& except) const;
  // When a queue head's reservation last changed.
  Time head_changed_at() const { return head_changed_at_; }
  std::uint64_t count_head_changes() const { return head_changes_; }

  // Call this before the rounds that follow an event.
  void begin_planning() { openings_.clear(); }

  void add(Reservation reservation);
  // Turns the pod's allocation into a reservation for the member that will replace the pod.
  void reserve_for_replacement(Pod& pod, Time now);
  // Replaces the gang's member reservations, in a Statement that `view_for` opened, and commits it.
  // The Statement must have allocated the new ones, and the gang's QuotaView must be open.
  void commit_members(Gang& owner, std::vector<Reservation> members, Statement& statement);
  // Adds the reservation, or replaces its owner's.
  void set_queue_head(Reservation head);
  void mark_heads_stale(const std::function<bool(const Reservation&)>& is_affected);
  void set_windows(WindowReservations::ByPosition windows) {
    windows_.set(std::move(windows));
    invalidate_withheld();
  }
  // These two are for a preemption's reservation.
  void extend(const Gang& owner, Time until);
  void update(const Gang& owner, const std::function<void(Reservation&)>& change);

  void release(const Gang& owner, Kind kind);
  void release_if(const Gang& owner, Kind kind,
                  const std::function<bool(const Reservation&)>& is_over);
  // Charges everything anew after the settings changed, and marks the queue heads as stale.
  void reconfigure();

  // The cluster as the gang may use it, with its own reservations released.
  Statement view_for(const Gang& gang);
  // The same, for planning ahead: other gangs' reservations are allocated as they will be once the
  // pods that are leaving have left. With `nodes`, the view is right only on those, and only for
  // a gang that has no pod affinity or spread rules.
  Statement future_view_for(const Gang& gang, const HeadSet& respected, const WindowSet& windows,
                            Time now, const NodeFilter& nodes = {});
  // The cluster without what those windows keep.
  Statement view_outside(const WindowSet& windows, Time now);

  // The cluster and the accounts as they would be with no reservation at all.
  Statement view_without_reservations();
  // For a victim search under the open QuotaView. Each head in `respected` keeps the quota that is
  // free, and is not charged for the rest, or the gang would have to evict for that head too.
  void keep_only_free_quota(const HeadSet& respected, Statement& view);

  // Withholds other gangs' capacity from this one, and that of its `windows`. It stays withheld for
  // the next gang, which mostly needs the same, until `stop_withholding`. No Statement may be open
  // for either call.
  void withhold_from(const Gang& gang, const HeadSet& respected, Time now);
  // The same on those nodes only. With a null gang, every preemption's capacity is withheld.
  void withhold_on(const NodeFilter& nodes, const Gang* gang, const HeadSet& respected,
                   const WindowSet& windows, Time now);
  void stop_withholding();
  // Call this when pods have taken or left reserved capacity.
  void invalidate_withheld() { withheld_for_.reset(); }

 private:
  friend class QuotaView;

  using Key = std::pair<Kind, std::uint64_t>;
  // The preemptor whose own reservation is left open, and the heads and windows whose capacity is
  // withheld.
  using Audience = std::tuple<const Gang*, HeadSet, WindowSet>;

  static Key key_of(const Gang& owner, Kind kind) { return {kind, owner.sort_key.arrival}; }

  void note_opening(const Gang& head);
  void note_head_change();
  void insert(Reservation reservation);
  void index(const Reservation& reservation, bool is_there);
  std::vector<const Reservation*> list_preemptions_on(const NodeFilter& nodes) const;
  void post(Reservation& reservation);
  void unpost(const Reservation& reservation);
  bool is_posted(const Reservation& reservation) const;
  void for_each_chargeable(const Gang& owner, const std::function<void(Reservation&)>& visit);
  std::vector<Allocation> list_expected_pods(const Gang* gang, const HeadSet& respected,
                                             const NodeFilter& nodes) const;
  WithheldByNode plan_withheld(const Gang* gang, const HeadSet& respected, const WindowSet& windows,
                               bool leavers_stay, const NodeFilter& nodes, Time now) const;

  State& state_;
  std::map<Key, std::vector<Reservation>> by_owner_;  // No vector is empty.
  // The preemptions, by node and then by their owners' arrival, and those whose pods have rules.
  std::set<std::pair<NodeId, std::uint64_t>> preemptions_by_node_;
  std::set<std::uint64_t> preemptions_with_rules_;
  const Gang* viewer_ = nullptr;                   // The gang of the open QuotaView.
  std::map<std::uint64_t, Charge> heads_charged_;  // By that view, and by their owners' arrival.
  std::deque<Charge> refunds_;                     // Statements under that view point to these.
  Time head_changed_at_;
  std::uint64_t head_changes_ = 0;
  std::map<std::uint64_t, int> openings_;  // By the head's arrival, since `begin_planning`.
  std::uint64_t plans_ = 0;
  WindowReservations windows_;
  WithheldCapacity withheld_;
  std::optional<Audience> withheld_for_;
};

}  // namespace weft
