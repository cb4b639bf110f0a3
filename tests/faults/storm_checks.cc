#include "tests/faults/storm_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

namespace weft {

// What a successor forgets is seldom given away in time to do harm, so its state is read at once.
void StormChecks::examine_successor() {
  const auto& pods = world_.pods();
  for (const PodWrite& write : world_.writes_that_may_land()) {
    const auto* binding = std::get_if<PodWrite::Bind>(&write.action);
    const std::string& uid = write.pod.uid;
    if (binding == nullptr || !pods.contains(uid) || pods.at(uid).version != binding->version) {
      continue;
    }
    if (node_allocated_to(world_.scheduler(), uid) != binding->decision.node) {
      report_("a restart keeps no capacity for the Binding of " + uid + ", which can still land");
    }
  }
  for (const auto& [uid, pod] : pods) {
    if (!pod.preemption_record || !pod.node.empty() || pod.terminating || pod.finished) continue;
    const auto exists = [&](const auto& part) { return world_.nodes().contains(part.first); };
    if (std::ranges::any_of(pod.preemption_record->parts_by_node, exists) &&
        !keeps_capacity_for_preemptor(world_.scheduler(), uid)) {
      report_("a restart loses the capacity reserved by " + uid);
    }
  }
}

void StormChecks::examine_replay(Random::result_type seed) {
  const auto keep = [](std::vector<PodSpec>&) {};
  const auto shuffle = [&](std::vector<PodSpec>& pods) {
    std::ranges::shuffle(pods, Random(seed));
  };
  if (replay_snapshot(world_.scheduler(), keep) != replay_snapshot(world_.scheduler(), shuffle)) {
    report_("one snapshot gives two plans");
  }
}

void StormChecks::examine_settled_cluster() {
  for (const auto& [uid, pod] : world_.pods()) {
    if (pod.node.empty() || pod.finished || !pod.terms.runtime) continue;
    if (world_.its_time() > pod.terms.bound_at + *pod.terms.runtime + 1min) {
      report_(uid + " runs past its runtime limit");
    }
  }
  const std::optional<ReservationView> reservation = view_reservation(world_.scheduler());
  if (reservation && !is_justified(*reservation)) {
    report_("capacity is reserved for " + reservation->member + ", which does not need it");
    return;
  }
  for (const auto& [name, job] : workload_.jobs()) examine_waiting_job(name, job, reservation);
}

void StormChecks::examine_empty_cluster() {
  std::ranges::for_each(list_leaks(world_.scheduler()), report_);
  if (!world_.marked_nodes().empty()) report_("nodes are still marked against scale-down");
}

std::vector<std::string> StormChecks::list_waiting(const Job& job) const {
  std::vector<std::string> waiting;
  for (const std::string& uid : job.members) {
    if (world_.pods().contains(uid) && world_.pod(uid).node.empty()) waiting.push_back(uid);
  }
  return waiting;
}

// How many of its waiting pods have to fit for any to start.
int StormChecks::count_needed(const Job& job) const {
  int running = 0;
  for (const std::string& uid : job.members) {
    if (!world_.pods().contains(uid) || world_.pod(uid).node.empty()) continue;
    // If only replacements are left, a restart cannot know that the gang has started.
    if (!world_.pod(uid).start_id.empty()) return 1;
    ++running;
  }
  return std::max(job.minimum - running, 1);
}

// Its owner waits, and it is no larger than what the owner's waiting pods ask.
bool StormChecks::is_justified(const ReservationView& reservation) const {
  const bool is_allowed = world_.settings.reservation_timeout > 0s || reservation.start != kNever;
  if (!is_allowed || !workload_.jobs().contains(Workload::job_of(reservation.member))) {
    return false;
  }
  const Job& head = owner_of(reservation);
  const auto is_for_one_pod = [&](const NodeGpus& each) {
    return world_.nodes().contains(each.node) &&
           std::cmp_equal(each.gpus.size(), std::max(head.percent / audit::kCard, 1));
  };
  return std::ssize(reservation.places) <=
             std::min<std::ptrdiff_t>(head.minimum, std::ssize(list_waiting(head))) &&
         std::ranges::all_of(reservation.places, is_for_one_pod);
}

bool StormChecks::must_respect(const Job& job, const ReservationView& reservation) const {
  const Job& head = owner_of(reservation);
  const bool head_has_started = list_waiting(head).size() < head.members.size();
  const bool is_ahead =
      job.queue == head.queue && job.priority > head.priority && !head_has_started;
  const bool ends_in_time =
      job.runtime && reservation.start != kNever &&
      world_.its_time() + *job.runtime + Workload::kGrace <= reservation.start;
  return &job != &head && !is_ahead && !ends_in_time;
}

// The job says why it waits, and it does not fit in the capacity that it may use.
void StormChecks::examine_waiting_job(const std::string& name, const Job& job,
                                      std::optional<ReservationView> reservation) {
  const std::vector<std::string> waiting = list_waiting(job);
  if (waiting.empty()) return;
  for (const std::string& uid : waiting) {
    if (world_.why(uid).empty()) report_(uid + " does not say why it waits");
    if (!world_.pod(uid).nominated_node.empty()) report_(uid + " is left nominated");
  }
  if (reservation && !must_respect(job, *reservation)) reservation.reset();
  ++counts_.waits;
  counts_.behind_reservation += reservation ? 1 : 0;
  const int needed = count_needed(job);
  if (std::ssize(waiting) >= needed && count_that_fit(job, reservation) >= needed) {
    report_(fmt::format("{} fits, and says: {}", name, world_.why(waiting.front())));
  }
}

int StormChecks::count_that_fit(const Job& job,
                                const std::optional<ReservationView>& reservation) const {
  std::map<std::string, std::array<int, Workload::kGpusOnANode>> used;
  int quota_left = quotas_.at(job.queue).limit;
  std::string own_rack;
  for (const auto& [uid, pod] : world_.pods()) {
    if (pod.node.empty() || pod.finished) continue;
    const audit::Pod shown = Workload::show(pod);
    for (const GpuIndex card : pod.gpus) used[pod.node].at(card) += shown.asks;
    quota_left -= shown.queue == job.queue ? shown.asks : 0;
    if (std::ranges::count(job.members, uid) > 0) {
      own_rack = world_.nodes().at(pod.node).labels.at("rack");
    }
  }
  if (reservation) {
    const Job& head = owner_of(*reservation);
    for (const auto& [node, gpus] : reservation->places) {
      for (const GpuIndex card : gpus) used[node].at(card) += head.percent;
      quota_left -= head.queue == job.queue ? head.percent : 0;
    }
  }
  std::map<std::string, int> fit{{"", 0}};
  for (const auto& [name, node] : world_.nodes()) {
    const std::string rack = job.in_one_rack ? node.labels.at("rack") : "";
    if (job.in_one_rack && !own_rack.empty() && rack != own_rack) continue;
    const auto cards = std::ranges::count_if(used[name], [&](int taken) {
      return taken + std::min(job.percent, audit::kCard) <= audit::kCard;
    });
    fit[rack] += static_cast<int>(cards) / std::max(job.percent / audit::kCard, 1);
  }
  return std::min(std::ranges::max(std::views::values(fit)), quota_left / job.percent);
}

const Job& StormChecks::owner_of(const ReservationView& reservation) const {
  return workload_.jobs().at(Workload::job_of(reservation.member));
}

}  // namespace weft
