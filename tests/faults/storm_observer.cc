#include "tests/faults/storm_observer.h"

#include <utility>

#include "tests/faults/storm_checks.h"

namespace weft {
namespace {

constexpr int kMostRoundsAtOnce = 500;

}  // namespace

void StormObserver::connect(Fleet& fleet, Agents& agents) {
  world_.observer = [this](const std::string& uid, const PodSpec* pod) { see_pod(uid, pod); };
  world_.claims().observer = [this](auto& name, auto* claim, ModelClaims::Writer writer) {
    audit_.see_claim(name, claim, writer == ModelClaims::Writer::weft);
  };
  world_.emitted = [this, &fleet, &agents](const Effect& effect) {
    if (digest_ != nullptr) digest_->add(world_.now(), effect);
    agents.see_effect(effect);
    if (const auto* write = std::get_if<PodWrite>(&effect)) see_write(*write, fleet);
    if (const auto* event = std::get_if<Event>(&effect)) see_event(*event);
  };
  world_.round_ended = [this] { see_round(); };
  world_.advanced = [this] {
    gate_check_.see_calls();
    restart_check_.see_step();
    release_check_.examine();
  };
  world_.kube_scheduler().filtered = [this](auto& uid, auto& verdict) {
    if (digest_ != nullptr) digest_->add(world_.now(), uid, verdict);
  };
  workload_.deleting = [this](const std::string& uid) { audit_.auditor().see_deletion(uid); };
  workload_.changed = [this](const std::string& job) { audit_.auditor().see_owner_change(job); };
}

void StormObserver::see_pod(const std::string& uid, const PodSpec* pod) {
  pod_changes_ += pod == nullptr || !pod->node.empty() ? 1 : 0;
  gate_check_.see(uid, pod);
  restart_check_.see(uid, pod);
  release_check_.see_change(uid);
  move_check_.see(uid, pod);
  if (pod != nullptr) reservation_check_.see(*pod);
  audit_.see(uid, pod);
}

void StormObserver::see_round() {
  if (std::exchange(last_round_at_, world_.now()) != world_.now()) rounds_at_once_ = 0;
  if (++rounds_at_once_ > kMostRoundsAtOnce) throw EndlessRounds();
  log_.note_reservations();
  const RoundView round = view_round(world_.scheduler(), world_.its_time());
  reservation_check_.examine(round);
  if (!scenario_.idle) victim_check_.examine(round);
  restart_check_.examine(round);
  move_check_.examine(round);
  audit_.see_round(round);
}

void StormObserver::see_event(const Event& event) {
  audit_.see_event(event);
  if (event.reason == "Preempting") reservation_check_.see_preemptor(event.uid);
}

void StormObserver::see_write(const PodWrite& write, Fleet& fleet) {
  const std::string& uid = write.pod.uid;
  if (const auto* binding = std::get_if<PodWrite::Bind>(&write.action)) {
    gate_check_.examine_binding(uid, binding->decision);
    restart_check_.examine_binding(uid);
    fleet.see_binding(uid, binding->decision.node);
  }
  audit_.see_write(write);
  if (std::holds_alternative<PodWrite::Evict>(write.action)) move_check_.see_eviction(uid);
}

void StormObserver::see_failed_write(const PodWrite& write, World::Fate fate) {
  const std::string& uid = write.pod.uid;
  const bool is_refused = fate == World::Fate::refused;
  if (std::holds_alternative<PodWrite::Bind>(write.action) && is_refused) {
    audit_.auditor().see_failed_binding(uid);
  }
  if (!std::holds_alternative<PodWrite::Evict>(write.action)) return;
  if (is_refused) {
    audit_.auditor().see_refused_eviction(uid);
    move_check_.see_refused_eviction(uid);
  } else {
    audit_.auditor().see_unanswered_eviction(uid);
  }
}

void StormObserver::see_crash() {
  audit_.see_crash();
  gate_check_.see_crash();
  reservation_check_.see_crash();
  victim_check_.see_crash();
  restart_check_.see_crash();
  release_check_.see_crash();
  move_check_.see_crash();
  examine_successor(world_, report_);
}

void StormObserver::see_deletion(const std::string& uid) {
  audit_.auditor().see_deletion(uid);
  move_check_.see_deletion(uid);
}

Examined StormObserver::count_examined() const {
  Examined all;
  for (const Examined* some :
       {&reservation_check_.examined(), &victim_check_.examined(), &restart_check_.examined(),
        &release_check_.examined(), &move_check_.examined()}) {
    add_examined(all, *some);
  }
  return all;
}

}  // namespace weft
