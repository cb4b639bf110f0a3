// Chooses which pods to evict for a gang. It evicts nothing itself.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "placement/actions/candidates.h"
#include "placement/search/admission.h"
#include "placement/state/gang_status.h"

namespace weft {

class VictimSelector {
 public:
  struct Selection {
    std::vector<Allocation> allocations;  // Where the gang goes once the victims are gone.
    std::vector<Pod*> victims;            // In the order of their eviction.
    std::vector<Gang*> ended_gangs;       // The gangs that are evicted whole.
  };

  struct Result {
    std::optional<Selection> selection;
    std::optional<Refusal> blocker;  // Why there is no selection, if that is worth reporting.
    Time retry_at = kNever;          // When more pods can be evicted.
  };

  VictimSelector(State& state, Reservations& reservations, Admission& admission)
      : state_(state), reservations_(reservations), admission_(admission) {}

  // The grounds on which the gang could evict, once the pods that are leaving have left.
  std::vector<QuotaScope> list_scopes(const Gang& gang, const Amounts& demand, Time now);

  // Takes the first of `scopes` under which the gang would fit.
  Result select(const Gang& gang, const GangAsk& ask, std::span<const QuotaScope> scopes, Time now);

  // The cluster as it will be once the pods that are leaving have left, with the reservations of
  // other gangs taken out of it.
  Statement view_after_departures(const Gang& gang, const HeadSet& respected, Time now);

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
  };
  struct Outcome {
    std::optional<VictimSet> chosen;
    EvictionCandidates listed;    // What `chosen` indexes.
    bool has_candidates = false;  // These three cover every scope that was tried.
    bool has_pdbs = false;
    Time more_at = kNever;
  };

  Outcome run(const Search& search);
  std::optional<VictimSet> choose(const Search& search, const QuotaScope& scope,
                                  const EvictionCandidates& listed);
  void try_with_fewer(const Search& search, EvictionRules rules, Outcome& outcome);
  std::optional<Selection> reclaim_past_heads(Search search, const QuotaScope& scope);
  std::optional<Refusal> find_blocker(Search search, const Outcome& failed);

  State& state_;
  Reservations& reservations_;
  Admission& admission_;
};

}  // namespace weft
