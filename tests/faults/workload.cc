#include "tests/faults/workload.h"

#include <utility>

#include "tests/audit/roles.h"

namespace weft {

void Workload::submit_any() {
  Job job{.has_controller = !one_in(random_, scenario_.has_few_gangs ? 10 : 3)};
  job.like.queue = pick_from(random_, scenario_.leaves);
  job.like.priority = scenario_.has_one_queue ? 0 : pick(random_, 0, 2);
  draw_size(job);
  draw_rules(job);
  draw_terms(job);
  draw_restarts(job);
  job.like.is_movable = !job.is_gang && job.has_controller &&
                        scenario_.has(Scenario::movable_pods) && !one_in(random_, 4);
  if (job.is_gang && draws(Scenario::rack_level, 4)) job.topology_wait = 1s * pick(random_, 0, 20);
  submit(std::move(job));
}

bool Workload::draws(Scenario::Trait trait, int once_in) {
  return scenario_.has(trait) && one_in(random_, once_in);
}

void Workload::draw_size(Job& job) {
  const int kind = pick(random_, scenario_.has_few_gangs ? 5 : 0, 9);
  if (draws(Scenario::roles, scenario_.has_few_gangs ? 3 : 5)) {
    job.draw_roles(random_);
  } else if (kind < 1 && !scenario_.has_claims) {
    job.like.asks = 25 * pick(random_, 1, 3);
  } else if (kind < 6) {
    job.like.asks = audit::kCard * pick(random_, 1, kGpusOnANode);
  } else {
    job.pods = pick(random_, 2, 4);
    job.like.minimum = kind == 9 ? pick(random_, 1, job.pods - 1) : job.pods;
    job.like.asks = audit::kCard * pick(random_, 1, 2 * kGpusOnANode / job.pods);
  }
  job.is_gang = job.pods > 1;
}

void Workload::draw_restarts(Job& job) {
  if (!job.is_gang) return;
  job.like.restarts_on_gpu_failure = draws(Scenario::restarts, 2);
  if (draws(Scenario::restarts, 4)) job.slow_pods = pick(random_, 1, 2);
}

void Workload::draw_rules(Job& job) {
  const int rarity = scenario_.has_few_gangs ? 1 : 3;
  job.like.in_one_rack = job.is_gang && one_in(random_, job.sets.empty() ? rarity : 6);
  if (draws(Scenario::several_pools, 3)) job.like.pool = pick_from(random_, scenario_.nodes).pool;
  if (job.pods <= 2 && job.sets.empty() && draws(Scenario::placement_rules, 4)) {
    job.like.apart_group = "apart";
  }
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
  } else if (one_in(random_, scenario_.has_few_gangs ? 10 : 4)) {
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
  changed(name);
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

// The minimum changes on every pod, as it does when weft reads the owner again.
bool Workload::scale(const std::string& name, bool is_up) {
  Job& job = jobs_.at(name);
  if (!job.is_gang || job.completed > 0 || !job.scale(is_up, random_)) return false;
  changed(name);
  for (const auto& [uid, pod] : world_.pods()) {
    if (job_of(uid) != name) continue;
    audit::Pod member = job.describe_member(static_cast<int>(pod.membership.rank.index));
    if (member.rank >= job.pods) member.roles = show(pod).roles;
    const Membership stated = describe(job, member).membership;
    world_.edit(uid, [&](PodSpec& each) {
      each.membership.minimum = stated.minimum;
      each.membership.roles = stated.roles;
    });
  }
  for (; std::ssize(job.members) > job.pods; job.members.pop_back()) {
    delete_member(job.members.back());
  }
  job.members.resize(static_cast<std::size_t>(job.pods));
  return true;
}

// One member may just have succeeded. Its pod is deleted too, and is not created again.
void Workload::suspend(const std::string& name) {
  Job& job = jobs_.at(name);
  job.is_suspended = true;
  changed(name);
  const bool may_complete = job.sets.empty() && job.pods > 2 && job.like.minimum == job.pods &&
                            count_running(job) == job.pods && !job.like.is_service;
  const bool completes = may_complete && one_in(random_, 2);
  if (completes) world_.finish(job.members.back());
  world_.retire_controller(name);
  for (std::string& uid : job.members) delete_member(std::exchange(uid, ""));
  if (!completes) return;
  ++job.completed;
  job.like.minimum = --job.pods;
  job.members.pop_back();
}

void Workload::delete_member(const std::string& uid) {
  if (!world_.pods().contains(uid)) return;
  deleting(uid);
  world_.terminate(uid);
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
  if (uid.empty()) return !job.is_suspended;
  if (!job.has_controller) return false;
  const auto pod = world_.pods().find(uid);
  return pod == world_.pods().end() || pod->second.gone_by.value_or(kNever) < world_.now();
}

void Workload::create(Job& job, std::size_t rank) {
  audit::Pod member = job.describe_member(static_cast<int>(rank));
  member.uid = member.job + '-' + std::to_string(rank) + '.' + std::to_string(++pods_made_);
  member.is_starting = job.slow_pods > 0 && one_in(random_, 2);
  job.slow_pods -= member.is_starting ? 1 : 0;
  job.members[rank] = member.uid;
  world_.add(describe(job, member));
}

PodSpec Workload::describe(const Job& job, const audit::Pod& member) const {
  PodSpec pod = to_spec(member, job.is_gang);
  pod.grace = kGrace;
  pod.awaits_admission = scenario_.has_gated_pods && !job.is_never_gated && pods_made_ % 2 == 0;
  pod.terms.runtime = job.runtime;
  if (job.has_controller) pod.membership.controller = pod.membership.made_by = member.job;
  if (job.has_controller && !job.is_gang) {
    pod.membership.owner = Ownership{.ref = {.uid = member.job}, .recreates_pods = true};
  }
  if (job.topology_wait) pod.membership.hints = SchedulingHints{.topology_wait = job.topology_wait};
  if (job.completed > 0) {
    pod.membership.minimum += job.completed;
    pod.membership.owner = Ownership{.completed = job.completed};
  }
  return pod;
}

std::vector<std::string> Workload::list_waiting(const Job& job) const {
  std::vector<std::string> waiting;
  for (const std::string& uid : job.members) {
    if (world_.pods().contains(uid) && world_.pod(uid).node.empty()) waiting.push_back(uid);
  }
  return waiting;
}

bool Workload::runs(const std::string& uid) const {
  const auto pod = world_.pods().find(uid);
  return pod != world_.pods().end() && !pod->second.node.empty() && !pod->second.terminating;
}

int Workload::count_running(const Job& job) const {
  return static_cast<int>(
      std::ranges::count_if(job.members, [this](const std::string& uid) { return runs(uid); }));
}

int Workload::count_lacking(const Job& job) const {
  if (job.sets.empty()) return std::max(job.like.minimum - count_running(job), 0);
  int lacking = 0;
  auto first = job.members.begin();
  for (const PodSet& set : job.sets) {
    const auto last = first + std::ptrdiff_t{set.hosts} * set.replicas;
    const auto running = std::count_if(first, last, [this](auto& uid) { return runs(uid); });
    lacking += std::max(set.hosts * set.min_replicas - static_cast<int>(running), 0);
    first = last;
  }
  return lacking;
}

// If only replacements are left, a restart cannot know that the gang has started. Where evictions
// are off, a start that was bound in part is left so, and only its last member shows that it was
// not.
bool Workload::has_started(const Job& job) const {
  bool has_started = false;
  for (const std::string& uid : job.members) {
    if (!runs(uid) || world_.pod(uid).start_id.empty()) continue;
    if (!world_.settings.evictions && !runs(world_.pod(uid).start_id)) return false;
    has_started = true;
  }
  return has_started;
}

std::optional<audit::Ask> Workload::find_ask(const Job& job) const {
  const int needed = has_started(job) ? 1 : std::max(count_lacking(job), 1);
  if (std::ssize(list_waiting(job)) < needed) return std::nullopt;
  audit::Ask ask{job.like, needed, job.pods > job.like.minimum};
  if (job.sets.empty()) return ask;

  std::vector<audit::Pod> members;
  for (const std::string& uid : job.members) {
    if (world_.pods().contains(uid)) members.push_back(show(world_.pod(uid)));
  }
  audit::Members running;
  audit::Members waiting;
  for (const audit::Pod& pod : members) {
    if (!pod.terminating) (pod.node.empty() ? waiting : running).push_back(&pod);
  }
  for (const audit::Members& way : audit::list_ways_to_grow(running, waiting, has_started(job))) {
    ask.add_way(way);
  }
  return ask.ways.empty() ? std::nullopt : std::optional(ask);
}

std::optional<audit::Ask> Workload::find_ask(const Job& job, const std::multiset<int>& gpus) const {
  if (job.sets.empty()) return audit::Ask{job.like, static_cast<int>(gpus.size())};
  std::optional<audit::Ask> ask = find_ask(job);
  if (!ask) return std::nullopt;
  ask->is_elastic = false;
  std::erase_if(ask->ways, [&](const std::vector<audit::Pod>& way) {
    std::multiset<int> asked;
    for (const audit::Pod& pod : way) asked.insert(pod.asks / audit::kCard);
    return asked != gpus;
  });
  return ask->ways.empty() ? std::nullopt : ask;
}

}  // namespace weft
