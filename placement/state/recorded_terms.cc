#include "placement/state/recorded_terms.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/duration.h"
#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

// A pod that is found to be over its queue's maxRuntime already may be honest, since the limit may
// be new. It gets a tenth of that limit to save its work, and this much at most.
constexpr Duration kLongestNotice = 1h;

// The time is left out, because the API server's may have replaced it.
bool grant_the_same(const Terms& a, const Terms& b) {
  return std::tie(a.queue, a.cost_center, a.preemptible, a.runtime, a.scavenger) ==
         std::tie(b.queue, b.cost_center, b.preemptible, b.runtime, b.scavenger);
}

bool is_closed_to(const QueueTree& tree, const std::string& queue, const std::string& ns) {
  if (!tree.find(queue)) return false;
  try {
    tree.resolve(ns, {queue});
    return false;
  } catch (const BadInput&) {
    return true;
  }
}

struct AllowedTerms {
  Terms terms;
  std::vector<std::string> corrections;  // One sentence for each term that is not as recorded.
};

// Checks the terms that depend on no other pod.
AllowedTerms find_allowed_terms(const PodSpec& pod, const QueueTree& tree, Time now) {
  AllowedTerms allowed{pod.terms};
  Terms& terms = allowed.terms;
  if (is_closed_to(tree, terms.queue, pod.ref.ns)) {
    terms.queue = tree[find_fallback_queue(tree, pod)].spec.name;
    allowed.corrections.push_back(
        fmt::format("Queue {} is closed to its namespace, so it is charged to {}.",
                    quote(pod.terms.queue), quote(terms.queue)));
  }
  // If a confirmed start is in the future, it is weft's clock that is wrong.
  if (!pod.is_start_confirmed && terms.bound_at > now + kClockTolerance) {
    terms.bound_at = now;
    allowed.corrections.emplace_back("Its start is in the future, so it counts as starting now.");
  }
  const std::optional<QueueId> recorded = tree.find(terms.queue);
  const QueueSpec& queue = tree[recorded ? *recorded : find_fallback_queue(tree, pod)].spec;
  if (!queue.max_runtime || (terms.runtime && terms.runtime <= queue.max_runtime)) return allowed;

  Duration limit = *queue.max_runtime;
  if (terms.bound_at + limit <= now) {
    limit = std::chrono::ceil<std::chrono::seconds>(now - terms.bound_at +
                                                    std::min(limit / 10, kLongestNotice));
  }
  if (terms.runtime && terms.runtime <= limit) return allowed;
  terms.runtime = limit;
  allowed.corrections.push_back(
      fmt::format("Queue {} has a maxRuntime of {}, so its runtime is up at {}.", quote(queue.name),
                  format_duration(*queue.max_runtime), format_seconds(terms.bound_at + limit)));
  return allowed;
}

}  // namespace

void RecordedTerms::start(Time now) {
  review_pods(state_.accounting().all_pods(), now);
  // The list of pods may be older than the saved terms, and so show a running pod as pending.
  std::erase_if(saved_, [&](const auto& each) { return state_.find_pod(each.first) == nullptr; });
  saved_.rehash(0);
}

void RecordedTerms::keep(const Terms& known, PodSpec& spec) {
  if (spec.ours && !known.queue.empty() && !grant_the_same(known, spec.terms) &&
      !overridden_.contains(spec.ref.uid)) {
    report(spec.ref,
           "Its weft.scheduler/bound- annotations were changed. weft ignores that, and keeps the "
           "terms that the pod was bound under.");
  }
  spec.terms = known;
}

void RecordedTerms::forget(const std::string& uid) {
  saved_.erase(uid);
  overridden_.erase(uid);
}

TermsByUid RecordedTerms::save() const {
  const Accounting& accounting = state_.accounting();
  TermsByUid terms;
  for (const Pod* pod : accounting.all_pods()) {
    const PodSpec& spec = pod->spec;
    if (!spec.ours || pod->phase != Phase::bound) continue;
    if (!spec.terms.preemptible || overridden_.contains(pod->uid()) ||
        !find_allowed_terms(spec, accounting.tree(), accounting.now()).corrections.empty()) {
      terms.emplace(pod->uid(), spec.terms);
    }
  }
  return terms;
}

void RecordedTerms::review_pods(const std::vector<Pod*>& pods, Time now) {
  std::vector<Pod*> non_preemptible;
  for (Pod* pod : pods) {
    if (!pod->spec.ours || pod->phase != Phase::bound) continue;
    if (const auto saved = saved_.extract(pod->uid())) {
      if (saved.mapped() == pod->spec.terms) continue;
      keep(saved.mapped(), pod->spec);
      state_.accounting().update(*pod);
      continue;
    }
    auto [terms, corrections] = find_allowed_terms(pod->spec, state_.accounting().tree(), now);
    if (!corrections.empty()) {
      pod->spec.terms = std::move(terms);
      state_.accounting().update(*pod);
      report(pod->spec.ref,
             "weft does not trust this pod's recorded terms. " + join(corrections, " "));
    }
    if (!pod->spec.terms.preemptible && !pod->spec.terminating) non_preemptible.push_back(pod);
  }
  review_preemptibility(std::move(non_preemptible));
}

// Admits the pods to their queues' guarantees again, in the order in which they were bound.
void RecordedTerms::review_preemptibility(std::vector<Pod*> pods) {
  std::ranges::sort(
      pods, {}, [](const Pod* pod) { return std::pair(pod->spec.terms.bound_at, pod->arrival); });
  // One non-preemptible member protects its whole gang, so a gang is admitted whole or not at all.
  std::vector<std::vector<Pod*>> workloads;
  std::unordered_map<const Gang*, std::size_t> positions;
  for (Pod* pod : pods) {
    set_preemptible(*pod, true);
    const std::size_t position =
        pod->gang == nullptr ? workloads.size()
                             : positions.try_emplace(pod->gang, workloads.size()).first->second;
    if (position == workloads.size()) workloads.emplace_back();
    workloads[position].push_back(pod);
  }

  const auto admit = [this](Pod* pod) {
    const bool fits = fits_guarantee(*pod);
    if (fits) set_preemptible(*pod, false);
    return fits;
  };
  for (const std::vector<Pod*>& members : workloads) {
    if (std::ranges::all_of(members, admit)) continue;
    for (Pod* pod : members) {
      set_preemptible(*pod, true);
      report(pod->spec.ref,
             "weft does not trust this pod's recorded terms. Its queue's guarantee has no room for "
             "it as non-preemptible work, so it is preemptible.");
    }
  }
}

// The queue's limits are left out, because making the pod preemptible would not meet them.
bool RecordedTerms::fits_guarantee(const Pod& pod) const {
  const Charge& charge = pod.entry.charge;
  const Headroom all = state_.accounting().accounts().headroom(
      {.queue = charge.scope.queue, .non_preemptible = true});
  Headroom guarantee;
  for (const Headroom::Bound& bound : all.bounds()) {
    if (bound.is_guarantee) guarantee.add(bound);
  }
  return !guarantee.find_breach(charge.amounts);
}

void RecordedTerms::set_preemptible(Pod& pod, bool preemptible) {
  pod.spec.terms.preemptible = preemptible;
  state_.accounting().update(pod);
}

void RecordedTerms::report(const PodRef& pod, const std::string& text) {
  overridden_.insert(pod.uid);
  outbox_.notify(pod, "DecisionEdited", text);
}

}  // namespace weft
