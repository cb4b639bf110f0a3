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
  if (document.root()["apiVersion"].text().starts_with("resource.k8s.io/")) {
    DraObject decoded = dra_decoder_.decode(object.kind(), document.root());
    std::visit([&](auto& each) { each.uid = object.path(); }, decoded);
    api_.create(std::move(decoded));
    return;
  }
  if (const auto source = decode_settings_source(document.root())) {
    const SettingsPart part = read_settings(*source);
    scheduler_.configure(merge_settings(std::array{&part}), now_);
    return;
  }
  Pod& pod = pods_[object.name()] = {};
  PodSpec spec = decode_pod(document.root(), "weft");
  spec.ref.uid = object.name();
  spec.created = now_;
  resolve_membership(spec, decode_hints(document.root()),
                     [](auto&, auto&) { return Lookup{Lookup::unavailable}; });
  if (const auto seconds =
          parse_integer(document.root()["metadata"]["annotations"][kRunSeconds].text())) {
    pod.runs_for = std::chrono::seconds(*seconds);
  }
  statuses_[object.name()].phase = "Pending";
  api_.create(std::move(spec), now_);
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
    const PodSpec& spec = api_.at(name);
    if (now_ >= pod.ends_at && !spec.finished) {
      statuses_[name].phase = "Succeeded";
      api_.succeed(name, now_);
    }
    if (!spec.node.empty() || pod.bind_call) continue;
    // Like kube-scheduler, it tries the nominated node first and alone.
    const std::string nominated = spec.nominated_node;
    const auto verdict = scheduler_.filter(
        {name, nominated, nominated.empty() ? nodes_ : std::vector{nominated}}, now_);
    if (!verdict || verdict->node.empty()) continue;
    pod.bind_call = static_cast<Ticket>(++tickets_);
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
                          [this](const ClaimWrite& write) { api_.perform(write, now_); },
                          [](const NodeMark&) {}, [](const MigReconfigure&) {},
                          [](const CapacityWrite&) {}, [](const UtilizationRequest&) {}},
               effect);
  }
}

void InMemoryCluster::perform(const PodWrite& write) {
  const std::string& name = write.pod.uid;
  if (!api_.perform(write, now_)) return;
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    api_.remove(name, now_);
    pods_.erase(name);
    statuses_.erase(name);
  } else if (const auto* bind = std::get_if<PodWrite::Bind>(&write.action)) {
    const JsonDocument binding(encode_binding(write.pod, bind->decision, bind->version));
    PodStatus& status = statuses_[name] = PodStatus::of(binding.root());
    status.phase = "Running";
    status.node = bind->decision.node;
    Pod& pod = pods_.at(name);
    if (pod.runs_for) pod.ends_at = now_ + *pod.runs_for;
  }
}

}  // namespace weft::sim
