#include "placement/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

// An idle kube-scheduler reaches a fresh pod sooner than this, and shows whether it can use a
// nomination at all. A busy one finds the nomination waiting, and is spared a search.
constexpr Duration kNominationDelay = 100ms;

// How long planning waits, after a restart, to learn the fate of the last run's Bindings.
constexpr Duration kInheritanceWait = 2s;

constexpr Duration kLongestPause = 5min;

constexpr std::string_view kNotStarted = "still counting the pods that exist";
constexpr std::string_view kNotPending = "the pod is being bound or deleted";
constexpr std::string_view kElsewhere = "planned for another node";

// A nomination blocks its room for other pods, and kube-scheduler does not retry those when it is
// withdrawn. So a pod that kube-scheduler's own filters refuse gets none until it reaches weft's.
Time nomination_time(Parked parked, Time now) {
  if (parked == Parked::in_tree) return kNever;
  return parked == Parked::by_weft ? now : now + kNominationDelay;
}

}  // namespace

bool Scheduler::InTurn::operator()(const Pod* a, const Pod* b) const {
  return std::tie(b->spec.priority, a->spec.created, a->arrival) <
         std::tie(a->spec.priority, b->spec.created, b->arrival);
}

Time Scheduler::Pod::hold_ends() const {
  return held_since + (stage == Stage::held && nominate_at == kNever ? kShortHold : kHold);
}

// Facts from the watches.

void Scheduler::configure(Settings settings) {
  cluster_.configure(std::move(settings));
  for (const Node& node : cluster_.nodes()) {
    disturbed_.insert(cluster_.id_of(node));
    report_topology(node);
  }
}

void Scheduler::upsert_node(NodeSpec spec) {
  const Stamp before = cluster_.stamp();
  const NodeId id = cluster_.upsert_node(std::move(spec));
  if (cluster_.stamp() == before) return;
  disturbed_.insert(id);
  report_topology(cluster_[id]);
}

void Scheduler::remove_node(const std::string& name, const std::string& uid) {
  reported_problems_.erase(uid);
  const auto id = cluster_.find(name);
  if (!id || cluster_[*id].spec.uid != uid) return;  // A newer node has the name.
  cluster_.remove_node(*id);
  disturbed_.insert(*id);
}

void Scheduler::upsert_pod(PodSpec spec, Time now) {
  if (spec.finished) {
    remove_pod(spec.ref.uid, now);
    return;
  }
  if (!spec.ours && spec.node.empty()) return;
  const auto [entry, fresh] = pods_.try_emplace(spec.ref.uid);
  Pod& pod = entry->second;
  if (fresh) {
    pod.arrival = ++arrivals_;
    if (spec.ours) planner_.observe(spec.request);
  }
  if (!spec.node.empty()) {
    const bool first_sight = pod.spec.node.empty();
    update_bound(pod, std::move(spec), first_sight);
  } else if (pod.stage != Stage::bound) {  // Else the watch is merely behind our own Binding.
    update_pending(pod, std::move(spec), now);
  }
  attend(pod, now);
}

void Scheduler::update_pending(Pod& pod, PodSpec spec, Time now) {
  pod.writer.observe(spec, now);
  const auto what_counts = [](const PodSpec& each) {
    return std::tie(each.request, each.invalid, each.gated, each.terminating);
  };
  const bool changed = pod.stage == Stage::idle || what_counts(spec) != what_counts(pod.spec);
  if (pod.stage == Stage::held && spec.parked != pod.spec.parked) {
    pod.nominate_at = nomination_time(spec.parked, now);
  }
  const bool starts_over = changed && pod.stage != Stage::binding;
  if (starts_over) move_to(pod, Stage::idle);
  pod.spec = std::move(spec);
  if (!starts_over) return;
  pod.pause.reset();
  pod.reporter = {};
  requeue(pod);
}

void Scheduler::update_bound(Pod& pod, PodSpec spec, bool first_sight) {
  const Request& request = spec.request;
  // The Binding is the record: what is later written over its annotations moves no GPU.
  const GpuSet recorded = spec.gpus.size() == request.resources.gpus ? spec.gpus : GpuSet();
  const Claim claim{cluster_.find_or_add(spec.node), request.resources,
                    first_sight || !pod.claim ? recorded : pod.claim->gpus, request.ports};
  const bool as_planned = pod.claim && pod.claim->node == claim.node;
  answer(pod, as_planned ? "" : fmt::format("the pod is bound to {}", spec.node));
  if (pod.claim != claim) {
    cluster_.claim(claim);
    drop_claim(pod);
    pod.claim = claim;
    disturbed_.insert(claim.node);
  }
  move_to(pod, Stage::bound);
  pod.spec = std::move(spec);
}

