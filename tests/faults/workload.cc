#include "tests/faults/workload.h"

namespace weft {

void Workload::submit_any() {
  Job job{.has_controller = !one_in(random_, 3)};
  job.like.queue = pick_from(random_, scenario_.leaves);
  job.like.priority = scenario_.has_one_queue ? 0 : pick(random_, 0, 2);
  draw_size(job);
  draw_rules(job);
  draw_terms(job);
  submit(std::move(job));
}

bool Workload::draws(Scenario::Trait trait, int once_in) {
  return scenario_.has(trait) && one_in(random_, once_in);
}

void Workload::draw_size(Job& job) {
  const int kind = pick(random_, 0, 9);
  if (kind < 1) {
    job.like.asks = 25 * pick(random_, 1, 3);
  } else if (kind < 6) {
    job.like.asks = audit::kCard * pick(random_, 1, kGpusOnANode);
  } else {
    job.pods = pick(random_, 2, 4);
    job.like.minimum = kind == 9 ? pick(random_, 1, job.pods - 1) : job.pods;
    job.like.asks = audit::kCard * pick(random_, 1, 2 * kGpusOnANode / job.pods);
  }
}

void Workload::draw_rules(Job& job) {
  job.like.in_one_rack = job.pods > 1 && one_in(random_, 3);
  if (draws(Scenario::several_pools, 3)) job.like.pool = pick_from(random_, scenario_.nodes).pool;
  if (job.pods <= 2 && draws(Scenario::placement_rules, 4)) job.like.apart_group = "apart";
  if (job.pods == 1 && draws(Scenario::placement_rules, 3)) job.like.spread_group = "spread";
  job.like.is_refused = draws(Scenario::refused_pods, 20);
}

void Workload::draw_terms(Job& job) {
  job.like.is_scavenger = draws(Scenario::scavengers, 8);
  job.like.is_service = draws(Scenario::services, 8);
  if (job.like.is_service) {
    job.has_controller = true;
  } else if (draws(Scenario::long_runtimes, 7)) {
    job.runtime = one_in(random_, 3) ? 10h : 30 * 24h;
  } else if (one_in(random_, 4)) {
    job.runtime = 10s * pick(random_, 1, 9);
    job.has_controller = false;  // Or it would come back for ever.
  }
}

std::string Workload::submit(Job job) {
  const std::string name = job.like.job = "j" + std::to_string(++jobs_made_);
  job.submitted_at = world_.now();
  job.members.resize(static_cast<std::size_t>(job.pods));
  jobs_[name] = std::move(job);
  return name;
}

void Workload::end(const std::string& name, bool is_deleted) {
  const Job job = jobs_.extract(name).mapped();
  if (job.has_controller) world_.retire_controller(name);
  for (const std::string& uid : job.members) {
    if (!world_.pods().contains(uid) || world_.pod(uid).terminating) continue;
    if (is_deleted || world_.pod(uid).node.empty()) {
      world_.terminate(uid);
    } else {
      world_.finish(uid);
    }
  }
}

void Workload::reconcile(const std::function<bool()>& gets_to_it) {
  for (auto& [name, job] : jobs_) {
    for (std::size_t rank = 0; rank < job.members.size(); ++rank) {
      if (is_missing(job, job.members[rank]) && gets_to_it()) create(job, rank);
    }
  }
}

// A controller does not wait for a pod that has outlived its grace period.
bool Workload::is_missing(const Job& job, const std::string& uid) const {
  if (uid.empty()) return true;
  if (!job.has_controller) return false;
  const auto pod = world_.pods().find(uid);
  return pod == world_.pods().end() || pod->second.gone_by.value_or(kNever) < world_.now();
}

void Workload::create(Job& job, std::size_t rank) {
  audit::Pod member = job.like;
  member.rank = static_cast<int>(rank);
  member.uid = member.job + '-' + std::to_string(rank) + '.' + std::to_string(++pods_made_);
  job.members[rank] = member.uid;
  PodSpec pod = to_spec(member, /*in_gang=*/job.pods > 1);
  pod.grace = kGrace;
  pod.awaits_admission = scenario_.has_gated_pods && !job.is_never_gated && pods_made_ % 2 == 0;
  pod.terms.runtime = job.runtime;
  if (job.has_controller) pod.membership.controller = pod.membership.made_by = member.job;
  world_.add(std::move(pod));
}

std::vector<std::string> Workload::list_waiting(const Job& job) const {
  std::vector<std::string> waiting;
  for (const std::string& uid : job.members) {
    if (world_.pods().contains(uid) && world_.pod(uid).node.empty()) waiting.push_back(uid);
  }
  return waiting;
}

int Workload::count_running(const Job& job) const {
  return static_cast<int>(std::ranges::count_if(job.members, [this](const std::string& uid) {
    const auto pod = world_.pods().find(uid);
    return pod != world_.pods().end() && !pod->second.node.empty() && !pod->second.terminating;
  }));
}

std::optional<audit::Ask> Workload::find_ask(const Job& job) const {
  // If only replacements are left, a restart cannot know that the gang has started.
  const bool has_started = std::ranges::any_of(job.members, [this](const std::string& uid) {
    const auto pod = world_.pods().find(uid);
    return pod != world_.pods().end() && !pod->second.start_id.empty() && !pod->second.terminating;
  });
  const int needed = has_started ? 1 : std::max(job.like.minimum - count_running(job), 1);
  if (std::ssize(list_waiting(job)) < needed) return std::nullopt;
  return audit::Ask{job.like, needed, job.pods > job.like.minimum};
}

}  // namespace weft
