// What the scheduler remembers about one gang, which is its unit of work. A lone pod is a gang of
// one until it is bound.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "placement/protocol/permit_gate.h"
#include "placement/state/pod.h"

namespace weft {

struct EquivalenceClass;

// Some queue heads, by their gangs' arrival.
using HeadSet = std::set<std::uint64_t>;
// Some windows, by their positions in the settings.
using WindowSet = std::set<std::size_t>;

struct Gang {
  // A gang that has started and lacks members sorts first, and then those that are expedited. Then
  // priority decides, then the predicted GPU-time if its queue goes by that, and then age.
  struct SortKey {
    bool is_new = true;
    std::uint32_t expedited = UINT32_MAX;  // Its position in Settings::expedited.
    std::int64_t minus_priority = 0;
    // This is 0 outside a shortest-first queue, and once the gang has waited maxWait.
    std::int64_t gpu_seconds = 0;
    Time created;
    std::uint64_t arrival = 0;

    bool may_reserve() const { return gpu_seconds == 0 || !is_new || expedited != UINT32_MAX; }
    auto operator<=>(const SortKey&) const = default;
  };

  // The gang fits, but in more domains than it needs, and waits for a tighter place.
  struct DomainWait {
    Time until;
    std::string goal;  // Such as "one rack".
  };

  // A round reads these of thousands of gangs, so they lie together. SchedulingQueue and Round
  // write the first four, and State the others.
  SortKey sort_key;
  EquivalenceClass* equivalents = nullptr;  // Null unless freed capacity could help the gang.
  std::uint64_t last_round = 0;             // The last round that it took part in.
  std::uint64_t last_due = 0;               // The last in which it needed no hint.
  QueueId queue = kNoQueue;
  bool is_scavenger = false;

  // State writes these.
  std::string key;   // "NAMESPACE/NAME", or the UID of a lone pod.
  std::string name;  // Empty for a lone pod.
  std::vector<Pod*> members;
  std::uint64_t generation = 0;  // It rises whenever a member joins or leaves.
  Time last_joined;
  std::string controller;  // The UID of the object that replaces lost members.
  std::string queue_name;
  std::string queue_problem;  // Why the gang may not use the queue that it names.
  bool non_preemptible = false;
  std::int32_t lowest_priority = 0;   // Of its members, which may differ by role.
  bool is_in_rolling_update = false;  // Replicas of another version of its service exist.
  bool is_repelled = false;           // Some pod's required anti-affinity selects a waiting member.
  // The ids of starts that bound only some members. A start that retries one can fail too.
  std::set<std::string> partial_binds;

  // Binder writes these.
  PermitGate gate;
  Time last_passed;                // When a member last passed `filter`, or got its volumes.
  bool has_bound_volumes = false;  // Some member has passed `filter` with a volume to provision.

  // It has lost no member since it last had its minimum. If it is short, it has been scaled up.
  bool is_intact = false;

  // The actions write these during a scheduling attempt.
  int needed = 0;     // How many members must be at the gate before it opens.
  HeadSet respected;  // The gang may not use what is reserved for these.
  WindowSet windows;  // Nor what these keep, which its stay would overlap.
  // The kinds of GPU that its waiting members could get, in order: see GpuDemand.
  std::vector<Dimensions> gpu_kinds = {0};
  std::optional<DomainWait> domain_wait;
  Time retry_at = kNever;  // When time alone could change the outcome.
  // Since when it has been running below its minimum, as far as this run of weft has seen.
  Time short_since = kNever;
  Time rollback_at = kNever;                  // When a partial bind is given up.
  std::optional<Refusal> preemption_blocker;  // Why the gang evicts nothing.
  bool awaits_verdict = false;       // Preemption waits for kube-scheduler's first try of the pod.
  std::set<NodeId> cleared_in_vain;  // Its next preemption tries other nodes first.
  int blameless_failures = 0;  // Its preemptions that failed in a row through no fault of its own.
  Backoff preemption_backoff;
  Time update_stuck_since = kNever;  // See rolling_update.h.
  std::vector<NodeId> failed_nodes;  // It failed to start there, so it tries others first.

  // Backfill writes these, about the gang's reservation as a queue head.
  Time replan_at;  // In a large cluster the reservation is not planned again for every change.
  std::uint64_t planned_as_of = 0;  // Nor until capacity is freed.
  bool is_overtaken = false;  // By guaranteed work of its own queue, since it has waited maxWait.
  Time reservation_gained_at;
  Backoff reservation_backoff;  // It waits while the reservation has lapsed.

  // ScaleUp writes this. The gang's first stage may start without capacity for the later ones.
  bool starts_alone = false;

  // Explainer writes these.
  std::optional<Reason> unreported_reason;  // Set while it is too early to send Events.
  Time reported_at;

  // SchedulingQueue and Round write these.
  Time stands_until;  // Until then, a review finds something new only if the cluster has changed.
  Time rests_until;   // Until then, news that can wait leads to no attempt.
  bool has_news = false;       // It is marked as changed for more than a review.
  std::uint64_t deferral = 0;  // Its place among the deferred gangs, or 0.

  Time timer_at = kNever;  // TimerQueue writes this.

  QuotaScope scope() const { return {queue, non_preemptible}; }
  std::int32_t priority() const { return lowest_priority; }
  bool has_waiting_members() const;
  bool has_unbound_members() const;
  bool is_blocked_by_pdb() const {
    return preemption_blocker && preemption_blocker->reason == Reason::disruption_budget;
  }

  // When its oldest member was created. Members that have succeeded give it no seniority.
  Time oldest() const;
  // When its oldest waiting member was created, or kNever.
  Time waiting_since() const;
  // The same, unless weft saw a member sooner: the API server's clock may be ahead of weft's.
  Time first_seen_waiting() const;
  // Its waiting member that asks for the most GPUs, or else any member. It must have one.
  const Pod& largest_member() const;
  // Whether it has more members than its minimum.
  bool is_elastic() const;
  // The GPUs that it needs to reach its minimum, or else for one more member.
  GpuDemand next_demand() const;
  bool may_evict(const Settings& settings) const;

  // That of a member that is not bound yet, if there is one. The gang must have members.
  const Revision& revision() const;

  // The gang is not planned until then, in case the watch is about to show a member's owner, or a
  // Deployment is about to create more of the members that choose their domains together.
  Time owner_expected_until() const;
};

using GangsInOrder = std::map<Gang::SortKey, Gang*>;

// When the gang will have waited maxWait.
Time overdue_at(const Gang& gang, const Settings& settings);

// "gang ml/train" or "pod ml/eval".
std::string describe(const Gang& gang, const Pod& member);

}  // namespace weft
