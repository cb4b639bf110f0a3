#include "tests/support/model_api.h"

#include <gtest/gtest.h>

#include <utility>

#include "base/text.h"
#include "tests/support/dra_builders.h"

namespace weft {

using Outcome = WriteResult::Outcome;

void ModelApi::add(const NodeSpec& node) {
  nodes_[node.name] = node;
  ++cluster_events_;
  NodeSpec shown = node;
  if (offers_gpus_through_dra) {
    claims_.add(make_slice(node.name, make_gpus(static_cast<int>(node.gpu_capacity))));
    shown.gpu_capacity = shown.allocatable.gpus = 0;
  }
  node_watch_.upsert(
      node.name, [shown](Scheduler& scheduler, Time) { scheduler.upsert_node(shown); }, now_);
}

void ModelApi::remove_node(const std::string& name) {
  const std::string uid = nodes_.extract(name).mapped().uid;
  marked_.erase(name);
  ++cluster_events_;
  node_watch_.remove(
      name, [name, uid](Scheduler& scheduler, Time) { scheduler.remove_node(name, uid); }, now_);
}

void ModelApi::add(PodSpec pod) {
  pod.created = now_ + Duration(pods_.size());
  const std::string uid = pod.ref.uid;
  if (const std::int64_t gpus = pod.request.resources.gpus;
      offers_gpus_through_dra && pod.ours && gpus > 0) {
    claims_.add(MakeClaim(uid, static_cast<int>(gpus)));
    pod.claims = std::vector{ClaimRef{uid, "template"}};
  }
  publish(pods_[uid] = std::move(pod));
}

void ModelApi::edit(const std::string& uid, const std::function<void(PodSpec&)>& change) {
  change(pods_.at(uid));
  publish(pods_.at(uid));
}

void ModelApi::finish(const std::string& uid) {
  edit(uid, [](PodSpec& pod) { pod.finished = pod.succeeded = true; });
  claims_.note_end(pods_.at(uid));
}

void ModelApi::remove(const std::string& uid) {
  const auto removed = pods_.extract(uid);
  ++cluster_events_;
  pod_watch_.remove(
      uid, [uid](Scheduler& scheduler, Time now) { scheduler.remove_pod(uid, now); }, now_);
  if (!removed) return;
  claims_.note_end(removed.mapped());
  observer(uid, nullptr);
}

void ModelApi::terminate(const std::string& uid) {
  PodSpec& pod = pods_.at(uid);
  if (pod.terminating) return;
  const Duration time = pod.node.empty() || pod.finished ? 0s : stops_in(pod);
  if (time == 0s) {
    remove(uid);
    return;
  }
  stopping_.emplace(now_ + time, uid);
  pod.terminating = true;
  pod.gone_by = now_ + pod.grace;
  publish(pod);
}

void ModelApi::remove_the_stopped() {
  while (next_stop() <= now_) remove(stopping_.extract(stopping_.begin()).mapped());
}

void ModelApi::retire_controller(const std::string& uid) {
  for (auto& [its_uid, pod] : pods_) {
    if (pod.membership.controller != uid) continue;
    pod.membership.controller.clear();
    publish(pod);
  }
  pod_watch_.remove(
      uid, [uid](Scheduler& scheduler, Time) { scheduler.retire_controller(uid); }, now_);
}

void ModelApi::add(const PdbSpec& budget) {
  std::erase_if(budgets_, [&](const PdbSpec& each) { return each.uid == budget.uid; });
  publish(budgets_.emplace_back(budget));
}

std::string ModelApi::evicted() const { return join(evicted_, " "); }

Time ModelApi::behind_since() const {
  return std::min({node_watch_.behind_since(), budget_watch_.behind_since(),
                   pod_watch_.behind_since(), claims_.watch().behind_since()});
}

void ModelApi::mark(const NodeMark& mark) {
  if (!nodes_.contains(mark.node)) return;
  NodeSpec node = nodes_[mark.node];
  (mark.from == Downscaler::karpenter ? node.karpenter_mark : node.mark) =
      mark.keeps ? ScaleDownMark::ours : ScaleDownMark::none;
  marked_.erase(mark.node);
  if (node.mark == ScaleDownMark::ours || node.karpenter_mark == ScaleDownMark::ours) {
    marked_.insert(mark.node);
  }
  add(node);
}

PodSpec ModelApi::as_watched(PodSpec pod) const {
  if (offers_gpus_through_dra && !pod.claims->empty()) pod.request.resources.gpus = 0;
  return pod;
}

void ModelApi::publish(PodSpec& pod) {
  pod.version = std::to_string(++versions_);
  if (!pod.node.empty()) ++cluster_events_;
  const auto copy = std::make_shared<const PodSpec>(as_watched(pod));
  pod_watch_.upsert(
      pod.ref.uid, [copy](Scheduler& scheduler, Time now) { scheduler.upsert_pod(*copy, now); },
      now_);
  observer(pod.ref.uid, &pod);
}

void ModelApi::publish(const PdbSpec& budget) {
  budget_watch_.upsert(
      budget.uid, [budget](Scheduler& scheduler, Time) { scheduler.upsert_pdb(budget); }, now_);
}

WriteResult ModelApi::apply(const PodWrite& write) {
  const std::string& uid = write.pod.uid;
  if (!pods_.contains(uid)) return {uid, Outcome::gone};
  PodSpec& pod = pods_[uid];
  if (std::holds_alternative<PodWrite::Evict>(write.action)) return evict(pod);
  if (const auto* binding = std::get_if<PodWrite::Bind>(&write.action)) return bind(pod, *binding);
  // A write that changes nothing makes no new version.
  bool changes = true;
  if (const auto* allocation = std::get_if<PodWrite::RecordPreemption>(&write.action)) {
    changes = std::exchange(pod.preemption_record, allocation->record).copy() != allocation->record;
  }
  if (const auto* nominate = std::get_if<PodWrite::Nominate>(&write.action)) {
    changes = std::exchange(pod.nominated_node, nominate->node) != nominate->node;
  }
  if (std::holds_alternative<PodWrite::Ungate>(write.action)) {
    changes = std::exchange(pod.awaits_admission, false);
  }
  if (const auto* marking = std::get_if<PodWrite::MarkForScaleUp>(&write.action)) {
    changes = *std::exchange(pod.scale_up, marking->mark) != marking->mark;
  }
  if (changes) publish(pod);
  return read(uid);
}

WriteResult ModelApi::bind(PodSpec& pod, const PodWrite::Bind& binding) {
  if (binding.version != pod.version || !pod.node.empty() || pod.terminating) {
    return {pod.ref.uid, Outcome::unclear, "conflict"};
  }
  const Decision& decision = binding.decision;
  pod.node = decision.node;
  pod.gpus = decision.gpus;
  pod.start_id = decision.start_id;
  pod.terms = decision.terms;
  pod.is_start_confirmed = true;
  pod.slices = Holding::parse("", decision.slices).slices;
  publish(pod);
  if (nodes_.contains(pod.node)) audit(nodes_[pod.node]);
  return {pod.ref.uid};
}

WriteResult ModelApi::evict(PodSpec& pod) {
  const std::string uid = pod.ref.uid;
  if (pod.terminating) return {uid};
  for (PdbSpec& budget : budgets_) {
    if (pod.is_starting || !budget.selector->front().matches(pod.membership.labels)) continue;
    if (budget.disruptions_allowed == 0) {
      return {uid, Outcome::refused, "it would violate the pod's disruption budget"};
    }
    --budget.disruptions_allowed;
    budget.disrupted_pods.insert(pod.ref.name);
    publish(budget);
  }
  evicted_.push_back(uid);
  terminate(uid);
  return {uid};
}

void ModelApi::audit(const NodeSpec& node) const {
  GpuSet whole;
  GpuSet shared;
  Resources used;
  for (const auto& [uid, pod] : pods_) {
    if (pod.node != node.name || pod.finished) continue;
    const bool is_whole = pod.slices.empty() && pod.request.resources.gpus > 0;
    EXPECT_TRUE(((is_whole ? whole | shared : whole) & pod.gpus).empty())
        << uid << " shares a GPU on " << pod.node;
    (is_whole ? whole : shared) = (is_whole ? whole : shared) | pod.gpus;
    used += pod.request.resources;
  }
  EXPECT_LE(used.gpus, node.gpu_capacity) << node.name;
  EXPECT_LE(used.cpu_milli, node.allocatable.cpu_milli) << node.name;
}

}  // namespace weft
