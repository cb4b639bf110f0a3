#include "tests/faults/storm.h"

#include <fmt/core.h>

#include <utility>

#include "tests/faults/storm_checks.h"
#include "tests/faults/stream.h"
#include "tests/support/dra_builders.h"

namespace weft {
namespace {

constexpr Duration kBeat = 200ms;
constexpr int kMostJobs = 12;
// Past weft's longest back-off, and kube-scheduler's flush of refused pods after it.
constexpr Duration kCalm = 8min;
constexpr int kMostRoundsAtOnce = 500;

// The only way out of a call to the scheduler that would never return.
struct EndlessRounds : std::exception {};

std::set<std::string> list_reserved_nodes(const RoundView& round) {
  std::set<std::string> nodes;
  for (const ReservationView& each : round.reservations) {
    if (!each.keeps_capacity) continue;
    for (const NodeGpus& place : each.places) nodes.insert(place.node);
  }
  return nodes;
}

}  // namespace

Storm::Storm(unsigned seed, Tally& tally, bool has_idle_jobs)
    : random_(seed), tally_(tally), faults_(random_()), scenario_(random_, has_idle_jobs) {}

std::vector<std::string> Storm::play() {
  set_up_cluster();
  connect_checks();
  plant_faults();
  try {
    rage();
    calm_down();
    if (is_sound() && scenario_.has(Scenario::refused_pods)) submit_refused_pod();
    if (is_sound() && scenario_.is_impatient && one_in(random_, 5)) run_stream();
    if (is_sound()) drain();
  } catch (const EndlessRounds&) {
    find("the rounds do not end");
  }
  add_to_tally();
  std::ranges::copy(auditor_.findings(), std::back_inserter(findings_));
  std::ranges::copy(claim_audit_.findings(), std::back_inserter(findings_));
  return findings_;
}

void Storm::add_to_tally() {
  tally_.audited += auditor_.counts();
  std::ranges::transform(tally_.excuses, auditor_.excuses(), tally_.excuses.begin(), std::plus());
  auto& examined = tally_.examined;
  examined["placed beside a reservation"] += reservation_check_.counts().holds;
  examined["placed beside a reservation of another queue"] +=
      reservation_check_.counts().across_queues;
  examined["preemptions judged exactly"] += victim_check_.counts().preemptions;
  examined["preemptions judged exactly beside a reservation"] +=
      victim_check_.counts().beside_reservation;
  examined["preemptions judged exactly for roles"] += victim_check_.counts().with_roles;
  examined["claims allocated"] += claim_audit_.count_allocations();
  examined["roles started"] += auditor_.count_role_starts();
  examined["held to the rack of a role"] += auditor_.count_held_to_a_rack();
  examined["started in a new place after a restart"] += auditor_.count_moves_completed();
  for (const Examined* some : {&restart_check_.examined(), &release_check_.examined(),
                               &move_check_.examined(), &owners_.examined(), &agents_.examined()}) {
    for (const auto& [what, count] : *some) examined[what] += count;
  }
}

void Storm::set_up_cluster() {
  configure(scenario_.settings);
  if (!settings.evictions) auditor_.forbid_evictions();
  if (scenario_.idle && scenario_.idle->action == IdlePolicy::Action::evict) {
    auditor_.allow_idle_evictions_for_no_one();
  }
  log_.note(settings, scenario_.queues);
  if (scenario_.has_gated_pods) log_.note("every other pod has the admission gate");
  if (scenario_.has_claims) {
    log_.note("the GPUs are offered through DRA");
    offers_gpus_through_dra = true;
    claims().add(make_gpu_class());
  }
  for (const audit::Node& node : scenario_.nodes) fleet_.add(node);
  stops_in = [this](auto&) { return draw_time_to_stop(); };
  feasible = ModelFilters(*this, kube_scheduler());
  kube_scheduler().clears_nominations = [this] {
    return !faults_[failed_writes] || pick(random_, 0, 1) == 0;
  };
}

void Storm::connect_checks() {
  observer = [this](const std::string& uid, const PodSpec* pod) { record(uid, pod); };
  claims().observer = [this](auto& name, auto* claim, ModelClaims::Writer writer) {
    record_claim(name, claim, writer == ModelClaims::Writer::weft);
  };
  emitted = [this](const Effect& effect) { see_effect(effect); };
  round_ended = [this] { see_round(); };
  advanced = [this] {
    gate_check_.see_calls();
    restart_check_.see_step();
    release_check_.examine();
  };
  workload_.deleting = [this](const std::string& uid) { auditor().see_deletion(uid); };
  workload_.changed = [this](const std::string& job) { auditor().see_owner_change(job); };
  kube_scheduler().filtered = [this](auto& uid, auto& verdict) {
    if (digest_ != nullptr) digest_->add(now(), uid, verdict);
  };
}

void Storm::see_round() {
  if (std::exchange(last_round_at_, now()) != now()) rounds_at_once_ = 0;
  if (++rounds_at_once_ > kMostRoundsAtOnce) throw EndlessRounds();
  log_.note_reservations();
  const RoundView round = view_round(scheduler(), its_time());
  reservation_check_.examine(round);
  if (!scenario_.idle) victim_check_.examine(round);
  restart_check_.examine(round);
  move_check_.examine(round);
  auditor_.see_reserved_nodes(list_reserved_nodes(round));
  for (const HoldView& hold : round.holds) auditor_.see_hold(job_of(hold.uid), hold.place.node);
}

void Storm::see_effect(const Effect& effect) {
  if (digest_ != nullptr) digest_->add(now(), effect);
  agents_.see_effect(effect);
  if (const auto* write = std::get_if<PodWrite>(&effect)) see_write(*write);
  const auto* event = std::get_if<Event>(&effect);
  if (event == nullptr) return;
  if (event->reason == "Preempting") {
    preempting_since_.try_emplace(event->uid, shown_until());
    reservation_check_.see_preemptor(event->uid);
  } else {
    preempting_since_.erase(event->uid);
  }
}

void Storm::see_write(const PodWrite& write) {
  const std::string& uid = write.pod.uid;
  if (const auto* binding = std::get_if<PodWrite::Bind>(&write.action)) {
    gate_check_.examine_binding(uid, binding->decision);
    restart_check_.examine_binding(uid);
    fleet_.see_binding(uid, binding->decision.node);
  }
  if (const auto* stored = std::get_if<PodWrite::RecordPreemption>(&write.action);
      stored != nullptr && stored->record) {
    // A record may have waited for another write of its pod, but the Event is not delayed.
    const auto since = preempting_since_.find(uid);
    const Time known_until = since == preempting_since_.end() ? shown_until() : since->second;
    auditor().see_record_request(uid, show(*stored->record), known_until.time_since_epoch());
  }
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    log_.note("weft asks to evict " + uid);
    auditor().see_eviction(uid);
    move_check_.see_eviction(uid);
  }
}

