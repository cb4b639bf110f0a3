#include "tests/faults/stream.h"

#include "tests/faults/scheduler_view.h"

namespace weft {
namespace {

// Several times the longest `maxWait` of an impatient scenario, plus the longest life of a job.
constexpr Duration kPatience = 10min;

}  // namespace

Stream::Stream(World& world, const Scenario& scenario, Workload& workload, Random& random,
               const Report& report)
    : world_(world),
      scenario_(scenario),
      workload_(workload),
      random_(random),
      report_(report),
      queue_(one_in(random, 2) ? RandomQueues::kGuest : pick_from(random, scenario.leaves)) {
  std::int64_t free = kGpusOnANode * std::ssize(world.nodes());
  for (const auto& [uid, pod] : world.pods()) {
    if (!pod.node.empty() && !pod.finished) free -= pod.request.resources.gpus;
  }
  top_up(static_cast<int>(free));
}

bool Stream::flow() {
  if (!progress_at_) watch_waiting_jobs();
  std::erase_if(watched_, [this](const std::string& name) {
    if (workload_.count_running(workload_.jobs().at(name)) == 0) return false;
    progress_at_ = world_.now();
    ++started_;
    return true;
  });
  const std::optional<std::string> runnable = find_runnable();
  if (!runnable) return false;
  if (world_.now() > *progress_at_ + kPatience) {
    report_(*runnable + " starves, and says: " +
            world_.why(workload_.list_waiting(workload_.jobs().at(*runnable)).front()));
    return false;
  }
  end_jobs();
  top_up(2);
  return true;
}

// Work within its guarantee may overtake another queue's job for ever. So a stream from a queue
// that has a guarantee is held only against the jobs of that queue.
void Stream::watch_waiting_jobs() {
  const bool is_guest = queue_ == RandomQueues::kGuest;
  workload_.submit({.like = {.queue = is_guest ? pick_from(random_, scenario_.leaves) : queue_,
                             .asks = kGpusOnANode * audit::kCard}});
  workload_.reconcile([] { return true; });
  for (const auto& [name, job] : workload_.jobs()) {
    const bool is_owed_a_start = !small_.contains(name) && !job.like.is_refused &&
                                 !job.like.is_scavenger && workload_.count_running(job) == 0;
    if (is_owed_a_start && (is_guest || job.like.queue == queue_)) watched_.insert(name);
  }
  progress_at_ = world_.now();
}

// A job could run if it fits beside the pods that outlast the stream. One with a long stated
// runtime may have to wait its turn behind a reservation that is far off.
std::optional<std::string> Stream::find_runnable() const {
  const auto will_end = [this](const audit::Pod& pod) {
    if (pod.terminating) return *pod.gone_by > world_.now().time_since_epoch();
    const auto job = workload_.jobs().find(pod.job);
    return job != workload_.jobs().end() && !job->second.is_lasting();
  };
  const audit::Snapshot lasting = take_snapshot(world_, scenario_.queues).without(will_end);
  const std::vector<ReservationView> reservations = view_reservations(world_.scheduler());
  for (const std::string& name : watched_) {
    const Job& job = workload_.jobs().at(name);
    const auto may_be_delayed = [&](const ReservationView& each) {
      return each.job != name && job.runtime && job.is_lasting() &&
             each.not_before > world_.its_time() + world_.settings.reservation_horizon;
    };
    if (std::ranges::any_of(reservations, may_be_delayed)) continue;
    const std::optional<audit::Ask> ask = workload_.find_ask(job);
    if (ask && lasting.fits(*ask)) return name;
  }
  return std::nullopt;
}

void Stream::end_jobs() {
  std::vector<std::string> over;
  for (const auto& [name, job] : workload_.jobs()) {
    if (job.is_lasting() || workload_.count_running(job) == 0) continue;
    const auto [entry, is_new] = ends_at_.try_emplace(name);
    if (is_new) entry->second = world_.now() + kPeriod * pick(random_, 3, 18);
    if (entry->second <= world_.now()) over.push_back(name);
  }
  for (const std::string& name : over) {
    small_.erase(name);
    workload_.end(name, /*is_deleted=*/true);
  }
}

// Submits small jobs until that many of them wait.
void Stream::top_up(int waiting) {
  for (const std::string& name : small_) {
    waiting -= workload_.list_waiting(workload_.jobs().at(name)).empty() ? 0 : 1;
  }
  for (; waiting > 0; --waiting) small_.insert(workload_.submit({.like = {.queue = queue_}}));
}

}  // namespace weft
