#include "tests/faults/settled_check.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/audit/victims.h"

namespace weft {
namespace {

bool lies_on(const ReservationView& reservation, const std::string& node) {
  return std::ranges::count(reservation.places, node, &NodeGpus::node) > 0;
}

bool is_expected_to_end(const audit::Pod& pod) {
  return !pod.is_foreign() && !pod.terminating && (!pod.is_service || pod.deadline);
}

bool are_for_like_pods(const std::multiset<int>& gpus, const Job& owner, int lacking) {
  return std::ssize(gpus) <= lacking &&
         gpus.count(std::max(owner.like.asks / audit::kCard, 1)) == gpus.size();
}

}  // namespace

SettledCheck::SettledCheck(World& world, const Scenario& scenario, const Workload& workload)
    : world_(world),
      scenario_(scenario),
      workload_(workload),
      snapshot_(take_snapshot(world, scenario.queues)),
      reservations_(view_reservations(world.scheduler())) {
  if (world.settings.evictions) examine_runtimes();
  for (const ReservationView& reservation : reservations_) examine_reservation(reservation);
  if (!findings_.empty()) return;
  for (const auto& [name, job] : workload_.jobs()) examine_waiting_job(job);
}

void SettledCheck::examine_runtimes() {
  for (const audit::Pod& pod : snapshot_.pods) {
    if (pod.deadline && !pod.terminating &&
        world_.its_time().time_since_epoch() > *pod.deadline + 1min) {
      findings_.push_back(pod.uid + " runs past its runtime limit");
    }
  }
}

// Its owner lacks members, it is no larger than they are, and the owner could start there.
void SettledCheck::examine_reservation(const ReservationView& reservation) {
  ++examined_["reservations left"];
  const auto find = [&](const char* why) {
    findings_.push_back(fmt::format("something is reserved for {}, {}", reservation.job, why));
  };
  const auto entry = workload_.jobs().find(reservation.job);
  if (entry == workload_.jobs().end()) return find("which is gone");
  const Job& owner = entry->second;
  std::multiset<int> gpus;
  for (const NodeGpus& each : reservation.places) gpus.insert(each.gpus.size());
  std::optional<audit::Ask> ask = workload_.find_ask(owner, gpus);
  const auto exists = [&](const NodeGpus& each) { return world_.nodes().contains(each.node); };
  const int lacking = workload_.count_lacking(owner);
  // The members of a role start together, even if the gang lacks fewer.
  const bool is_needed = owner.sets.empty() ? are_for_like_pods(gpus, owner, lacking) : lacking > 0;
  if (!ask || !is_needed || gpus.size() > workload_.list_waiting(owner).size() ||
      !std::ranges::all_of(reservation.places, exists)) {
    return find("which does not need it");
  }
  if (owner.like.is_scavenger) return find("which is a scavenger");

  audit::Snapshot at_best =
      snapshot_.without([&](const audit::Pod& pod) { return may_end_for(pod, owner); });
  for (auto& [name, node] : at_best.nodes) {
    node.is_cordoned |= reservation.keeps_capacity && !lies_on(reservation, name);
  }
  ask->pod.spread_group.clear();  // The skew depends on the order in which pods end.
  if (!at_best.fits(*ask)) find("which cannot start there");
}

// Whether the holder is expected to end, or the job might evict it.
bool SettledCheck::may_end_for(const audit::Pod& holder, const Job& job) const {
  if (holder.job == job.like.job || holder.is_foreign() || holder.terminating) return false;
  if (is_expected_to_end(holder) || holder.is_scavenger) return true;
  if (holder.queue == job.like.queue) return holder.priority < job.like.priority;
  const audit::Usage usage = snapshot_.usage();
  return usage.is_borrowing(holder.queue, snapshot_.nodes.at(holder.node).model);
}

// The job says why it waits, and it does not fit in the capacity that it may use.
void SettledCheck::examine_waiting_job(const Job& job) {
  for (const std::string& uid : workload_.list_waiting(job)) {
    if (world_.why(uid).empty()) findings_.push_back(uid + " does not say why it waits");
    if (!world_.pod(uid).nominated_node.empty()) findings_.push_back(uid + " is left nominated");
  }
  const std::optional<audit::Ask> ask = workload_.find_ask(job);
  if (!ask || job.like.is_refused) return;
  const audit::Snapshot open = rules_.open_to(job);
  ++examined_["left waiting"];
  examined_["left waiting with roles"] += job.sets.empty() ? 0 : 1;
  examined_["left waiting behind a reservation"] += open.withheld.empty() ? 0 : 1;
  if (open.fits(*ask)) {
    findings_.push_back(fmt::format("{} fits, and says: {}", job.like.job, why_waits(job)));
    return;
  }
  if (world_.settings.evictions) examine_guarantee(job, *ask);
  examine_lack_of_reservation(job, *ask);
}

void SettledCheck::examine_guarantee(const Job& job, const audit::Ask& ask) {
  const audit::Snapshot alone =
      snapshot_.without([&](const audit::Pod& pod) { return pod.queue != job.like.queue; });
  examined_["left waiting within a guarantee"] += alone.fits(ask, job.like.queue) ? 1 : 0;
  const auto is_own_scavenger = [&](const audit::Pod& pod) {
    return pod.is_scavenger && pod.queue == job.like.queue;
  };
  for (const std::string& guarantor : audit::path_of(scenario_.queues, job.like.queue)) {
    auto victims = audit::find_reclaimable(rules_.open_within(guarantor, job), ask, guarantor);
    const audit::Snapshot wider = rules_.open_to_reclaim(guarantor, job);
    if (!victims && !wider.without(is_own_scavenger).fits(ask)) {
      victims = audit::find_reclaimable(wider, ask, guarantor);
    }
    if (!victims) continue;
    findings_.push_back(
        fmt::format("{} could start within the guarantee of {} without {}, and says: {}",
                    job.like.job, guarantor, *victims, why_waits(job)));
    return;
  }
}

// Where no reservation has had time to lapse, each pool has a head of line, and so has each queue
// at its limit.
void SettledCheck::examine_lack_of_reservation(const Job& job, const audit::Ask& ask) {
  const bool none_has_lapsed =
      world_.now() < job.submitted_at + world_.settings.reservation_timeout;
  const bool lacks_members = workload_.count_lacking(job) > 0;
  if (scenario_.is_impatient || !none_has_lapsed || !lacks_members || job.like.is_scavenger ||
      !job.like.spread_group.empty() ||
      std::ranges::count(reservations_, job.like.job, &ReservationView::job) > 0) {
    return;
  }
  const std::string root = audit::path_of(scenario_.queues, job.like.queue).back();
  const auto shares_a_limit = [&](const ReservationView& each) {
    return audit::contains(scenario_.queues, root, workload_.jobs().at(each.job).like.queue);
  };
  if (std::ranges::any_of(reservations_, shares_a_limit)) return;

  const audit::Snapshot at_best = snapshot_.without(
      [&](const audit::Pod& pod) { return pod.job != job.like.job && is_expected_to_end(pod); });
  for (const auto& [name, node] : at_best.nodes) {
    const bool is_usable = job.like.pool.empty() || job.like.pool == node.pool;
    const auto is_here = [&, &name = name](const auto& each) { return lies_on(each, name); };
    if (is_usable && std::ranges::any_of(reservations_, is_here)) return;
  }
  if (at_best.fits(ask)) {
    findings_.push_back(
        fmt::format("nothing is reserved for {}, which is first in line and says: {}", job.like.job,
                    why_waits(job)));
  }
}

std::string SettledCheck::why_waits(const Job& job) const {
  return world_.why(workload_.list_waiting(job).front());
}

}  // namespace weft