// With its clock set.
audit::Auditor& Storm::auditor() {
  auditor_.set_time(now().time_since_epoch());
  return auditor_;
}

bool Storm::strikes(Fault fault, int once_in) {
  if (!faults_[fault] || pick(random_, 1, once_in) > 1) return false;
  ++tally_.faults.at(fault);
  return true;
}

World::Fate Storm::draw_fate() {
  Fate drawn = Fate::served;
  if (strikes(failed_writes, 6)) drawn = pick(random_, 0, 1) == 0 ? Fate::lost : Fate::reply_lost;
  if (strikes(late_writes, 10)) drawn = Fate::straggles;
  if (strikes(refused_writes, 20)) drawn = Fate::refused;
  return now() < api_down_until_ ? Fate::lost : drawn;
}

void Storm::plant_faults() {
  if (scenario_.has_few_gangs) faults_.set(drained_members);
  watch_flows = [this] { return now() >= watch_stalls_until_ && !strikes(late_events, 4); };
  write_flows = [this] { return !strikes(slow_writes, 2); };
  // Refusals would make weft leave the claim to kube-scheduler, which the checks do not expect.
  claim_fate = [this](const ClaimWrite& write) {
    Fate drawn = draw_fate();
    if (drawn == Fate::refused) drawn = Fate::lost;
    if (drawn != Fate::served) {
      log_.note("a call for the claim of " + write.ref.name + " times out");
    }
    return drawn;
  };
  fate = [this](const PodWrite& write) {
    const Fate drawn = draw_fate();
    if (drawn == Fate::served) return drawn;
    constexpr std::array kWrites = {"nomination", "touch",  "Binding", "ungating",
                                    "eviction",   "record", "mark"};
    constexpr std::array kFates = {"", "is refused", "is lost", "goes unanswered", "straggles"};
    log_.note(fmt::format("the {} of {} {}", kWrites.at(write.action.index()), write.pod.uid,
                          kFates.at(static_cast<std::size_t>(drawn))));
    if (std::holds_alternative<PodWrite::Bind>(write.action) && drawn == Fate::refused) {
      auditor().see_failed_binding(write.pod.uid);
    }
    if (!std::holds_alternative<PodWrite::Evict>(write.action)) return drawn;
    if (drawn == Fate::refused) {
      auditor().see_refused_eviction(write.pod.uid);
      move_check_.see_refused_eviction(write.pod.uid);
    } else {
      auditor().see_unanswered_eviction(write.pod.uid);
    }
    return drawn;
  };
}

