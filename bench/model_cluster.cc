#include "bench/model_cluster.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/json.h"
#include "codec/k8s/node.h"
#include "codec/k8s/pdb.h"
#include "codec/k8s/pod.h"
#include "codec/settings/settings.h"
#include "codec/workloads/membership.h"

namespace weft {

PodSpec ModelCluster::decode(const sim::Manifest& manifest) const {
  const JsonDocument document(manifest.json());
  PodSpec pod = decode_pod(document.root(), "weft");
  pod.ref.uid = pod.ref.name;
  pod.created = now_;
  pod.parked = Parked::by_weft;
  resolve_membership(pod, decode_hints(document.root()),
                     [](auto&, auto&) { return Lookup{Lookup::unavailable}; });
  return pod;
}

void ModelCluster::configure(const sim::Manifest& settings) {
  const JsonDocument document(settings.json());
  const SettingsPart part = read_settings(decode_settings_source(document.root()).value());
  scheduler_.configure(merge_settings(std::array{&part}), now_);
}

void ModelCluster::add(const sim::Manifest& object) {
  const JsonDocument document(object.json());
  if (object.kind() == "Node") {
    scheduler_.upsert_node(decode_node(document.root()));
    return;
  }
  PdbSpec budget = decode_pdb(document.root());
  budget.uid = budget.name;
  scheduler_.upsert_pdb(std::move(budget));
}

double ModelCluster::advance() {
  const Stopwatch stopwatch;
  scheduler_.advance(now_);
  longest_turn_ = std::max(longest_turn_, stopwatch.seconds());
  return stopwatch.seconds();
}

double ModelCluster::pass(Duration duration) {
  const Stopwatch stopwatch;
  const auto first = [](const auto& due) { return due.empty() ? kNever : due.begin()->first; };
  for (const Time end = now_ + duration; now_ < end;) {
    while (first(exits_) <= now_) remove(exits_.extract(exits_.begin()).mapped());
    while (first(writes_) <= now_) perform(writes_.extract(writes_.begin()).mapped());
    advance();
    for (Effect& effect : scheduler_.take_effects()) {
      auto* write = std::get_if<PodWrite>(&effect);
      if (write != nullptr) writes_.emplace(now_ + kWriteTime, std::move(*write));
    }
    const Time next = std::min({scheduler_.next_deadline(), first(exits_), first(writes_)});
    // A round that runs out of steps has taken about this long.
    now_ = std::min(scheduler_.is_behind() ? now_ + 10ms : std::max(next, now_ + 1ms), end);
  }
  return stopwatch.seconds();
}

void ModelCluster::perform(const PodWrite& write) {
  if (!api_.perform(write, now_)) return;
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    ++evicted_;
    exits_.emplace(now_ + api_.at(write.pod.uid).grace, write.pod.uid);
  }
  if (std::holds_alternative<PodWrite::Bind>(write.action)) ++bound_;
  offer(write.pod.uid);
}

void ModelCluster::offer(const std::string& uid) {
  const Pod& pod = scheduler_.pods().at(uid);
  if (pod.phase != Phase::held) return;
  const std::string node = scheduler_.cluster()[pod.allocation->node].spec.name;
  const auto verdict = scheduler_.filter({.uid = uid, .offered = {node}}, now_);
  if (verdict && !verdict->node.empty()) scheduler_.bind(Ticket{++tickets_}, uid, node, now_);
}

int ModelCluster::count_waiting() const {
  return static_cast<int>(std::ranges::count_if(
      scheduler_.pods(), [](const auto& each) { return each.second.waits(); }));
}

}  // namespace weft
