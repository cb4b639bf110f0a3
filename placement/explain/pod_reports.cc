#include "placement/explain/pod_reports.h"

#include <algorithm>
#include <utility>

#include "placement/cluster/holdings.h"
#include "placement/cluster/span.h"
#include "placement/explain/rationale.h"

namespace weft {
namespace {

// creationTimestamp has whole seconds, which would lose the order of the pods in a burst.
Time find_creation_time(const Pod& pod) {
  const Duration delay = pod.seen_at - pod.spec.created;
  return delay >= 0s && delay < 2s ? pod.seen_at : pod.spec.created;
}

std::string find_queue_name(const Pod& pod) {
  if (pod.phase == Phase::bound && !pod.spec.terms.queue.empty()) return pod.spec.terms.queue;
  return pod.gang != nullptr && pod.gang->queue_problem.empty() ? pod.gang->queue_name : "";
}

std::string name_domain(const Cluster& cluster, const Network& network,
                        std::span<const Pod* const> pods) {
  std::vector<NodeId> nodes;
  for (const Pod* pod : pods) nodes.push_back(pod->allocation->node);
  // The node is named anyway. So is a level's domain of a node that lacks that level's label.
  const std::string& first_node = cluster[nodes.front()].spec.name;
  for (std::size_t depth = shared_depth(network, nodes); depth > 0; --depth) {
    const std::string& name = network[*domains_at(network, nodes, depth).begin()].name;
    if (name != first_node) return std::string(network.name_of_depth(depth)) + ' ' + name;
  }
  return "";
}

// The pods whose start this Binding completes: the pod alone, its gang, or none yet.
std::vector<const Pod*> list_started_with(const Pod& pod) {
  if (pod.spec.start_id.empty() || pod.gang == nullptr) return {&pod};
  std::vector<const Pod*> pods;
  if (pod.spec.start_id != pod.uid()) return pods;
  std::ranges::copy_if(pod.gang->members, std::back_inserter(pods), &Pod::runs);
  return pods;
}

PodReport::Evicted describe_disruption(Disruption disruption) {
  switch (disruption) {
    case Disruption::scheduler:
      return {"PreemptionByScheduler", "Another scheduler preempted it, for a pod of its own."};
    case Disruption::eviction_api:
      return {"EvictionByEvictionAPI",
              "It was evicted through the Eviction API, as a drain of its node does."};
    case Disruption::taint_manager:
      return {"DeletionByTaintManager",
              "Its node got a NoExecute taint that it does not tolerate, as a failed node does."};
    case Disruption::pod_gc: return {"DeletionByPodGC", "Its node was deleted or out of service."};
    case Disruption::kubelet:
      return {"TerminationByKubelet",
              "The kubelet stopped it, because its node was short of resources or shutting down."};
    case Disruption::none: break;
  }
  return {};
}

}  // namespace

void PodReports::track(std::vector<std::string> recorded) {
  is_tracking_ = true;
  unreported_ = std::move(recorded);
}

void PodReports::start() {
  if (!is_tracking_) return;
  is_started_ = true;
  std::erase_if(unreported_, [this](const std::string& uid) { return state_.find_pod(uid); });
  // They are reported from the back, and a gang's members should come in the order of their
  // Bindings.
  std::vector<const Pod*> pods;
  for (const auto& [uid, pod] : state_.pods()) {
    if (pod.spec.ours) pods.push_back(&pod);
    if (pod.spec.disruption != Disruption::none) disrupted_at_start_.insert(uid);
  }
  std::ranges::sort(pods, std::greater(), [](const Pod* pod) {
    return std::pair(pod->spec.terms.bound_at, pod->arrival);
  });
  std::vector<std::string> gone = std::exchange(unreported_, {});
  for (const Pod* pod : pods) unreported_.push_back(pod->uid());
  std::ranges::move(gone, std::back_inserter(unreported_));
}

void PodReports::note_binding(const Pod& pod, bool is_new) {
  if (!is_started_ || !pod.spec.ours) return;
  const Node& node = state_.cluster()[pod.allocation->node];
  const GpuSet cards = holding_of(*pod.allocation).cards;
  PodReport::Bound bound{.node = node.spec.name,
                         .gpus = cards,
                         .model = pod.gpus_asked() > 0 ? node.product : "",
                         .locality = cards.empty() ? "" : name_locality(node, cards),
                         .is_new = is_new};
  if (const std::vector<const Pod*> started = list_started_with(pod); !started.empty()) {
    bound.domain = name_domain(state_.cluster(), planner_.networks().for_layout({}), started);
    if (is_new) bound.why = justify_binding(state_.cluster(), planner_, started);
  }
  add(pod, pod.spec.terms.bound_at, std::move(bound));
}

void PodReports::note_eviction(const Pod& victim, Time now) {
  const EvictionCause& cause = *victim.eviction.cause;
  if (!is_started_ || cause.reason.empty() || !victim.allocation) return;
  const std::string& model = state_.cluster()[victim.allocation->node].product;
  add(victim, now,
      PodReport::Evicted{cause.reason, cause.text, cause.preemptor,
                         victim.gpus_asked() > 0 ? model : ""});
}

void PodReports::note_deletion(const Pod& pod, const PodSpec& last, Time now) {
  if (!is_started_ || !last.ours) return;
  add_disruption(pod, last.disruption, now);
  reports_.push_back({now, {.ref = {last.ref.uid}}, PodReport::Leaving()});
}

void PodReports::note_end(const Pod& pod, const PodSpec& last, Time now) {
  if (!is_started_ || !last.ours) return;
  const bool has_completed = last.succeeded && !last.terminating;
  if (!has_completed) add_disruption(pod, last.disruption, now);
  using enum PodReport::Ended;
  const bool has_failed = last.finished && !last.terminating;
  add_end(last.ref.uid, has_completed ? succeeded : (has_failed ? failed : deleted), now);
}

void PodReports::note_reasons(const Gang& gang, Time now) {
  if (!is_started_) return;
  for (const Pod* pod : gang.members) {
    if (pod->waits() && pod->reporter.published_at() == now) {
      add(*pod, now, PodReport::Waits{*pod->reporter.published()});
    }
  }
}

std::vector<PodReport> PodReports::take(Time now) {
  while (is_started_ && !unreported_.empty() && std::ssize(reports_) < kBatch) {
    report_state(unreported_.back(), now);
    unreported_.pop_back();
  }
  if (unreported_.empty()) unreported_.shrink_to_fit();
  return std::exchange(reports_, {});
}

// A waiting pod needs no report here, since a new leader tells each why it waits.
void PodReports::report_state(const std::string& uid, Time now) {
  using enum PodReport::Ended;
  if (const Pod* pod = state_.find_pod(uid)) {
    if (pod->phase == Phase::bound) note_binding(*pod, /*is_new=*/false);
    if (pod->phase == Phase::succeeded) add_end(uid, succeeded, now);
    if (pod->spec.terminating) note_deletion(*pod, pod->spec, now);
  } else if (const auto ended = state_.ended().find(uid); ended != state_.ended().end()) {
    add_end(uid, ended->second.succeeded ? succeeded : failed, now);
  } else {
    add_end(uid, unseen, now);
  }
}

void PodReports::add_disruption(const Pod& pod, Disruption disruption, Time now) {
  if (disruption == Disruption::none || pod.is_evicted()) return;
  PodReport::Evicted evicted = describe_disruption(disruption);
  evicted.is_by_weft = false;
  if (disruption == Disruption::eviction_api && disrupted_at_start_.contains(pod.uid())) {
    evicted.text =
        "It was evicted before this leader began, by a drain or by the previous leader. Its Events "
        "say which.";
  }
  add(pod, now, std::move(evicted));
}

void PodReports::add(const Pod& pod, Time at, PodReport::News news) {
  const bool is_placed = pod.allocation.has_value();
  PodReport::Subject subject{
      .ref = pod.spec.ref,
      .created = find_creation_time(pod),
      .queue = find_queue_name(pod),
      .priority = pod.priority(),
      .request = pod.spec.request,
      .gpus =
          is_placed
              ? to_gpus(state_.cluster()[pod.allocation->node].parts_of(pod.allocation->resources))
              : pod.gpus_asked(),
      .terms = pod.spec.terms,
      .membership = pod.membership()};
  subject.membership.labels.clear();
  reports_.push_back({at, std::move(subject), std::move(news)});
}

void PodReports::add_end(const std::string& uid, PodReport::Ended how, Time now) {
  reports_.push_back({now, {.ref = {uid}}, how});
}

}  // namespace weft
