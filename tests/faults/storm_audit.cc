#include "tests/faults/storm_audit.h"

#include <fmt/core.h>

#include <utility>

#include "tests/support/audited.h"

namespace weft {

StormAudit::StormAudit(World& world, const Scenario& scenario, StormLog& log)
    : world_(world), log_(log), auditor_(scenario.queues) {
  if (!scenario.settings.evictions) auditor_.forbid_evictions();
  if (scenario.idle && scenario.idle->action == IdlePolicy::Action::evict) {
    auditor_.allow_idle_evictions_for_no_one();
  }
}

audit::Auditor& StormAudit::auditor() {
  auditor_.set_time(world_.now().time_since_epoch());
  return auditor_;
}

void StormAudit::see(const std::string& uid, const PodSpec* pod) {
  if (pod == nullptr) {
    log_.note(uid + " is gone");
    auditor().see_gone(uid);
    claim_audit_.see_gone(uid);
    return;
  }
  const audit::Pod shown = show(*pod);
  auditor().see(shown);
  claim_audit_.see(shown);
  log_.note(shown);
}

void StormAudit::see_claim(const std::string& name, const ResourceClaim* claim,
                           bool is_wefts_write) {
  if (claim == nullptr) {
    claim_audit_.see_claim_gone(name);
    return;
  }
  audit::Claim shown{claim->node, {}, claim->has_finalizer(), claim->is_marked};
  for (const dra::DeviceResult& each : claim->devices) {
    shown.cards.insert(each.id.name.back() - '0');
  }
  log_.note(fmt::format("the claim of {} has \"{}\"{}{}", name, world_.claims().describe(name),
                        claim->is_marked ? ", is marked" : "", is_wefts_write ? ", by weft" : ""));
  claim_audit_.see_claim(name, std::move(shown), is_wefts_write);
}

void StormAudit::see_round(const RoundView& round) {
  std::set<std::string> reserved_nodes;
  for (const ReservationView& each : round.reservations) {
    if (!each.keeps_capacity) continue;
    for (const NodeGpus& place : each.places) reserved_nodes.insert(place.node);
  }
  auditor().see_reserved_nodes(std::move(reserved_nodes));
  for (const HoldView& hold : round.holds) auditor().see_hold(job_of(hold.uid), hold.place.node);
}

void StormAudit::see_event(const Event& event) {
  if (event.reason == "Preempting") {
    preempting_since_.try_emplace(event.uid, world_.shown_until());
  } else {
    preempting_since_.erase(event.uid);
  }
}

void StormAudit::see_write(const PodWrite& write) {
  const std::string& uid = write.pod.uid;
  if (const auto* stored = std::get_if<PodWrite::RecordPreemption>(&write.action);
      stored != nullptr && stored->record) {
    // A record may have waited for another write of its pod, but the Event is not delayed.
    const auto since = preempting_since_.find(uid);
    const Time known_until =
        since == preempting_since_.end() ? world_.shown_until() : since->second;
    auditor().see_record_request(uid, show(*stored->record), known_until.time_since_epoch());
  }
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    log_.note("weft asks to evict " + uid);
    auditor().see_eviction(uid);
  }
}

void StormAudit::see_crash() {
  audit::Auditor::Restart seen{world_.saved_until().time_since_epoch(), world_.skew};
  for (const PodWrite& write : world_.writes_that_may_land()) {
    if (std::holds_alternative<PodWrite::Evict>(write.action)) {
      seen.evictions_in_flight.push_back(write.pod.uid);
    }
  }
  auditor().see_restart(seen);
}

void StormAudit::expect_settled() {
  auditor().expect_settled();
  if (view_round(world_.scheduler(), world_.its_time()).holds.empty()) {
    claim_audit_.expect_settled();
  }
}

std::vector<std::string> StormAudit::list_findings() const {
  std::vector<std::string> findings = auditor_.findings();
  std::ranges::copy(claim_audit_.findings(), std::back_inserter(findings));
  return findings;
}

Examined StormAudit::count_examined() const {
  return {{"claims allocated", claim_audit_.count_allocations()},
          {"roles started", auditor_.count_role_starts()},
          {"held to the rack of a role", auditor_.count_held_to_a_rack()},
          {"started in a new place after a restart", auditor_.count_moves_completed()}};
}

}  // namespace weft
