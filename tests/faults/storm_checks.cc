// The promises that take more than the API server's objects to judge.
#include <fmt/core.h>

#include <ranges>

#include "placement/cluster/holdings.h"
#include "placement/explain/cluster_stats.h"
#include "tests/faults/storm.h"

namespace weft {
namespace {

std::string first_decisions(StateSnapshot state) {
  const Scheduler replica(std::move(state));
  std::map<std::string, std::string> claims;
  for (const auto& [uid, pod] : replica.pods()) {
    if (!pod.allocation) continue;
    claims[uid] =
        fmt::format("{} {}:{} {}\n", uid, replica.cluster()[pod.allocation->node].spec.name,
                    holding_of(*pod.allocation).cards.to_string(), pod.is_victim());
  }
  std::string text;
  for (const auto& [uid, claim] : claims) text += claim;
  return text;
}

}  // namespace

void Storm::note_who_has_gathered() {
  std::map<std::string, int> in_bind;
  for (const std::string& uid : kube_scheduler().pods_in_bind()) {
    const auto pod = scheduler().pods().find(uid);
    const int minimum = pod == scheduler().pods().end() ? 0 : pod->second.membership().minimum;
    const std::string job = Workload::job_of(uid);
    if (minimum > 0 && ++in_bind[job] >= minimum) gathered_.insert(job);
  }
}

void Storm::examine_gate(const PodWrite& write) {
  const auto* binding = std::get_if<PodWrite::Bind>(&write.action);
  if (binding == nullptr || binding->decision.gang.empty()) return;
  note_who_has_gathered();
  if (!gathered_.contains(binding->decision.gang)) {
    find(write.pod.uid + " is bound before its gang has come to the gate");
  }
}

void Storm::note_claim_beside_reservation(const PodWrite& w) {
  if (std::holds_alternative<PodWrite::RecordPreemption>(w.action))
    auditor_.excuse_victims(Workload::job_of(w.pod.uid));
}

// A gang that is made again keeps its place ahead of the line, which it leaves once it has room.
void Storm::note_who_is_mending() {
  if (!is_plain_line_) return;
  mending_.clear();
  for (const SavedReservation& room : scheduler().recovery().reservations)
    mending_.insert(room.gang);
}

// What is given room behind the first in line, and outlasts its start, leaves it enough.
void Storm::examine_reservation() {
  if (!is_plain_line_) return;
  const Scheduler& weft = scheduler();
  std::set<std::string> placed;
  for (const auto& [uid, pod] : weft.pods()) {
    if (pod.allocation) placed.insert(uid);
  }
  const std::set<std::string> before = std::exchange(placed_, placed);
  const auto& reservation = weft.reservations().queue_head();
  const auto room = reservation ? reservation->allocations : std::vector<Allocation>();
  if (room != std::exchange(reserved_, room) || !reservation) return;

  for (const std::string& uid : placed) {
    const Pod& pod = weft.pods().at(uid);
    if (before.contains(uid) || !pod.holds() || pod.gang->sort_key < reservation->owner->sort_key ||
        pod.gang == reservation->owner || mending_.contains(pod.gang->key) ||
        !reservation->is_on(pod.allocation->node)) {
      continue;
    }
    ++tally_.reservations_examined;
    const auto& runtime = pod.spec.terms.runtime;
    const bool ends_in_time =
        runtime && reservation->from != kNever && its_time() + *runtime <= reservation->from;
    const auto overlaps = [&](const Allocation& claim) {
      return claim.node == pod.allocation->node &&
             !(claim.gpus & holding_of(*pod.allocation).cards).empty();
    };
    if (!ends_in_time && std::ranges::any_of(room, overlaps)) {
      find(uid + " delays the first in line, " + reservation->owner->key);
    }
  }
}

// What a successor forgets is seldom given away in time to do harm, so its books are read at once.
void Storm::examine_inherited_bindings() {
  for (const PodWrite& write : writes_that_may_land()) {
    const auto* binding = std::get_if<PodWrite::Bind>(&write.action);
    const std::string& uid = write.pod.uid;
    if (binding == nullptr || !pods().contains(uid) || pod(uid).version != binding->version) {
      continue;
    }
    const std::optional<Allocation>& claim = scheduler().pods().at(uid).allocation;
    if (!claim || claim->node != scheduler().cluster().find(binding->decision.node)) {
      find("a restart keeps no room for the Binding of " + uid + ", which can still land");
    }
  }
}

void Storm::examine_inherited_room() {}

void Storm::examine_runtimes() {
  for (const auto& [uid, pod] : pods()) {
    if (pod.node.empty() || pod.finished || !pod.terms.runtime) continue;
    if (its_time() > pod.terms.bound_at + *pod.terms.runtime + 1min) {
      find(uid + " outruns its time");
    }
  }
}

// It says why, and it really does not fit; unless the room is reserved for the first in line.
void Storm::examine_waiting_job(const std::string& name, const Job& job) {
  std::vector<std::string> waiting;
  int running = 0;
  bool shows_a_start = false;  // If only replacements are left, a restart cannot know of one.
  for (const std::string& uid : job.members) {
    if (!pods().contains(uid)) continue;
    if (pod(uid).node.empty()) waiting.push_back(uid);
    running += pod(uid).node.empty() ? 0 : 1;
    shows_a_start |= !pod(uid).start_id.empty();
  }
  if (waiting.empty()) return;
  ++tally_.waits_examined;
  for (const std::string& uid : waiting) {
    if (why(uid).empty()) find(uid + " does not say why it waits");
    if (!pod(uid).nominated_node.empty()) find(uid + " is left nominated");
  }
  const int needed = shows_a_start ? 1 : std::max(job.minimum - running, 1);
  const auto& reservation = scheduler().reservations().queue_head();
  const bool is_behind = reservation && !reservation->allocations.empty() &&
                         Workload::job_of(reservation->owner->members.front()->uid()) != name;
  if (!is_behind && std::ssize(waiting) >= needed && count_that_fit(job) >= needed) {
    find(fmt::format("{} fits, and says: {}", name, why(waiting.front())));
  }
}

int Storm::count_that_fit(const Job& job) const {
  std::map<std::string, std::array<int, Workload::kGpusOnANode>> used;
  int quota_left = quotas_.at(job.queue).limit;
  std::string own_rack;
  for (const auto& [uid, pod] : pods()) {
    if (pod.node.empty() || pod.finished) continue;
    const audit::Pod shown = Workload::show(pod);
    for (const GpuIndex card : pod.gpus) used[pod.node].at(card) += shown.asks;
    quota_left -= shown.queue == job.queue ? shown.asks : 0;
    if (std::ranges::count(job.members, uid) > 0) own_rack = nodes().at(pod.node).labels.at("rack");
  }
  std::map<std::string, int> fit{{"", 0}};
  for (const auto& [name, node] : nodes()) {
    const std::string rack = job.in_one_rack ? node.labels.at("rack") : "";
    if (job.in_one_rack && !own_rack.empty() && rack != own_rack) continue;
    const auto cards = std::ranges::count_if(used[name], [&](int taken) {
      return taken + std::min(job.percent, audit::kCard) <= audit::kCard;
    });
    fit[rack] += static_cast<int>(cards) / std::max(job.percent / audit::kCard, 1);
  }
  return std::min(std::ranges::max(std::views::values(fit)), quota_left / job.percent);
}

// Whatever the order in which a snapshot lists the pods.
void Storm::examine_replay() {
  StateSnapshot state = scheduler().snapshot();
  const std::string decisions = first_decisions(scheduler().snapshot());
  std::ranges::shuffle(state.pods, random_);
  if (first_decisions(std::move(state)) != decisions) find("one snapshot gives two plans");
}

void Storm::examine_leftovers() {
  const ClusterStats stats = scheduler().stats();
  if (stats.free_gpus != stats.gpus) find("GPUs are still taken in an empty cluster");
  for (const QueueStats& queue : stats.queues) {
    if (queue.resources.front().used != 0) find(queue.name + " is still charged");
  }
  if (!scheduler().pods().empty() || !scheduler().ended().empty()) find("pods are remembered");
  if (!marked_nodes().empty()) find("nodes are still marked against scale-down");
  if (scheduler().next_deadline() != kNever) find("the loop does not come to rest");
}

}  // namespace weft
