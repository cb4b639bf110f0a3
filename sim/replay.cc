// Replays a trace under weft's policy, with the service's own Scheduler and the in-memory API
// server. This file stands in for a kube-scheduler and for kubelets that take no time.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "placement/in_memory_api.h"
#include "sim/policies.h"

namespace weft::sim {
namespace {

// The scheduler recomputes why a pod is waiting every few seconds. Once nothing has happened for
// this long, those reviews would give the same result, so the replay skips them.
constexpr Duration kSettling = 2s;
// No one reads the Events of a replay as they come, so their numbers are seldom brought up to date.
constexpr Duration kReviewDelayPerGang = 5min;
// A pod that never ends spends its queue's budget again in every period. So a replay follows
// windows and budgets only for this long after the last change.
constexpr Duration kLongestCalendarWait = 366 * 24h;

// An estimate looks at every waiting job, so a long trace has only every nth job's checked.
constexpr std::size_t kMostEstimates = 2000;

// Returns the longest time after a change at which the scheduler may still act without a new trace
// event.
Duration longest_delay(const Settings& settings) {
  Duration protection{};
  for (const Queue& queue : settings.queues->queues()) {
    protection = std::max(protection, queue.spec.min_runtime.value_or(0s));
  }
  return protection + 2 * settings.reservation_timeout + 1h;
}

// The creation of one pod of the trace.
struct Arrival {
  Duration at{};
  std::size_t job = 0;
  std::size_t member = 0;

  auto operator<=>(const Arrival&) const = default;
};

std::vector<Arrival> list_arrivals(const Scenario& scenario) {
  std::vector<Arrival> arrivals;
  for (std::size_t index = 0; index < scenario.jobs.size(); ++index) {
    const Job& job = scenario.jobs[index];
    for (std::size_t member = 0; member < job.members.size(); ++member) {
      arrivals.push_back({job.submitted + job.members[member].delay, index, member});
    }
  }
  std::ranges::sort(arrivals);
  return arrivals;
}

class Replay {
 public:
  explicit Replay(const Scenario& scenario)
      : scenario_(scenario), arrivals_(list_arrivals(scenario)) {
    now_ = changed_at_ = arrivals_.empty() ? scenario.epoch : next_arrival();
    Settings settings = scenario.settings;
    settings.work_limits.review_delay_per_gang = kReviewDelayPerGang;
    scheduler_.configure(std::move(settings), now_);
    scheduler_.set_pdbs_known(true);
    for (const NodeSpec& node : scenario.nodes) scheduler_.upsert_node(node);
    for (const PodSpec& pod : scenario.residents) scheduler_.upsert_pod(pod, now_);
    scheduler_.start(now_);
  }

  Outcome run(const Progress& progress) && {
    // Finish jobs first, so that a job that ends exactly at its runtime limit is not evicted.
    for (; now_ != kNever && !is_past_history(); now_ = next_event()) {
      while (!ends_.empty() && ends_.begin()->first <= now_) finish(ends_.begin()->second);
      while (next_arrival() <= now_) arrive(arrivals_[arrived_++], progress);
      settle();
      // Evicted pods are recreated only now that their whole gang is gone, so that it restarts
      // whole.
      while (!evicted_.empty()) {
        if (++restarts_ > 1000 + pods_.size()) {
          throw std::logic_error("the scheduler keeps evicting pods, though no job comes or ends");
        }
        for (const auto& [job, member] : std::exchange(evicted_, {})) create(job, member);
        settle();
      }
      record_estimates();
    }
    for (const auto& [id, pod] : pods_) {
      if (!pod.run) outcome_.unplaced.try_emplace(pod.job, pod.why);
    }
    return std::move(outcome_);
  }

 private:
  using PodId = std::uint64_t;  // Its UID is "sim-" and this.

  struct LivePod {
    std::size_t job = 0;
    std::size_t member = 0;
    std::string uid;
    std::optional<std::size_t> run;
    Time ends_at = kNever;
    std::string why{kStillWaiting};
  };

  // The members that succeeded count toward their gang's minimum, so they stay until all are done.
  struct LiveJob {
    std::size_t to_arrive = 0;
    std::size_t unfinished = 0;
    std::vector<std::string> succeeded;
  };

  static PodId id_of(const std::string& uid) { return std::stoull(uid.substr(4)); }

  Time next_arrival() const {
    if (arrived_ == arrivals_.size()) return kNever;
    return scenario_.epoch + arrivals_[arrived_].at;
  }

  const Member& member_of(const LivePod& pod) const {
    return scenario_.jobs[pod.job].members[pod.member];
  }

