// kube-scheduler's calls, and the way through the gate to a Binding.
#include <algorithm>

#include "placement/cluster/holdings.h"
#include "placement/cluster/span.h"
#include "placement/scheduler.h"

namespace weft {
namespace {

constexpr std::string_view kNotStarted = "still counting the pods that exist";
constexpr std::string_view kNotPending = "the pod is being bound or deleted";
constexpr std::string_view kElsewhere = "planned for another node";

}  // namespace

std::optional<Verdict> Scheduler::filter(const FilterCall& call, Time now) {
  if (!started()) return Verdict{.refusal = kNotStarted};
  Pod* pod = find(call.uid);
  if (pod == nullptr) return std::nullopt;
  // Its last call to bind has ended, whether or not we heard it hang up.
  if (pod->phase == Phase::at_gate && pod->call) hang_up(*pod->call, call.uid, now);
  if (pod->pause && pod->pause->ends_on_an_offer) {
    pod->pause.reset();
    mark_changed(pod->gang);
  }
  const auto is_offered_again = [&](NodeId node) {
    return std::ranges::count(call.offered, cluster_[node].spec.name) > 0;
  };
  if (std::erase_if(pod->rejected, is_offered_again) > 0) mark_changed(pod->gang);
  advance(now);

  const auto held_node = [&] {
    return pod->holds() ? cluster_[pod->allocation->node].spec.name : "";
  };
  const auto is_offered = [&] {
    return pod->holds() && std::ranges::count(call.offered, held_node()) > 0;
  };
  if (pod->holds() && !is_offered() && call.nominated_node == held_node()) {
    note_rejection(*pod, call.offered, now);
  }

  Verdict verdict{.refusal = kNotPending};
  if (is_offered()) {
    // Only the first pass renews the hold, or a pod that always fails later would keep it for ever.
    if (pod->phase == Phase::held) {
      pod->since = pod->gang->last_passed = now;
      move_to(*pod, Phase::passed);
    }
    verdict = {.node = held_node()};
  } else if (pod->holds()) {
    pod->nominate_at = now;
    verdict.refusal = kElsewhere;
  } else if (pod->phase == Phase::waiting) {
    verdict = {.refusal = fixed_sentence(pod->reason()),
               .slow_down = pod->loop_breaker.is_looping(call.version, now)};
  }
  attend(*pod, now);
  return verdict;
}

// kube-scheduler tried the nominated node and did not offer it: a rule that weft does not model
// forbids it, or kube-scheduler's own view is a moment behind.
void Scheduler::note_rejection(Pod& pod, const std::vector<std::string>& offered, Time now) {
  pod.rejected.push_back(pod.allocation->node);
  pod.rejected_until = now + backoff(pod.rejections_outlived, 2s, 1min);
  pod.offered.emplace();  // For the round below alone.
  for (const std::string& name : offered) {
    if (const auto id = cluster_.find(name)) pod.offered->push_back(*id);
  }
  requeue(pod, "kube-scheduler rejected its node", now);
  advance(now);
  pod.offered.reset();
}

std::vector<int> Scheduler::prioritize(const PodSpec& pod,
                                       const std::vector<std::string>& offered) {
  const Pod* known = find(pod.ref.uid);
  const std::optional<Allocation> held = known != nullptr ? known->allocation : std::nullopt;
  std::vector<std::optional<NodeId>> ids;
  ids.reserve(offered.size());
  for (const std::string& name : offered) ids.push_back(cluster_.find(name));
  Trial without_own_hold(cluster_);
  if (held) without_own_hold.release(*held);
  return planner_.score(pod.request, ids);
}

void Scheduler::bind(Ticket ticket, const std::string& uid, const std::string& node, Time now) {
  advance(now);  // So that every hold at the gate has been checked against the newest facts.
  Pod* pod = find(uid);
  if (pod == nullptr || !pod->allocation || pod->phase < Phase::passed ||
      cluster_[pod->allocation->node].spec.name != node) {
    effects_.emplace_back(
        BindAnswer{ticket, "filter has not passed this pod for this node, or its hold has ended"});
    return;
  }
  answer(*pod, "a newer call took this one's place");
  pod->call = ticket;
  if (pod->phase == Phase::bound) answer(*pod, "");
  if (pod->phase != Phase::passed) return;
  pod->since = now;
  move_to(*pod, Phase::at_gate);
  pod->gang->gate.arrive(uid);
  work_gate(*pod->gang, now);
  attend(*pod, now);
}

// It keeps its room, and kube-scheduler will bring it again. Once a start is under way it goes on.
void Scheduler::hang_up(Ticket ticket, const std::string& uid, Time now) {
  Pod* pod = find(uid);
  if (pod == nullptr || pod->call != ticket) return;
  answer(*pod, "the caller hung up");
  if (pod->phase != Phase::at_gate || pod->gang->gate.is_open()) return;
  pod->gang->gate.leave(uid);
  move_to(*pod, Phase::held);
  pod->nominate_at = now;
  attend(*pod, now);
}

void Scheduler::work_gate(Gang& gang, Time now) {
  for (const std::string& uid : gang.gate.admit(gang.needed)) {
    Pod& pod = pods_.at(uid);
    const Node& node = cluster_[pod.allocation->node];
    const Holding holding = holding_of(*pod.allocation);
    const GpuSet gpus = holding.cards;
    pod.spec.start_id = gang.gate.is_open() && !gang.name.empty() ? gang.gate.start_id() : "";
    const QueueSpec& queue = accounting_.tree()[gang.queue].spec;
    pod.granted = {queue.name, pod.spec.terms.cost_center, pod.spec.terms.preemptible,
                   pod.runtime_in(queue), now};
    pod.writer.bind({.node = node.spec.name,
                     .gpus = gpus,
                     .numa_nodes = node.topology.numa_nodes(gpus),
                     .nics = node.topology.nics_for(gpus),
                     .gang = gang.name,
                     .start_id = pod.spec.start_id,
                     .terms = pod.granted,
                     .slices = holding.slices_text(),
                     .overwrite = pod.spec.has_answer,
                     .waited = now - pod.spec.created,
                     .locality = gpus.empty() ? "" : name_locality(node, gpus),
                     .span = pod.spec.start_id == uid ? name_span_of(gang) : ""});
    move_to(pod, Phase::binding);
    attend(pod, now);
  }
}

std::string Scheduler::name_span_of(const Gang& gang) const {
  std::vector<NodeId> nodes;
  for (const Pod* pod : gang.members) {
    if (pod->allocation) nodes.push_back(pod->allocation->node);
  }
  return name_span(network(), nodes);
}

// The gate is worked in the next round, which has counted the gang afresh.
void Scheduler::mark_bound(Pod& pod) {
  if (pod.is_being_bound() && pod.spec.node.empty()) pod.spec.terms = pod.granted;
  if (pod.is_being_bound() && pod.gang->preemption) pod.gang->preemption->has_bound = true;
  move_to(pod, Phase::bound);
  accounting_.enter(pod);
  pod.writer.settle();
  if (pod.gang == nullptr) return;
  pod.gang->gate.bound(pod.uid());
  mark_changed(pod.gang);
}

void Scheduler::finish_write(WriteResult result, Time now) {
  accounting_.pass_time(now);
  Pod* pod = find(result.uid);
  if (pod == nullptr) return;
  const bool was_binding = pod->phase == Phase::binding;
  const bool shows_bound = result.pod && !result.pod->node.empty();
  const auto [bound, failure, evicted, eviction_refused, record_stored] =
      pod->writer.finish(result, now);
  if (evicted) confirm_eviction(*pod, now);
  if (eviction_refused && !pod->eviction.is_done) {
    note_refused_eviction(*pod, *eviction_refused, now);
  }
  if (record_stored || pod->writer.has_seen_watch_probe()) mark_changed(pod->gang);
  if (shows_bound && pod->phase < Phase::bound) {
    result.pod->membership = pod->membership();  // A reply comes without its owners.
    upsert_pod(*std::move(result.pod), now);
    return;
  }
  if (was_binding && bound) {
    mark_bound(*pod);
    answer(*pod, "");
  } else if (was_binding && failure && inherited_.contains(result.uid)) {
    requeue(*pod, "weft restarted", now);
  } else if (was_binding && failure) {
    set_back(*pod,
             {Reason::bind_failed, "The Binding failed, and will be tried again: " + *failure}, 2s,
             now);
  }
  attend(*pod, now);
}

}  // namespace weft