void Storm::rage() {
  const int most_jobs = scenario_.has_few_gangs ? pick(random_, 1, 3) : kMostJobs;
  for (int i = std::min(pick(random_, 0, 8), most_jobs); i > 0; --i) workload_.submit_any();
  const bool is_long = one_in(random_, scenario_.has_few_gangs ? 4 : 10) || scenario_.idle;
  const Duration length = is_long ? 60s : 16s;
  for (auto beats = length / kBeat; beats > 0; --beats) {
    const auto& jobs = workload_.jobs();
    const int action = pick(random_, 0, 29);
    if (action < 4 && std::ssize(jobs) < most_jobs) workload_.submit_any();
    if (action >= 28 && !jobs.empty() && (!scenario_.has_few_gangs || one_in(random_, 6))) {
      workload_.end(std::string(pick_from(random_, jobs).first), /*is_deleted=*/action == 29);
    }
    owners_.act();
    agents_.act();
    workload_.reconcile([this] { return pick(random_, 0, 2) > 0; });
    upset_cluster();
    upset_fleet();
    for (Duration time = 0s; time < kBeat; time += kStep) {
      upset_weft();
      run(kStep);
    }
  }
  // No later drain reopens a node for this member, so its gang may stay broken.
  if (scenario_.has_few_gangs) fleet_.drain_member();
  examine_replay(*this, random_(), report_);
}

void Storm::upset_weft() {
  if (now() < api_down_until_) return;  // No successor could list.
  land_stragglers([this] { return pick(random_, 0, 40) == 0; });
  ModelWatch& watch = *watches().at(static_cast<std::size_t>(pick(random_, 0, 3)));
  if (strikes(repeated_events, 4)) watch.stutter();
  if (strikes(lost_events, 40)) watch.relist(now());
  if (strikes(late_events, 400)) {
    watch_stalls_until_ = begin_outage();
    log_.note("the watches stall");
  }
  if (strikes(failed_writes, 800)) {
    api_down_until_ = watch_stalls_until_ = begin_outage();
    log_.note("the API server is down");
  }
  if (strikes(crashes, 100)) {
    log_.note("weft crashes");
    crash(100ms * pick(random_, 0, 20));
  }
  if (strikes(leader_changes, 600)) {
    skew = 1s * pick(random_, -600, 600);
    log_.note(fmt::format("a leader takes over whose clock is {} s ahead", skew / 1s));
    crash(15s);
  }
  if (strikes(clock_jumps, 600)) {
    log_.note("weft is frozen");
    jump(begin_outage() - now());
  }
}

void Storm::crash(Duration downtime) {
  restart(downtime);
  audit::Auditor::Restart seen{saved_until().time_since_epoch(), skew};
  for (const PodWrite& write : writes_that_may_land()) {
    if (std::holds_alternative<PodWrite::Evict>(write.action)) {
      seen.evictions_in_flight.push_back(write.pod.uid);
    }
  }
  auditor().see_restart(seen);
  gate_check_.see_restart();
  reservation_check_.see_restart();
  victim_check_.see_restart();
  restart_check_.see_crash();
  release_check_.see_crash();
  move_check_.see_crash();
  examine_successor(*this, report_);
}