  // Whether only pods are left that were unfinished when their history was written, and that time
  // has passed.
  bool is_past_history() const {
    return scenario_.recorded_until && now_ > scenario_.epoch + *scenario_.recorded_until &&
           arrived_ == arrivals_.size() && pods_to_finish_ == 0;
  }

  Time next_event() const {
    const Time by_trace = std::min(next_arrival(), ends_.empty() ? kNever : ends_.begin()->first);
    const Time deadline = std::max(scheduler_.next_deadline(), now_ + 1ms);
    if (by_trace <= deadline || deadline <= changed_at_ + kSettling) {
      return std::min(by_trace, deadline);
    }
    Time due = by_trace;
    if (const Time change = scheduler_.next_settings_deadline();
        !pods_.empty() && change <= changed_at_ + kLongestCalendarWait) {
      due = std::min(due, change);
    }
    Time retry = kNever;
    for (const auto& [uid, pod] : scheduler_.pods()) {
      due = std::min(due, pod.timer_at);
      if (pod.waits() && pod.gang != nullptr) retry = std::min(retry, pod.gang->retry_at);
    }
    // A reservation that waits for pods that never end would expire and be renewed forever.
    retry = std::max(retry, deadline);
    if (due == kNever && retry > changed_at_ + longest_delay(scenario_.settings)) return kNever;
    return std::max(std::min(due, retry), deadline);
  }

  void arrive(const Arrival& arrival, const Progress& progress) {
    const auto [job, is_first] =
        jobs_.try_emplace(arrival.job, LiveJob{scenario_.jobs[arrival.job].members.size()});
    --job->second.to_arrive;
    restarts_ = 0;
    create(arrival.job, arrival.member);
    if (!is_first) return;
    const std::size_t stride = scenario_.jobs.size() / kMostEstimates + 1;
    if (jobs_arrived_ % stride == 0) sampled_.push_back(serial_);
    progress(++jobs_arrived_);
  }

  void record_estimates() {
    std::optional<StartEstimates> estimates;
    for (const PodId id : std::exchange(sampled_, {})) {
      const auto pod = pods_.find(id);
      if (pod == pods_.end() || pod->second.run) continue;
      if (!estimates) estimates = scheduler_.estimate_starts(now_);
      const auto start = estimates->find(scheduler_.pods().at(pod->second.uid).gang);
      outcome_.estimated_starts[pod->second.job] =
          start == estimates->end() ? kForEver : start->second - scenario_.epoch;
    }
  }

  void create(std::size_t job, std::size_t member) {
    const PodId id = ++serial_;
    PodSpec spec = scenario_.jobs[job].members[member].spec;
    spec.ref.uid = fmt::format("sim-{}", id);
    spec.created = changed_at_ = now_;
    spec.parked = Parked::by_weft;  // So that it is nominated as soon as it holds capacity.
    if (std::string& gang = spec.membership.gang; !gang.empty()) {
      // Two jobs of a trace may have one name.
      if (gang_owners_.try_emplace(gang, job).first->second != job) gang += fmt::format("#{}", job);
    }
    LivePod& pod = pods_.emplace(id, LivePod{job, member, spec.ref.uid}).first->second;
    ++jobs_[job].unfinished;
    if (!member_of(pod).is_unfinished) ++pods_to_finish_;
    set_end(id, pod, member_of(pod).deleted_at);
    api_.create(std::move(spec), now_);
  }

  void set_end(PodId id, LivePod& pod, Duration end) {
    if (end == kForEver) return;
    ends_.erase({pod.ends_at, id});
    pod.ends_at = std::max(scenario_.epoch + end, now_);
    ends_.emplace(pod.ends_at, id);
  }

  void finish(PodId id) {
    const LivePod& pod = pods_.at(id);
    restarts_ = 0;
    if (!pod.run) {
      outcome_.unplaced.try_emplace(pod.job, kWithdrawn);
      remove(id);
      return;
    }
    api_.succeed(pod.uid, now_);
    jobs_.at(pod.job).succeeded.push_back(pod.uid);
    forget(id);
  }

  void remove(PodId id) {
    api_.remove(pods_.at(id).uid, now_);
    forget(id);
  }

  void forget(PodId id) {
    const LivePod pod = std::move(pods_.extract(id).mapped());
    ends_.erase({pod.ends_at, id});
    changed_at_ = now_;
    if (!member_of(pod).is_unfinished) --pods_to_finish_;
    LiveJob& job = jobs_.at(pod.job);
    const auto next_evicted = evicted_.lower_bound({pod.job, 0});
    const bool comes_back = next_evicted != evicted_.end() && next_evicted->first == pod.job;
    if (--job.unfinished > 0 || job.to_arrive > 0 || comes_back) return;
    for (const std::string& uid : job.succeeded) api_.remove(uid, now_);
    jobs_.erase(pod.job);
  }

