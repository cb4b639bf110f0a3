// Chooses which pods to evict for a gang. It evicts nothing itself.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/actions/action.h"
#include "placement/actions/eviction_shortlist.h"
#include "placement/actions/leaving_quota.h"
#include "placement/search/admission.h"
#include "placement/state/gang_status.h"

namespace weft {

class VictimSelector {
 public:
  struct Result {
    std::optional<VictimSelection> selection;
    std::optional<Refusal> blocker;  // Why there is no selection, if that is worth reporting.
    Time retry_at = kNever;          // When more pods can be evicted.
  };

  VictimSelector(State& state, Reservations& reservations, Admission& admission, VictimIndex& index)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        shortlister_(state, reservations, admission, index),
        leaving_quota_(state.accounting()) {}

  // The grounds on which the gang could evict, once the pods that are leaving have left.
  std::vector<QuotaScope> list_scopes(const Gang& gang, const Amounts& demand, Time now);

  // Takes the first of `scopes` under which the gang would fit.
  Result select(const Gang& gang, const GangAsk& ask, std::span<const QuotaScope> scopes, Time now);

  // The victim is one of `replicas`, whatever its priority. It frees capacity, and never quota.
  std::optional<VictimSelection> select_replica(const Gang& gang, const GangAsk& ask,
                                                std::vector<Pod*> replicas, Time now);

  // The cluster as it will be once the pods that are leaving have left, with the reservations of
  // other gangs taken out of it.
  Statement view_after_departures(const Gang& gang, const HeadSet& respected, Time now,
                                  const NodeFilter& nodes = {});

  const EvictionShortlister& shortlister() const { return shortlister_; }

 private:
  // One search under each scope in turn, with some of the rules relaxed.
  struct Search {
    const Gang& gang;
    const GangAsk& ask;
    std::span<const QuotaScope> scopes;
    HeadSet respected;
    Time now;
    bool spares_failed_nodes = false;
    bool ignores_pdbs = false;
    bool ignores_protection = false;
    bool is_for_a_reason = false;  // The victims will not be evicted, so any will do.
  };
  struct Outcome {
    std::optional<VictimSet> chosen;
    EvictionCandidates listed;  // What `chosen` indexes.
    Hindrances hindrances;      // Under every scope that was tried.
  };

  Outcome run(const Search& search);
  void run_first_scope(const Search& search, Outcome& outcome);
  bool is_excessive_on_every_node(const Search& search);
  void run_in(const SearchArea& area, const Search& search, EvictionRules rules, Outcome& outcome);
  std::optional<VictimSet> choose(const GangAsk& ask, const Search& search, const QuotaScope& scope,
                                  const EvictionCandidates& listed);
  void try_with_fewer(const GangAsk& ask, const Search& search, EvictionRules rules,
                      Outcome& outcome);
  std::optional<VictimSelection> reclaim_past_heads(Search search, const QuotaScope& scope);
  std::optional<Refusal> find_blocker(Search search, const Outcome& failed);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
  EvictionShortlister shortlister_;
  LeavingQuota leaving_quota_;
};

}  // namespace weft