// Returns its end. It is mostly a blip, and now and then longer than all of weft's time-outs.
Time Storm::begin_outage() {
  const Time end = now() + 1s * pick(random_, 1, pick(random_, 0, 4) == 0 ? 200 : 10);
  auditor().see_outage(end.time_since_epoch());
  return end;
}

void Storm::upset_cluster() {
  if (!pods().empty() && strikes(rival_writes, 2)) {
    edit(pick_from(random_, pods()).first, [](PodSpec&) {});
  }
  if (!pods().empty() && strikes(lost_pods, 30)) {
    const std::string uid = pick_from(random_, pods()).first;
    auditor().see_deletion(uid);
    move_check_.see_deletion(uid);
    terminate(uid);
  }
  if (strikes(kube_scheduler_deaths, 100)) {
    log_.note("kube-scheduler dies");
    hang_up();
    gate_check_.see_hang_up();
    kube_scheduler_down_until_ = now() + 1s * pick(random_, 0, 15);
  }
  kube_scheduler_runs = now() >= kube_scheduler_down_until_;
}

void Storm::upset_fleet() {
  if (nodes().size() > 2 && strikes(lost_nodes, 60)) fleet_.lose_node();
  if (strikes(cordons, 80)) fleet_.toggle_cordon();
  const int rarity = scenario_.has_few_gangs ? 40 : 200;
  if (strikes(drained_members, rarity)) fleet_.drain_member();
  if (strikes(failed_gpus, rarity)) fleet_.fail_gpu_of_member();
  if (strikes(failed_gpus, 80)) fleet_.toggle_failed_gpu();
  if (strikes(foreign_pods, 30)) fleet_.toggle_foreign_pod();
  if (one_in(random_, 20)) fleet_.replace_lost_nodes();
}

// A pod that sticks goes after some minutes, or only when the fleet is repaired.
Duration Storm::draw_time_to_stop() {
  if (strikes(stuck_pods, 12)) return one_in(random_, 3) ? 3min : 1000h;
  return 500ms * pick(random_, 0, 6);
}

void Storm::calm_down() {
  kube_scheduler_runs = true;
  pass(std::max(watch_stalls_until_, api_down_until_) - now());
  log_.note("the faults stop");
  faults_.reset();
  land_stragglers();
  agents_.calm_down();
  const Time backoffs_end_at = now() + kCalm;
  live(one_in(random_, 8) ? kCalm : 30s);
  settle(backoffs_end_at);
}

// Runtimes may still be ending and reservations lapsing, and what follows from that needs its time
// too. So a finding counts only if no pod moves for a while before it and after it,
// and only once every back-off is over.
void Storm::settle(Time backoffs_end_at) {
  const auto is_at_rest = [this] {
    const int before = moves_;
    live(70s);  // A pod that began to terminate before this is stuck by its end.
    return moves_ == before;
  };
  for (int tries = 0; tries < 40; ++tries) {
    if (!is_at_rest()) continue;
    const SettledCheck check(*this, scenario_, workload_);
    log_.note("the cluster is examined");
    const std::vector<std::string> overdue = restart_check_.list_overdue();
    const bool is_amiss = !check.findings().empty() || !overdue.empty() || !auditor().is_settled();
    if (is_amiss && (now() < backoffs_end_at || !is_at_rest())) continue;
    std::ranges::for_each(check.findings(), report_);
    std::ranges::for_each(overdue, report_);
    restart_check_.count_kept_gangs();
    auditor().expect_settled();
    if (view_round(scheduler(), its_time()).holds.empty()) claim_audit_.expect_settled();
    auto& examined = tally_.examined;
    examined["left waiting"] += check.counts().waits;
    examined["left waiting behind a reservation"] += check.counts().behind_reservation;
    examined["left waiting within a guarantee"] += check.counts().within_guarantee;
    examined["left waiting with roles"] += check.counts().with_roles;
    examined["reservations left"] += check.counts().reservations;
    return;
  }
  find("the cluster does not come to rest");
}