void Scheduler::remove_pod(const std::string& uid, Time /*now*/) {
  const auto entry = pods_.find(uid);
  if (entry == pods_.end()) return;
  Pod& pod = entry->second;
  answer(pod, "the pod is gone");
  drop_claim(pod);
  move_to(pod, Stage::idle);
  agenda_.erase({pod.attend_at, pod.arrival});
  pods_.erase(entry);
}

void Scheduler::start(Time now) {
  started_at_ = now;
  for (const Node& node : cluster_.nodes()) report_topology(node);
  for (Pod* pod : std::vector(waiting_.begin(), waiting_.end())) {
    if (pod->spec.nominated_node.empty()) continue;
    // Which GPUs its Binding names is not known, so the whole node is closed until that is settled.
    pod->claim = {cluster_.find_or_add(pod->spec.nominated_node), {.pods = kMaxAmount}};
    cluster_.claim(*pod->claim);
    move_to(*pod, Stage::binding);
    inherited_.insert(pod->spec.ref.uid);
    pod->writer.doubt(now);
    attend(*pod, now);
  }
}

// Changes of stage.

void Scheduler::move_to(Pod& pod, Stage stage) {
  waiting_.erase(&pod);
  untried_.erase(&pod);
  holding_.erase(&pod);
  inherited_.erase(pod.spec.ref.uid);
  pod.stage = stage;
  if (stage == Stage::waiting) {
    waiting_.insert(&pod);
    untried_.insert(&pod);
  }
  if (pod.holds()) holding_.insert(&pod);
}

void Scheduler::drop_claim(Pod& pod) {
  if (pod.claim) cluster_.release(*pod.claim);
  pod.claim.reset();
}

void Scheduler::requeue(Pod& pod) {
  drop_claim(pod);
  pod.writer.nominate("");
  move_to(pod, pod.spec.gated || pod.spec.terminating ? Stage::idle : Stage::waiting);
}

void Scheduler::set_back(Pod& pod, Refusal why, Duration first_pause, Time now) {
  pod.pause = {now + backoff(pod.setbacks++, first_pause, kLongestPause), std::move(why)};
  requeue(pod);
}

void Scheduler::answer(Pod& pod, std::string error) {
  if (pod.call) effects_.emplace_back(BindAnswer{*pod.call, std::move(error)});
  pod.call.reset();
}

// The verbs.

std::optional<Verdict> Scheduler::filter(const FilterCall& call, Time now) {
  if (!started()) return Verdict{.refusal = kNotStarted};
  const auto entry = pods_.find(call.uid);
  if (entry == pods_.end()) return std::nullopt;
  Pod& pod = entry->second;
  // A pod that was set back for not turning up has now turned up.
  if (pod.stage == Stage::waiting && pod.pause && pod.pause->why.reason == Reason::no_room) {
    pod.pause.reset();
    untried_.insert(&pod);
  }
  advance(now);

  const auto held_node = [&] {
    return pod.holds() && pod.claim ? cluster_[pod.claim->node].spec.name : "";
  };
  const auto is_offered = [&] {
    return pod.holds() && std::ranges::count(call.offered, held_node()) > 0;
  };
  if (pod.holds() && !is_offered() && call.nominated_node == held_node()) {
    replan_among(pod, call.offered, now);
  }

  Verdict verdict{.refusal = kNotPending};
  if (is_offered()) {
    // Only the first pass renews the hold, or a pod that always fails later would keep it for ever.
    if (pod.stage == Stage::held) pod.held_since = now;
    pod.stage = Stage::passed;
    verdict = {.node = held_node()};
  } else if (pod.holds()) {
    pod.nominate_at = now;
    verdict.refusal = kElsewhere;
  } else if (pod.stage == Stage::waiting) {
    verdict.refusal = fixed_sentence(pod.reporter.reason().value_or(Reason::no_room));
  }
  attend(pod, now);
  return verdict;
}

// kube-scheduler tried the nominated node and did not offer it: a rule that weft does not model
// forbids it, or kube-scheduler's own view is a moment behind.
void Scheduler::replan_among(Pod& pod, const std::vector<std::string>& offered, Time now) {
  if (pod.claim) pod.rejected.push_back(pod.claim->node);
  pod.rejected_until = now + backoff(pod.setbacks++, 2s, kLongestPause);
  requeue(pod);
  std::vector<NodeId> ids;
  for (const std::string& name : offered) {
    if (const auto id = cluster_.find(name)) ids.push_back(*id);
  }
  Ask ask = pod.ask();
  ask.only = ids;
  try_hold(pod, ask, now);
}

