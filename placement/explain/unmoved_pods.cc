#include "placement/explain/unmoved_pods.h"

#include <fmt/format.h>

#include <algorithm>

#include "placement/actions/candidates.h"

namespace weft {
namespace {

std::string find_obstacle_to_move(const State& state, const Moves& moves, const Pod& pod,
                                  const QueueSpec& queue, Time now) {
  if (!state.settings().evictions) return "the setting evictions is false";
  if (!pod.is_movable_in(queue)) {
    return "weft moves only a lone, preemptible pod that its controller would replace at once, on "
           "any node and at no cost in retries";
  }
  if (const Time until = moves.protected_until(pod); now < until) {
    return fmt::format("an earlier move protects it until {}", format_seconds(until));
  }
  if (const Time until = protected_until(pod, state.accounting().tree()); now < until) {
    return fmt::format("minRuntime or a refused eviction protects it until {}",
                       format_seconds(until));
  }
  const std::vector<const PdbSpec*> budgets = state.pdbs().covering(pod.spec);
  const auto is_spent = [&](const PdbSpec* pdb) { return state.pdbs().allowed(*pdb, now) < 1; };
  if (std::ranges::any_of(budgets, is_spent)) return "its PodDisruptionBudget allows no eviction";
  return fmt::format("no moves{} would make this job fit and give each moved pod a place",
                     budgets.empty() ? "" : " that the PodDisruptionBudgets allow");
}

}  // namespace

std::string explain_unmoved_pods(const State& state, const Moves& moves,
                                 std::span<const Pod* const> blockers, Time now) {
  for (const Pod* pod : blockers) {
    const QueueId queue = pod->entry.charge.scope.queue;
    if (queue == kNoQueue || !pod->runs()) continue;
    const QueueSpec& spec = state.accounting().tree()[queue].spec;
    if (!pod->asks_to_be_movable_in(spec)) continue;
    return fmt::format("A pod in its way is marked as movable, but {}.",
                       find_obstacle_to_move(state, moves, *pod, spec, now));
  }
  return "";
}

}  // namespace weft
