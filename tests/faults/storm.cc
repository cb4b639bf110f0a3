#include "tests/faults/storm.h"

#include <fmt/core.h>

#include "base/text.h"
#include "tests/support/builders.h"

namespace weft {
namespace {

constexpr Duration kBeat = 200ms;
constexpr int kBeats = 300;
// Past weft's longest back-off, and kube-scheduler's flush of refused pods after it.
constexpr Duration kCalm = 8min;

std::map<std::string, audit::Quota> draw_quotas(Random& random, bool is_one) {
  if (is_one) return {{"a", {0, 99 * audit::kCard}}};
  std::map<std::string, audit::Quota> quotas;
  for (const std::string name : {"a", "b", "c"}) {
    quotas[name] = {pick(random, 0, 5) * audit::kCard,
                    pick(random, Workload::kLargestJob, 16) * audit::kCard};
  }
  return quotas;
}

}  // namespace

Storm::Storm(unsigned seed, Tally& tally)
    : random_(seed),
      tally_(tally),
      faults_(random_()),
      has_one_queue_(pick(random_, 0, 4) == 0),
      quotas_(draw_quotas(random_, has_one_queue_)) {}

std::vector<std::string> Storm::play() {
  set_up_cluster();
  connect_checks();
  plant_faults();
  rage();
  calm_down();
  if (findings_.empty() && auditor_.findings().empty()) drain();
  tally_.audited += auditor_.counts();
  std::ranges::transform(tally_.excuses, auditor_.excuses(), tally_.excuses.begin(), std::plus());
  tally_.reservations_examined += reservation_check_.counts().holds;
  tally_.reservations_examined_across_queues += reservation_check_.counts().across_queues;
  tally_.waits_examined += checks_.counts().waits;
  tally_.waits_examined_behind_reservation += checks_.counts().behind_reservation;
  std::ranges::copy(auditor_.findings(), std::back_inserter(findings_));
  return findings_;
}

void Storm::set_up_cluster() {
  std::vector<QueueSpec> queues;
  queues.reserve(quotas_.size());
  for (const auto& [name, quota] : quotas_) {
    queues.push_back(MakeQueue(name)
                         .promised(quota.guarantee / audit::kCard)
                         .limited(quota.limit / audit::kCard));
  }
  Settings chosen = with_queues(queues);
  if (!has_one_queue_ && pick(random_, 0, 1) == 0) chosen.reservation_timeout = 0s;
  configure(chosen);
  for (int i = pick(random_, 4, 6); i > 0; --i) add_node(i % 2);
  stops_in = [this](auto&) { return 500ms * pick(random_, 0, 6); };
  feasible = [this](auto& pod, auto& node) { return passes_own_filters(pod, node); };
  kube_scheduler().clears_nominations = [this] {
    return !faults_[failed_writes] || pick(random_, 0, 1) == 0;
  };
}

void Storm::connect_checks() {
  auditor_.allow_for_reservations();
  observer = [this](const std::string& uid, const PodSpec* pod) { record(uid, pod); };
  emitted = [this](const Effect& effect) { see_effect(effect); };
  round_ended = [this] { reservation_check_.examine(); };
  advanced = [this] { gate_check_.see_calls(); };
  kube_scheduler().filtered = [this](auto& uid, auto& verdict) {
    if (digest_ != nullptr) digest_->add(now(), uid, verdict);
  };
}

void Storm::see_effect(const Effect& effect) {
  if (digest_ != nullptr) digest_->add(now(), effect);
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
  }
  if (const auto* stored = std::get_if<PodWrite::RecordPreemption>(&write.action);
      stored != nullptr && stored->record) {
    // A record may have waited for another write of its pod, but the Event is not delayed.
    const auto since = preempting_since_.find(uid);
    const Time known_until = since == preempting_since_.end() ? shown_until() : since->second;
    auditor().see_record_request(uid, Workload::show(*stored->record),
                                 known_until.time_since_epoch());
  }
  if (std::holds_alternative<PodWrite::Evict>(write.action)) {
    note("weft asks to evict " + uid);
    auditor().see_eviction(uid);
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

void Storm::plant_faults() {
  watch_flows = [this] { return now() >= watch_stalls_until_ && !strikes(late_events, 4); };
  write_flows = [this] { return !strikes(slow_writes, 2); };
  fate = [this](const PodWrite& write) {
    Fate drawn = Fate::served;
    if (strikes(failed_writes, 6)) drawn = pick(random_, 0, 1) == 0 ? Fate::lost : Fate::reply_lost;
    if (strikes(late_writes, 10)) drawn = Fate::straggles;
    if (strikes(refused_writes, 20)) drawn = Fate::refused;
    if (now() < api_down_until_) drawn = Fate::lost;
    if (drawn == Fate::served) return drawn;
    constexpr std::array kWrites = {"nomination", "touch", "Binding", "eviction", "record"};
    constexpr std::array kFates = {"", "is refused", "is lost", "goes unanswered", "straggles"};
    note(fmt::format("the {} of {} {}", kWrites.at(write.action.index()), write.pod.uid,
                     kFates.at(static_cast<std::size_t>(drawn))));
    if (!std::holds_alternative<PodWrite::Evict>(write.action)) return drawn;
    if (drawn == Fate::refused) {
      auditor().see_refused_eviction(write.pod.uid);
    } else {
      auditor().see_unanswered_eviction(write.pod.uid);
    }
    return drawn;
  };
}

void Storm::rage() {
  for (int beat = 0; beat < kBeats; ++beat) {
    const auto& jobs = workload_.jobs();
    const int action = pick(random_, 0, 29);
    if (action < 4 && jobs.size() < 14) {
      workload_.submit(any_of(quotas_), has_one_queue_ ? 0 : pick(random_, 0, 2));
    }
    if (action >= 28 && !jobs.empty()) workload_.end(any_of(jobs), /*is_deleted=*/action == 29);
    workload_.reconcile([this] { return pick(random_, 0, 2) > 0; });
    upset_cluster();
    for (Duration time = 0s; time < kBeat; time += kStep) {
      upset_weft();
      run(kStep);
    }
  }
  checks_.examine_replay(random_());
}

void Storm::upset_weft() {
  if (now() < api_down_until_) return;  // No successor could list.
  land_stragglers([this] { return pick(random_, 0, 40) == 0; });
  ModelWatch& watch = *watches().at(static_cast<std::size_t>(pick(random_, 0, 2)));
  if (strikes(repeated_events, 4)) watch.stutter();
  if (strikes(lost_events, 40)) watch.relist(now());
  if (strikes(late_events, 400)) {
    watch_stalls_until_ = begin_outage();
    note("the watches stall");
  }
  if (strikes(failed_writes, 800)) {
    api_down_until_ = watch_stalls_until_ = begin_outage();
    note("the API server is down");
  }
  if (strikes(crashes, 150)) {
    note("weft crashes");
    crash(100ms * pick(random_, 0, 20));
  }
  if (strikes(leader_changes, 600)) {
    skew = 1s * pick(random_, -600, 600);
    note(fmt::format("a leader takes over whose clock is {} s ahead", skew / 1s));
    crash(15s);
  }
  if (strikes(clock_jumps, 600)) {
    note("weft is frozen");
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
  checks_.examine_successor();
}

// Returns its end. It is mostly a blip, and now and then longer than all of weft's time-outs.
Time Storm::begin_outage() {
  const Time end = now() + 1s * pick(random_, 1, pick(random_, 0, 4) == 0 ? 200 : 10);
  auditor().see_outage(end.time_since_epoch());
  return end;
}

void Storm::upset_cluster() {
  if (!pods().empty() && strikes(rival_writes, 2)) edit(any_of(pods()), [](PodSpec&) {});
  if (!pods().empty() && strikes(lost_pods, 30)) {
    const std::string uid = any_of(pods());
    auditor().see_deletion(uid);
    terminate(uid);
  }
  if (strikes(kube_scheduler_deaths, 100)) {
    note("kube-scheduler dies");
    hang_up();
    gate_check_.see_hang_up();
    kube_scheduler_down_until_ = now() + 1s * pick(random_, 0, 15);
  }
  kube_scheduler_runs = now() >= kube_scheduler_down_until_;
  if (nodes().size() > 2 && strikes(lost_nodes, 100)) {
    const std::string name = any_of(nodes());
    note(name + " vanishes");
    racks_short_of_a_node_.push_back(std::stoi(nodes().at(name).labels.at("rack")));
    remove_node(name);
    auditor().see_node_gone(name);
  }
  if (pick(random_, 0, 19) == 0) replace_lost_nodes();
}

// The pod garbage collector, and the autoscaler.
void Storm::replace_lost_nodes() {
  std::vector<std::string> orphans;
  for (const auto& [uid, pod] : pods()) {
    if (!pod.node.empty() && !nodes().contains(pod.node)) orphans.push_back(uid);
  }
  for (const std::string& uid : orphans) {
    auditor().see_deletion(uid);
    remove(uid);
  }
  for (const int rack : std::exchange(racks_short_of_a_node_, {})) add_node(rack);
}

void Storm::calm_down() {
  kube_scheduler_runs = true;
  pass(std::max(watch_stalls_until_, api_down_until_) - now());
  note("the faults stop");
  faults_.reset();
  land_stragglers();
  live(kCalm);
  // Runtimes may still be ending, and what follows from that needs its time too.
  for (int minutes = 0, events = -1; events != cluster_events(); ++minutes) {
    if (minutes == 60) {
      find("the cluster does not come to rest");
      return;
    }
    events = cluster_events();
    live(1min);
  }
  auditor().expect_settled();
  checks_.examine_settled_cluster();
}

// Each job that runs ends, and so does each that has lost pods for good. Then another has to start.
void Storm::drain() {
  note("the jobs end");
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
  checks_.examine_empty_cluster();
}

// With the controllers at work, promptly while pods come and go.
void Storm::live(Duration duration) {
  Duration rest = 2s;
  for (const Time end = now() + duration; now() < end; pass(std::min(rest, end - now()))) {
    const int events = cluster_events();
    replace_lost_nodes();
    workload_.reconcile([] { return true; });
    pass(kStep);
    rest = events == std::exchange(events_seen_, cluster_events()) ? 2 * rest : 2s;
    rest = std::min<Duration>(rest, 30s);
  }
}

void Storm::add_node(int rack) {
  const std::string name = "n" + std::to_string(++nodes_made_);
  add(MakeNode(name, Workload::kGpusOnANode)
          .label("rack", std::to_string(rack))
          .offers(kGpuPercent, std::int64_t{Workload::kGpusOnANode} * audit::kCard));
  auditor_.see_node(name, Workload::kGpusOnANode);
}

// It counts whole GPUs: those bound, those in bind, and those of nominees of no lower priority.
bool Storm::passes_own_filters(const PodSpec& pod, const std::string& node) {
  std::int64_t used = pod.request.resources.gpus;
  for (const auto& [uid, other] : pods()) {
    if (other.finished || &other == &pod) continue;
    const std::string* on = other.node.empty() ? kube_scheduler().assumed_node(uid) : &other.node;
    if (on == nullptr && other.priority >= pod.priority) on = &other.nominated_node;
    if (on != nullptr && *on == node) used += other.request.resources.gpus;
  }
  return used <= Workload::kGpusOnANode;
}

void Storm::record(const std::string& uid, const PodSpec* pod) {
  gate_check_.see(uid, pod);
  if (pod != nullptr) reservation_check_.see(*pod);
  if (pod == nullptr) {
    note(uid + " is gone");
    auditor().see_gone(uid);
    return;
  }
  const audit::Pod shown = Workload::show(*pod);
  auditor().see(shown);
  if (!keeps_log_) return;
  const std::string line = fmt::format(
      "{} ({}% of {}, queue {}, priority {}) {}{}{}{}", uid, shown.asks, shown.minimum, shown.queue,
      shown.priority,
      pod->node.empty() ? "waits for " + pod->nominated_node : "is on " + where(uid),
      pod->terminating ? ", terminating" : "", pod->finished ? ", finished" : "",
      pod->preemption_record ? ", preempting " + join(pod->preemption_record->victims, " ") : "");
  if (std::exchange(last_lines_[uid], line) != line) note(line);
}

void Storm::note(const std::string& line) {
  if (!keeps_log_) return;
  const auto stamp = audit::Seconds(now().time_since_epoch()).count();
  for (; notices_logged_ < events().size(); ++notices_logged_) {
    const Event& event = events()[notices_logged_];
    if (std::exchange(last_lines_["to " + event.uid], event.reason) == event.reason) continue;
    log_ += fmt::format("        {} is told {}: {}\n", event.name, event.reason, event.text);
  }
  log_ += fmt::format("{:.2f} {}\n", stamp, line);
}

void Storm::find(const std::string& what) {
  note(what);
  findings_.push_back(
      fmt::format("at {:.2f} s: {}", audit::Seconds(now().time_since_epoch()).count(), what));
}

}  // namespace weft