std::vector<int> Scheduler::prioritize(const PodSpec& pod,
                                       const std::vector<std::string>& offered) {
  std::vector<std::optional<NodeId>> ids;
  ids.reserve(offered.size());
  for (const std::string& name : offered) ids.push_back(cluster_.find(name));
  Trial without_own_hold(cluster_);
  if (const auto entry = pods_.find(pod.ref.uid); entry != pods_.end()) {
    if (const auto& claim = entry->second.claim) without_own_hold.release(*claim);
  }
  return planner_.score(pod.request, ids);
}

void Scheduler::bind(Ticket ticket, const std::string& uid, const std::string& node, Time now) {
  advance(now);
  const auto entry = pods_.find(uid);
  const Claim* claim =
      entry != pods_.end() && entry->second.claim ? &*entry->second.claim : nullptr;
  if (claim == nullptr || entry->second.stage < Stage::passed ||
      cluster_[claim->node].spec.name != node) {
    effects_.emplace_back(
        BindAnswer{ticket, "filter has not passed this pod for this node, or its hold has ended"});
    return;
  }
  Pod& pod = entry->second;
  answer(pod, "a newer call took this one's place");
  pod.call = ticket;
  if (pod.stage == Stage::bound) answer(pod, "");
  if (pod.stage != Stage::passed) return;

  const Topology& topology = cluster_[claim->node].topology;
  pod.writer.bind({.node = node,
                   .gpus = claim->gpus,
                   .numa_nodes = topology.numa_nodes(claim->gpus),
                   .nics = topology.nics_for(claim->gpus),
                   .overwrite = pod.spec.has_answer});
  move_to(pod, Stage::binding);
  attend(pod, now);
}

void Scheduler::finish_write(WriteResult result, Time now) {
  const auto entry = pods_.find(result.uid);
  if (entry == pods_.end() || entry->second.stage == Stage::bound) return;
  Pod& pod = entry->second;
  if (result.pod && !result.pod->node.empty()) {
    upsert_pod(*std::move(result.pod), now);
    return;
  }
  const auto [bound, failure] = pod.writer.finish(result, now);
  if (bound) {
    move_to(pod, Stage::bound);
    answer(pod, "");
  } else if (failure && inherited_.contains(result.uid)) {
    answer(pod, "weft restarted");
    requeue(pod);
  } else if (failure) {
    answer(pod, *failure);
    set_back(pod, {Reason::bind_failed, "The Binding failed, and will be tried again: " + *failure},
             2s, now);
  }
  attend(pod, now);
}

// Planning.

void Scheduler::advance(Time now) {
  if (!started()) return;
  while (!agenda_.empty() && agenda_.begin()->first.first <= now)
    attend(*agenda_.begin()->second, now);
  recheck_holds(now);
  if (inherited_.empty() || now >= *started_at_ + kInheritanceWait) plan(now);
}

Time Scheduler::next_deadline() const {
  const bool wait_for_inherited = started_at_ && !inherited_.empty() && planned_at_ == 0;
  return std::min(agenda_.empty() ? kNever : agenda_.begin()->first.first,
                  wait_for_inherited ? *started_at_ + kInheritanceWait : kNever);
}

void Scheduler::recheck_holds(Time now) {
  if (disturbed_.empty()) return;
  // From the back of the line, so that on an overfilled node the last to come gives way.
  for (Pod* pod : std::vector(holding_.rbegin(), holding_.rend())) {
    if (!pod->claim || !disturbed_.contains(pod->claim->node) || still_fits(*pod)) continue;
    requeue(*pod);
    attend(*pod, now);
  }
  disturbed_.clear();
}

bool Scheduler::still_fits(const Pod& pod) {
  if (!pod.claim) return false;
  Trial trial(cluster_);
  trial.release(*pod.claim);
  return can_claim(cluster_[pod.claim->node], pod.spec.request, pod.claim->gpus);
}

void Scheduler::plan(Time now) {
  const auto& candidates = cluster_.last_gain() > planned_at_ ? waiting_ : untried_;
  const std::vector<Pod*> round(candidates.begin(), candidates.end());
  untried_.clear();
  std::vector<Pod*> unexplained;
  for (Pod* pod : round) {
    if (!pod->pause && pod->spec.invalid.empty() && try_hold(*pod, pod->ask(), now)) {
      attend(*pod, now);
    } else if (pod->reporter.review_at() <= now || pod->pause) {
      unexplained.push_back(pod);
    }
  }
  planned_at_ = std::max<Stamp>(cluster_.stamp(), 1);
  // After the round, so that the numbers are those that will stand.
  for (Pod* pod : unexplained) {
    report(*pod, now);
    attend(*pod, now);
  }
}