// Where GPUs have long been free, kube-scheduler's refusal cannot be for lack of them.
void Storm::submit_refused_pod() {
  const Job job{.like = {.queue = RandomQueues::kGuest, .is_refused = true},
                .is_never_gated = true};
  const bool is_quiet = view_round(scheduler(), its_time()).is_quiet;
  if (!is_quiet || !take_snapshot(*this, scenario_.queues).fits({job.like})) return;
  const std::string name = workload_.submit(job);
  workload_.reconcile([] { return true; });
  const int moves = moves_;
  pass(1s);
  const RoundView round = view_round(scheduler(), its_time());
  const auto is_its = [&](const HoldView& hold) { return job_of(hold.uid) == name; };
  const bool holds_any = std::ranges::any_of(round.holds, is_its) ||
                         std::ranges::count(round.reservations, name, &ReservationView::job) > 0;
  // Another pod may have taken the free GPUs meanwhile.
  if (holds_any && moves_ == moves) {
    find(name + " holds GPUs, though kube-scheduler refuses it on every node");
  }
  ++tally_.examined["refused beside free capacity"];
  workload_.end(name, /*is_deleted=*/true);
}

void Storm::run_stream() {
  log_.note("the stream begins");
  Stream stream(*this, scenario_, workload_, random_, report_);
  do {
    live(Stream::kPeriod);
  } while (stream.flow());
  tally_.examined["started in a stream"] += stream.count_started();
}

// Each job that runs ends, and so does each that has lost pods for good. Then another has to start.
void Storm::drain() {
  log_.note("the jobs end");
  fleet_.repair();
  agents_.turn_all_busy();
  owners_.resume_all();
  end_hopeless_jobs();
  for (Time moved_at = now(); !workload_.jobs().empty(); live(10s)) {
    for (const auto& [name, job] : std::map(workload_.jobs())) {
      const auto is_over = [&](const std::string& uid) {
        return pods().contains(uid) ? !pod(uid).node.empty() : !uid.empty();
      };
      if (std::ranges::none_of(job.members, is_over)) continue;
      workload_.end(name, /*is_deleted=*/false);
      moved_at = now();
    }
    if (now() - moved_at < kCalm) continue;
    find(workload_.jobs().begin()->first + " does not start in an empty cluster");
    return;
  }
  while (!pods().empty()) remove(std::string(pods().begin()->first));
  pass(settings.restart_hold + 1min);
  examine_empty_cluster(*this, report_);
}

void Storm::end_hopeless_jobs() {
  audit::Snapshot empty = take_snapshot(*this, scenario_.queues);
  empty.pods.clear();
  for (const auto& [name, job] : std::map(workload_.jobs())) {
    if (job.like.is_refused || !empty.fits(job.ask_for_minimum())) {
      workload_.end(name, /*is_deleted=*/true);
    }
  }
}

// With the controllers at work, promptly while pods come and go.
void Storm::live(Duration duration) {
  Duration rest = 2s;
  for (const Time end = now() + duration; now() < end; pass(std::min(rest, end - now()))) {
    const int moves = moves_;
    fleet_.replace_lost_nodes();
    agents_.delete_replacements();
    workload_.reconcile([] { return true; });
    pass(kStep);
    rest = moves == std::exchange(moves_seen_, moves_) ? 2 * rest : 2s;
    rest = std::min<Duration>(rest, 30s);
  }
}

void Storm::record(const std::string& uid, const PodSpec* pod) {
  moves_ += pod == nullptr || !pod->node.empty() ? 1 : 0;
  gate_check_.see(uid, pod);
  restart_check_.see(uid, pod);
  release_check_.see_change(uid);
  move_check_.see(uid, pod);
  if (pod != nullptr) reservation_check_.see(*pod);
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

void Storm::record_claim(const std::string& name, const ResourceClaim* claim, bool is_wefts_write) {
  if (claim == nullptr) {
    claim_audit_.see_claim_gone(name);
    return;
  }
  audit::Claim shown{claim->node, {}, claim->has_finalizer(), claim->is_marked};
  for (const dra::DeviceResult& each : claim->devices) {
    shown.cards.insert(each.id.name.back() - '0');
  }
  log_.note(fmt::format("the claim of {} has \"{}\"{}{}", name, claims().describe(name),
                        claim->is_marked ? ", is marked" : "", is_wefts_write ? ", by weft" : ""));
  claim_audit_.see_claim(name, std::move(shown), is_wefts_write);
}

void Storm::find(const std::string& what) {
  log_.note(what);
  findings_.push_back(
      fmt::format("at {:.2f} s: {}", audit::Seconds(now().time_since_epoch()).count(), what));
}

}  // namespace weft
