#include "placement/binding/binder.h"

#include <algorithm>

#include "placement/cluster/holdings.h"
#include "placement/cluster/node_devices.h"
#include "placement/cluster/span.h"

namespace weft {
namespace {

constexpr std::string_view kNotPending = "the pod is being bound or deleted";
constexpr std::string_view kElsewhere = "planned for another node";
constexpr std::string_view kNotItsTurn = "waiting for the pods that its placement relies on";
constexpr std::string_view kNoDevicesYet = "allocating its ResourceClaims";

// kube-scheduler calls `filter` up to twice in a cycle. Devices are written once that cycle is
// over, since it would not see them, and would fail after passing the pod.
constexpr Duration kRestOfACycle = 25ms;
constexpr Backoff::Policy kAfterRejection{2s, 1min};
constexpr Duration kAfterFailedBinding = 2s;

std::vector<NodeId> nodes_of(const Gang& gang) {
  std::vector<NodeId> nodes;
  for (const Pod* pod : gang.members) {
    if (pod->allocation) nodes.push_back(pod->allocation->node);
  }
  return nodes;
}

}  // namespace

Verdict Binder::verdict_for(const Pod& pod) const {
  if (pod.holds()) {
    if (reconciler_.awaits_its_turn(pod)) return {.refusal = kNotItsTurn};
    if (pod.devices.is_to_be_written()) {
      return {.refusal = kNoDevicesYet,
              .is_for_all_nodes = true,
              .awaits_a_write = pod.devices.step == DeviceProgress::Step::writing};
    }
    return {.node = held_node(pod),
            .refusal = kElsewhere,
            .is_tied_to_node = pod.devices.is_allocated_by_weft};
  }
  if (!pod.waits()) return {.refusal = kNotPending};
  // An error would hide the pod from autoscalers. A refusal of all nodes ends the loop too, at the
  // cost of kube-scheduler's own reasons.
  const bool is_looping = pod.loop_breaker.is_looping();
  return {.refusal = fixed_sentence(pod.reason()),
          .slow_down = is_looping && !is_cured_by_nodes(pod.reason()),
          .is_provisional = !pod.reporter.reason() && !pod.gang->unreported_reason && !pod.pause,
          .is_for_all_nodes = is_looping || (!pod.pause && pod.rejected.empty())};
}

void Binder::note_offer(Pod& pod, const FilterCall& call, Time now) {
  // The pod's last call to `bind` has ended, whether or not weft saw the caller hang up.
  if (pod.holds() && pod.call) hang_up(*pod.call, call.uid, now);
  if (pod.pause && pod.pause->ends_on_an_offer) {
    pod.pause.reset();
    queue_.mark_changed(pod.gang);
  }
  const auto is_offered_again = [&](NodeId node) {
    return std::ranges::count(call.offered, state_.cluster()[node].spec.name) > 0;
  };
  if (std::erase_if(pod.rejected, is_offered_again) > 0) queue_.mark_changed(pod.gang);
  note_rejection(pod, call, now);
}

// kube-scheduler tried the nominated node and did not offer it. Either a rule that weft does not
// model forbids the node, or kube-scheduler's own view is a moment behind.
void Binder::note_rejection(Pod& pod, const FilterCall& call, Time now) {
  if (!pod.holds() || reconciler_.awaits_its_turn(pod) || call.nominated_node != held_node(pod) ||
      is_held_node_offered(pod, call) || PodReconciler::awaits_a_volume(pod, now)) {
    return;
  }
  pod.rejected.push_back(pod.allocation->node);
  pod.rejection_backoff.wait(kAfterRejection, now);
  pod.offered.emplace();
  for (const std::string& name : call.offered) {
    if (const auto id = state_.cluster().find(name)) pod.offered->push_back(*id);
  }
  reconciler_.requeue(pod, "kube-scheduler rejected its node", now);
}

void Binder::note_answer(Pod& pod, const FilterCall& call, const Verdict& answer, Time now) {
  pod.offered.reset();
  if (pod.holds() && answer.node == held_node(pod) && !reconciler_.awaits_its_turn(pod)) {
    reconciler_.pass(pod, now);
  } else if (pod.holds()) {
    pod.nominate_at = now;
    if (is_held_node_offered(pod, call) && pod.devices.is_to_be_written()) {
      pod.devices.write_at = std::min(pod.devices.write_at, now + kRestOfACycle);
    } else if (is_held_node_offered(pod, call) && call.nominated_node == held_node(pod)) {
      // The answer was out of date, and the nomination that is there already will cause no retry.
      pod.writer.wake();
    }
  } else if (pod.waits()) {
    pod.loop_breaker.note_rejection(call.version, now);
  }
  reconciler_.reconcile(pod, now);
}

std::string Binder::held_node(const Pod& pod) const {
  return state_.cluster()[pod.allocation->node].spec.name;
}

bool Binder::is_held_node_offered(const Pod& pod, const FilterCall& call) const {
  return pod.holds() && std::ranges::count(call.offered, held_node(pod)) > 0;
}

std::vector<int> Binder::prioritize(const PodSpec& pod, const std::vector<std::string>& offered) {
  std::vector<std::optional<NodeId>> ids;
  ids.reserve(offered.size());
  for (const std::string& name : offered) ids.push_back(state_.cluster().find(name));
  Statement without_own_hold = state_.open_statement();
  const Pod* known = state_.find_pod(pod.ref.uid);
  if (known != nullptr && known->allocation) without_own_hold.release(*known->allocation);
  return planner_.score(pod.request, ids);
}

void Binder::bind(Ticket ticket, const std::string& uid, const std::string& node, Time now) {
  Pod* pod = state_.find_pod(uid);
  if (pod == nullptr || !pod->allocation || pod->phase < Phase::passed || held_node(*pod) != node) {
    outbox_.add(
        BindAnswer{ticket, "filter has not passed this pod for this node, or its hold has ended"});
    return;
  }
  reconciler_.answer(*pod, "a newer call took this one's place");
  pod->call = ticket;
  if (pod->phase == Phase::bound) reconciler_.answer(*pod, "");
  if (pod->phase != Phase::passed) return;
  if (pod->devices.step == DeviceProgress::Step::none) {
    arrive_at_gate(*pod, now);
  } else if (pod->devices.is_to_be_written()) {
    reconciler_.answer(*pod, "its ResourceClaims no longer have the planned devices");
  } else {
    pod->devices.step = DeviceProgress::Step::to_confirm;
    reconciler_.reconcile(*pod, now);
  }
}

void Binder::arrive_at_gate(Pod& pod, Time now) {
  pod.since = now;
  reconciler_.set_phase(pod, Phase::at_gate);
  pod.gang->gate.arrive(pod.uid());
  admit_from_gate(*pod.gang, now);
  reconciler_.reconcile(pod, now);
}

void Binder::hang_up(Ticket ticket, const std::string& uid, Time now) {
  Pod* pod = state_.find_pod(uid);
  if (pod == nullptr || pod->call != ticket) return;
  reconciler_.leave_gate(*pod, "the caller hung up", now);
  if (pod->phase == Phase::held) reconciler_.reconcile(*pod, now);
}

void Binder::admit_from_gate(Gang& gang, Time now) {
  const auto has_started = [&](const Pod* pod) {
    return pod->runs() && pod->spec.start_id != gang.gate.start_id();
  };
  for (const std::string& uid : gang.gate.admit(gang.needed)) {
    Pod& pod = *state_.find_pod(uid);
    const QueueSpec& queue = state_.queue_of(gang);
    pod.spec.start_id = gang.gate.is_open() && !gang.name.empty() ? gang.gate.start_id() : "";
    // The minimum may be raised before the gang's next attempt sees that it was reached.
    gang.is_intact |= pod.spec.start_id == uid && std::ranges::none_of(gang.members, has_started);
    pod.granted = Terms{
        queue.name, pod.spec.terms.cost_center, pod.spec.terms.preemptible, pod.runtime_in(queue),
        now,        gang.is_scavenger};
    pod.writer.bind(make_decision(pod, now));
    reconciler_.set_phase(pod, Phase::binding);
    reconciler_.reconcile(pod, now);
  }
}

Decision Binder::make_decision(const Pod& pod, Time now) const {
  const Node& node = state_.cluster()[pod.allocation->node];
  // The node's agent reads the annotation for the GPUs of its device plugin, if the pod has any.
  Holding holding = holding_of(without_devices(*pod.allocation, node, pod.spec.request));
  if (holding.cards.empty()) holding = holding_of(*pod.allocation);
  const GpuSet gpus = holding.cards;
  const bool completes_start = pod.spec.start_id == pod.uid();
  return {.node = node.spec.name,
          .gpus = gpus,
          .numa_nodes = node.topology.numa_nodes(gpus),
          .nics = node.topology.nics_for(gpus),
          .gang = pod.gang->name,
          .start_id = pod.spec.start_id,
          .terms = *pod.granted,
          .slices = holding.slices_text(),
          .overwrite = pod.spec.has_binding_annotations,
          .waited = now - pod.spec.created,
          .locality = gpus.empty() ? "" : name_locality(node, gpus),
          .span = completes_start
                      ? name_span(planner_.networks().for_layout({}), nodes_of(*pod.gang))
                      : "",
          .job = pod.membership().job()};
}

// The gate admits the next members in the next round, which counts the gang again first.
void Binder::mark_bound(Pod& pod) {
  if (pod.is_being_bound() && pod.spec.node.empty()) pod.spec.terms = *pod.granted;
  reconciler_.set_phase(pod, Phase::bound);
  state_.accounting().update(pod);
  pod.writer.settle();
  queue_.note_cluster_change(state_.accounting().now());  // The pod can be a victim from now on.
  if (pod.gang == nullptr) return;
  pod.gang->gate.bound(pod.uid());
  if (pod.gang->gate.awaits_bindings()) {
    queue_.mark_changed_soon(pod.gang, state_.accounting().now());
  } else {
    queue_.mark_changed(pod.gang);
  }
}

void Binder::note_failed_binding(Pod& pod, const std::string& error, Time now) {
  if (reconciler_.is_inherited(pod)) {
    reconciler_.requeue(pod, "weft restarted", now);
    return;
  }
  const Refusal why{Reason::bind_failed, "The Binding failed, and will be tried again: " + error};
  reconciler_.pause(pod, {.why = why}, kAfterFailedBinding, now);
}

}  // namespace weft
