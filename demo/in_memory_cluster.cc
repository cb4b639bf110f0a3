#include "demo/in_memory_cluster.h"

#include <stdexcept>

#include "base/overloaded.h"
#include "base/text.h"
#include "codec/k8s/node.h"
#include "codec/k8s/pod.h"
#include "codec/k8s/writes.h"
#include "codec/settings/settings.h"
#include "codec/workloads/membership.h"

namespace weft::sim {

void InMemoryCluster::create(const Manifest& object) {
  const JsonDocument document(object.json());
  if (object.kind() == "Node") {
    nodes_.push_back(object.name());
    scheduler_.upsert_node(decode_node(document.root()));
    return;
  }
  if (const auto source = decode_settings_source(document.root())) {
    const SettingsPart part = read_settings(*source);
    scheduler_.configure(merge_settings(std::array{&part}), now_);
    return;
  }
  Pod& pod = pods_[object.name()] = {.spec = decode_pod(document.root(), "weft")};
  pod.spec.ref.uid = object.name();
  resolve_membership(pod.spec, decode_hints(document.root()),
                     [](auto&, auto&) { return Lookup{Lookup::unavailable}; });
  if (const auto seconds =
          parse_integer(document.root()["metadata"]["annotations"][kRunSeconds].text())) {
    pod.runs_for = std::chrono::seconds(*seconds);
  }
  statuses_[object.name()].phase = "Pending";
  scheduler_.upsert_pod(pod.spec, now_);
}

PodStatuses InMemoryCluster::await(const std::function<bool(const PodStatuses&)>& done) {
  for (const Time deadline = now_ + 5min; !done(statuses_); now_ += 10ms) {
    if (now_ > deadline) throw std::runtime_error("the pods did not reach the expected state");
    step();
  }
  return statuses_;
}

void InMemoryCluster::step() {
  for (auto& [name, pod] : pods_) {
    if (now_ >= pod.ends_at && !pod.spec.finished) {
      pod.spec.finished = pod.spec.succeeded = true;
      statuses_[name].phase = "Succeeded";
      scheduler_.upsert_pod(pod.spec, now_);
    }
    if (!pod.spec.node.empty() || pod.bind_call) continue;
    const auto verdict = scheduler_.filter({name, pod.spec.nominated_node, nodes_}, now_);
    if (!verdict || verdict->node.empty()) continue;
    pod.bind_call = static_cast<Ticket>(++counter_);
    scheduler_.bind(*pod.bind_call, name, verdict->node, now_);
  }
  scheduler_.advance(now_);

  const auto answer = [this](const BindAnswer& each) {
    for (auto& [name, pod] : pods_) {
      if (pod.bind_call == each.ticket) pod.bind_call.reset();
    }
  };
  const auto publish = [this](const Event& event) {
    if (!statuses_.contains(event.name)) return;
    statuses_[event.name].reason = event.reason;
    statuses_[event.name].why = event.text;
  };
  for (const Effect& effect : scheduler_.take_effects()) {
    std::visit(Overloaded{[this](const PodWrite& write) { perform(write); }, answer, publish,
                          [](const NodeMark&) {}, [](const MigReconfigure&) {}},
               effect);
  }
}

void InMemoryCluster::perform(const PodWrite& write) {
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    scheduler_.finish_write({write.pod.uid}, now_);
    scheduler_.remove_pod(write.pod.uid, now_);
    pods_.erase(write.pod.uid);
    statuses_.erase(write.pod.uid);
    return;
  }
  Pod& pod = pods_.at(write.pod.uid);
  pod.spec.version = std::to_string(++counter_);
  write.apply_to(pod.spec);
  if (const auto* bind = std::get_if<PodWrite::Bind>(&write.action)) {
    const JsonDocument binding(encode_binding(write.pod, bind->decision, bind->version));
    PodStatus& status = statuses_[write.pod.name] = PodStatus::of(binding.root());
    status.phase = "Running";
    status.node = pod.spec.node;
    if (pod.runs_for) pod.ends_at = now_ + *pod.runs_for;
  }
  scheduler_.finish_write({.uid = write.pod.uid, .pod = pod.spec}, now_);
}

}  // namespace weft::sim