  // Runs the scheduler until it has no more effects at the current time.
  void settle() {
    for (;;) {
      scheduler_.catch_up(now_);
      const std::vector<Effect> effects = scheduler_.take_effects();
      if (effects.empty()) return;
      std::vector<std::string> written;
      for (const Effect& effect : effects) {
        if (const auto* event = std::get_if<Event>(&effect)) take_note(*event);
        if (const auto* write = std::get_if<PodWrite>(&effect)) {
          perform(*write);
          written.push_back(write->pod.uid);
        }
      }
      for (const std::string& uid : written) offer(uid);
    }
  }

  // Records why a pod is waiting, and deletes the pod if waiting cannot help it.
  void take_note(const Event& event) {
    if (event.tells != Event::Tells::why_it_waits) return;
    const auto entry = pods_.find(id_of(event.uid));
    if (entry == pods_.end() || entry->second.run) return;
    LivePod& pod = entry->second;
    pod.why = event.reason + ": " + event.text;
    if (event.reason == name_of(Reason::never_fits) || event.reason == name_of(Reason::invalid)) {
      outcome_.unplaced.try_emplace(pod.job, pod.why);
      remove(entry->first);
    }
  }

  // Offers only the nominated node, as kube-scheduler does first for a pod that was just nominated.
  void offer(const std::string& uid) {
    const auto entry = scheduler_.pods().find(uid);
    if (entry == scheduler_.pods().end() || entry->second.phase != Phase::held) return;
    const std::string node = scheduler_.cluster()[entry->second.allocation->node].spec.name;
    const auto verdict = scheduler_.filter({.uid = uid, .offered = {node}}, now_);
    if (verdict && !verdict->node.empty()) scheduler_.bind(Ticket{++serial_}, uid, node, now_);
  }

  void perform(const PodWrite& write) {
    if (!api_.perform(write, now_)) return;
    const PodId id = id_of(write.pod.uid);
    if (std::holds_alternative<PodWrite::Evict>(write.action)) evict(id, pods_.at(id));
    if (const auto* bind = std::get_if<PodWrite::Bind>(&write.action)) {
      start(id, pods_.at(id), bind->decision);
    }
  }

  void start(PodId id, LivePod& pod, const Decision& decision) {
    const PodSpec& spec = api_.at(pod.uid);
    changed_at_ = now_;

    const Cluster& cluster = scheduler_.cluster();
    const NodeId node = *cluster.find(decision.node);
    pod.run = outcome_.runs.size();
    Run& run = outcome_.runs.emplace_back(Run{pod.job, pod.member, node, decision.gpus,
                                              cluster[node].parts_of(spec.request.resources),
                                              now_ - scenario_.epoch});
    run.end = member_of(pod).end_of_run(run.start);
    set_end(id, pod, run.end);
  }

  // A pod that exceeded its queue's maxRuntime is not recreated, since it would exceed it again.
  void evict(PodId id, const LivePod& pod) {
    Run& run = outcome_.runs[*pod.run];
    run.end = now_ - scenario_.epoch;
    run.evicted = true;

    if (member_of(pod).comes_back &&
        run.end - run.start < api_.at(pod.uid).terms.runtime.value_or(kForEver)) {
      evicted_.emplace(pod.job, pod.member);
    }
    remove(id);
  }

  const Scenario& scenario_;
  const std::vector<Arrival> arrivals_;
  std::size_t arrived_ = 0;
  std::size_t jobs_arrived_ = 0;
  std::size_t pods_to_finish_ = 0;  // The live pods whose end the trace knows.
  std::size_t restarts_ = 0;  // How often victims have come back since a job last came or ended.
  Time now_;
  Time changed_at_;  // When a pod was last created, started or removed.
  Scheduler scheduler_;
  InMemoryApi api_{scheduler_};
  std::uint64_t serial_ = 0;
  std::map<PodId, LivePod> pods_;
  std::unordered_map<std::size_t, LiveJob> jobs_;
  std::unordered_map<std::string, std::size_t> gang_owners_;
  std::set<std::pair<Time, PodId>> ends_;
  std::set<std::pair<std::size_t, std::size_t>> evicted_;  // Jobs and members, to create again.
  std::vector<PodId> sampled_;  // The first pods of the sampled jobs that have just arrived.
  Outcome outcome_;
};

}  // namespace

Outcome replay_by_weft(const Scenario& scenario, const Progress& progress) {
  return Replay(scenario).run(progress);
}

}  // namespace weft::sim
