#include "tests/faults/storm.h"

#include <fmt/core.h>

#include <utility>

#include "tests/faults/settled_check.h"
#include "tests/faults/storm_checks.h"
#include "tests/faults/stream.h"
#include "tests/support/dra_builders.h"

namespace weft {
namespace {

constexpr Duration kBeat = 200ms;
constexpr int kMostJobs = 12;
// Past weft's longest back-off, and kube-scheduler's flush of refused pods after it.
constexpr Duration kCalm = 8min;

}  // namespace

Storm::Storm(unsigned seed, Tally& tally, bool has_idle_jobs)
    : random_(seed), tally_(tally), fault_mix_(random_()), scenario_(random_, has_idle_jobs) {}

std::vector<std::string> Storm::play() {
  set_up_cluster();
  observer_.connect(fleet_, agents_);
  faults_.connect();
  try {
    rage();
    calm_down();
    if (is_sound() && scenario_.has(Scenario::refused_pods)) submit_refused_pod();
    if (is_sound() && scenario_.is_impatient && one_in(random_, 5)) run_stream();
    if (is_sound()) drain();
  } catch (const StormObserver::EndlessRounds&) {
    find("the rounds do not end");
  }
  add_to_tally();
  std::ranges::copy(audit_.list_findings(), std::back_inserter(findings_));
  return findings_;
}

void Storm::add_to_tally() {
  const audit::Auditor& auditor = audit_.auditor();
  tally_.audited += auditor.counts();
  std::ranges::transform(tally_.excuses, auditor.excuses(), tally_.excuses.begin(), std::plus());
  std::ranges::transform(tally_.faults, faults_.counts(), tally_.faults.begin(), std::plus());
  for (const Examined& some : {audit_.count_examined(), observer_.count_examined(),
                               owners_.examined(), agents_.examined()}) {
    add_examined(tally_.examined, some);
  }
}

void Storm::set_up_cluster() {
  world_.configure(scenario_.settings);
  log_.note(world_.settings, scenario_.queues);
  if (scenario_.has_gated_pods) log_.note("every other pod has the admission gate");
  if (scenario_.has_claims) {
    log_.note("the GPUs are offered through DRA");
    world_.offers_gpus_through_dra = true;
    world_.claims().add(make_gpu_class());
  }
  for (const audit::Node& node : scenario_.nodes) fleet_.add(node);
  world_.feasible = ModelFilters(world_, world_.kube_scheduler());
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
    faults_.upset_cluster();
    faults_.upset_fleet();
    for (Duration time = 0s; time < kBeat; time += World::kStep) {
      faults_.upset_weft();
      world_.run(World::kStep);
    }
  }
  // No later drain reopens a node for this member, so its gang may stay broken.
  if (scenario_.has_few_gangs) fleet_.drain_member();
  examine_replay(world_, random_(), report_);
}

void Storm::calm_down() {
  faults_.stop();
  agents_.calm_down();
  const Time backoffs_end_at = world_.now() + kCalm;
  live(one_in(random_, 8) ? kCalm : 30s);
  settle(backoffs_end_at);
}

// Runtimes may still be ending and reservations lapsing, and what follows from that needs its time
// too. So a finding counts only if no pod moves for a while before it and after it,
// and only once every back-off is over.
void Storm::settle(Time backoffs_end_at) {
  const auto is_at_rest = [this] {
    const int before = observer_.count_pod_changes();
    live(70s);  // A pod that began to terminate before this is stuck by its end.
    return observer_.count_pod_changes() == before;
  };
  for (int tries = 0; tries < 40; ++tries) {
    if (!is_at_rest()) continue;
    const SettledCheck check(world_, scenario_, workload_);
    log_.note("the cluster is examined");
    const std::vector<std::string> overdue = observer_.restart_check().list_overdue();
    const bool is_amiss =
        !check.findings().empty() || !overdue.empty() || !audit_.auditor().is_settled();
    if (is_amiss && (world_.now() < backoffs_end_at || !is_at_rest())) continue;
    std::ranges::for_each(check.findings(), report_);
    std::ranges::for_each(overdue, report_);
    observer_.restart_check().count_kept_gangs();
    audit_.expect_settled();
    add_examined(tally_.examined, check.examined());
    return;
  }
  find("the cluster does not come to rest");
}

// Where GPUs have long been free, kube-scheduler's refusal cannot be for lack of them.
void Storm::submit_refused_pod() {
  const Job job{.like = {.queue = RandomQueues::kGuest, .is_refused = true},
                .is_never_gated = true};
  const bool is_quiet = view_round(world_.scheduler(), world_.its_time()).is_quiet;
  if (!is_quiet || !take_snapshot(world_, scenario_.queues).fits({job.like})) return;
  const std::string name = workload_.submit(job);
  workload_.reconcile([] { return true; });
  const int changes = observer_.count_pod_changes();
  world_.pass(1s);
  const RoundView round = view_round(world_.scheduler(), world_.its_time());
  const auto is_its = [&](const HoldView& hold) { return job_of(hold.uid) == name; };
  const bool holds_any = std::ranges::any_of(round.holds, is_its) ||
                         std::ranges::count(round.reservations, name, &ReservationView::job) > 0;
  // Another pod may have taken the free GPUs meanwhile.
  if (holds_any && observer_.count_pod_changes() == changes) {
    find(name + " holds GPUs, though kube-scheduler refuses it on every node");
  }
  ++tally_.examined["refused beside free capacity"];
  workload_.end(name, /*is_deleted=*/true);
}

void Storm::run_stream() {
  log_.note("the stream begins");
  Stream stream(world_, scenario_, workload_, random_, report_);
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
  for (Time moved_at = world_.now(); !workload_.jobs().empty(); live(10s)) {
    for (const auto& [name, job] : std::map(workload_.jobs())) {
      const auto is_over = [&](const std::string& uid) {
        return world_.pods().contains(uid) ? !world_.pod(uid).node.empty() : !uid.empty();
      };
      if (std::ranges::none_of(job.members, is_over)) continue;
      workload_.end(name, /*is_deleted=*/false);
      moved_at = world_.now();
    }
    if (world_.now() - moved_at < kCalm) continue;
    find(workload_.jobs().begin()->first + " does not start in an empty cluster");
    return;
  }
  while (!world_.pods().empty()) world_.remove(std::string(world_.pods().begin()->first));
  world_.pass(world_.settings.restart_hold + 1min);
  examine_empty_cluster(world_, report_);
}

void Storm::end_hopeless_jobs() {
  audit::Snapshot empty = take_snapshot(world_, scenario_.queues);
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
  for (const Time end = world_.now() + duration; world_.now() < end;
       world_.pass(std::min(rest, end - world_.now()))) {
    const int changes = observer_.count_pod_changes();
    fleet_.replace_lost_nodes();
    agents_.delete_replacements();
    workload_.reconcile([] { return true; });
    world_.pass(World::kStep);
    rest = changes == std::exchange(changes_seen_, observer_.count_pod_changes()) ? 2 * rest : 2s;
    rest = std::min<Duration>(rest, 30s);
  }
}

void Storm::find(const std::string& what) {
  log_.note(what);
  findings_.push_back(fmt::format("at {:.2f} s: {}",
                                  audit::Seconds(world_.now().time_since_epoch()).count(), what));
}

}  // namespace weft