bool Scheduler::try_hold(Pod& pod, const Ask& ask, Time now) {
  auto claims = planner_.place({&ask, 1});
  if (!claims) return false;
  pod.claim = std::move(claims->front());
  pod.held_since = now;
  pod.nominate_at = nomination_time(pod.spec.parked, now);
  move_to(pod, Stage::held);
  return true;
}

// Does what is due for one pod, sends its next write, and notes when it next needs attention.
void Scheduler::attend(Pod& pod, Time now) {
  agenda_.erase({pod.attend_at, pod.arrival});
  pod.attend_at = kNever;
  if (!started() || pod.stage == Stage::bound) return;
  expire(pod, now);
  const auto wake_at = [&](Time time) {
    if (time > now) pod.attend_at = std::min(pod.attend_at, time);
  };

  if (pod.holds() && pod.claim) {
    pod.writer.nominate(now >= pod.nominate_at ? cluster_[pod.claim->node].spec.name : "");
    wake_at(pod.nominate_at);
    wake_at(pod.hold_ends());
  } else if (pod.stage == Stage::waiting) {
    if (now >= pod.reporter.review_at()) untried_.insert(&pod);
    wake_at(pod.reporter.review_at());
    wake_at(pod.rejected_until);
    if (pod.pause) wake_at(pod.pause->until);
  }
  if (auto write = pod.writer.next(pod.spec.ref, now)) effects_.emplace_back(*std::move(write));
  wake_at(pod.writer.retry_at());
  if (pod.attend_at != kNever) agenda_[{pod.attend_at, pod.arrival}] = &pod;
}

void Scheduler::expire(Pod& pod, Time now) {
  if (pod.holds() && pod.claim && now >= pod.hold_ends()) {
    const std::string& node = cluster_[pod.claim->node].spec.name;
    set_back(
        pod,
        {Reason::no_room,
         fmt::format("Room was held for it on {}, but kube-scheduler did not send it there. "
                     "kube-scheduler's own Event says why; if there is none, check that it runs.",
                     node)},
        kHold, now);
  }
  if (pod.stage != Stage::waiting) return;
  if (pod.pause && now >= pod.pause->until) {
    pod.pause.reset();
    untried_.insert(&pod);
  }
  if (!pod.rejected.empty() && now >= pod.rejected_until) {
    pod.rejected.clear();
    untried_.insert(&pod);
  }
}

// Reports.

void Scheduler::report(Pod& pod, Time now) {
  Refusal refusal{Reason::invalid, pod.spec.invalid};
  if (pod.spec.invalid.empty()) refusal = pod.pause ? pod.pause->why : planner_.explain(pod.ask());
  if (!pod.reporter.update(refusal, now)) return;
  const PodRef& ref = pod.spec.ref;
  effects_.emplace_back(Notice{.ns = ref.ns,
                               .name = ref.name,
                               .uid = ref.uid,
                               .reason = std::string(name_of(refusal.reason)),
                               .text = std::move(refusal.detail)});
}

void Scheduler::report_topology(const Node& node) {
  if (!started() || !node.in_pool) return;
  if (node.topology_problem.empty()) {
    reported_problems_.erase(node.spec.uid);
  } else if (std::exchange(reported_problems_[node.spec.uid], node.topology_problem) !=
             node.topology_problem) {
    effects_.emplace_back(Notice{.about = Notice::About::node,
                                 .name = node.spec.name,
                                 .uid = node.spec.uid,
                                 .reason = "InvalidTopology",
                                 .text = node.topology_problem});
  }
}

bool Scheduler::schedules(const std::string& uid) const {
  const auto entry = pods_.find(uid);
  return entry != pods_.end() && entry->second.spec.ours;
}

Census Scheduler::census() const {
  Census census{.held_pods = std::ssize(holding_)};
  for (const Node& node : cluster_.nodes()) {
    if (!node.in_pool) continue;
    ++census.nodes;
    census.gpus += node.usable_gpus();
    census.free_gpus += node.room().gpus;
  }
  for (const Pod* pod : waiting_)
    ++census.waiting_pods[pod->reporter.reason().value_or(Reason::no_room)];
  return census;
}

}  // namespace weft
