// The ListJobs query: the workloads that wait, in order, and then those that run.
#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

constexpr std::size_t kMostJobs = 10'000;
constexpr int kMostJobNodes = 8;
// A forecast costs a search of the cluster, on the scheduler's own thread.
constexpr int kMostForecasts = 32;

// The pods of a gang or a lone pod that have not ended.
struct LiveJob {
  const Gang* gang = nullptr;  // Null for a lone pod that is bound.
  std::vector<const Pod*> pods;
  std::string_view queue;
  int position = 0;
  bool waits = false;
};

std::string_view queue_name_of(const Scheduler& scheduler, const Pod& pod) {
  if (pod.gang != nullptr) {
    return pod.gang->queue_problem.empty() ? pod.gang->queue_name : std::string_view();
  }
  const QueueId queue = pod.entry.charge.scope.queue;
  return queue == kNoQueue ? std::string_view() : scheduler.accounting().tree()[queue].spec.name;
}

std::vector<LiveJob> collect_jobs(const Scheduler& scheduler, const std::string& ns) {
  std::vector<LiveJob> jobs;
  std::unordered_map<const Gang*, std::size_t> index;
  for (const auto& [uid, pod] : scheduler.pods()) {
    const bool is_over = pod.phase == Phase::succeeded || (pod.spec.terminating && !pod.allocation);
    if (!pod.spec.ours || is_over || (!ns.empty() && pod.spec.ref.ns != ns)) continue;
    const std::size_t at =
        pod.gang == nullptr ? jobs.size() : index.try_emplace(pod.gang, jobs.size()).first->second;
    if (at == jobs.size()) {
      jobs.push_back({.gang = pod.gang, .queue = queue_name_of(scheduler, pod)});
    }
    jobs[at].pods.push_back(&pod);
    jobs[at].waits |= !pod.allocation;
  }
  for (int position = 0; const Gang* gang : scheduler.list_line()) {
    ++position;
    if (const auto at = index.find(gang); at != index.end()) jobs[at->second].position = position;
  }
  for (LiveJob& job : jobs) std::ranges::sort(job.pods, {}, &Pod::arrival);
  return jobs;
}

v1::State state_of_job(const LiveJob& job) {
  const auto placed =
      std::ranges::count_if(job.pods, [](const Pod* pod) { return pod->allocation.has_value(); });
  if (job.waits && placed < std::max(job.pods.front()->membership().minimum, 1)) return v1::WAITING;
  const auto is_starting = [](const Pod* pod) {
    return pod->allocation && pod->phase != Phase::bound;
  };
  return std::ranges::any_of(job.pods, is_starting) ? v1::STARTING : v1::RUNNING;
}

void add_reason(const LiveJob& job, v1::Job& out) {
  const auto waiting = std::ranges::find_if(job.pods, &Pod::waits);
  if (waiting == job.pods.end()) {
    out.set_reason("Gated");
    out.set_message("It has schedulingGates, and is not planned until they are removed.");
    return;
  }
  out.set_reason(std::string(name_of((*waiting)->reason())));
  if (const auto& why = (*waiting)->reporter.published()) out.set_message(why->detail);
}

void add_idleness(const Scheduler& scheduler, const LiveJob& job, v1::Job& out) {
  for (const Pod* pod : job.pods) {
    if (pod->idle.since == kNever || !pod->allocation) continue;
    const Node& node = scheduler.cluster()[pod->allocation->node];
    out.set_idle_gpus(out.idle_gpus() + to_gpus(node.parts_of(pod->allocation->resources)));
  }
  if (const Time since = find_idle_since(job.pods); since != kNever) {
    set_time(out.mutable_idle_since(), since);
  }
}

void describe_job(const Scheduler& scheduler, const LiveJob& job, v1::Job& out) {
  const Pod& first = *job.pods.front();
  out.set_namespace_(first.spec.ref.ns);
  out.set_is_gang(!first.membership().gang.empty());
  out.set_name(name_workload(first.spec, "").name);
  out.set_owner(first.membership().outer_owner());
  out.set_state(state_of_job(job));
  out.set_queue(std::string(job.queue));
  out.set_priority(first.priority());
  out.set_pods(static_cast<int>(job.pods.size()));
  out.set_position(job.position);
  if (job.waits) add_reason(job, out);
  add_idleness(scheduler, job, out);
  Time created = kNever;
  Time started = kNever;
  std::set<std::string_view, NaturalOrder> nodes;
  for (const Pod* pod : job.pods) {
    created = std::min(created, pod->spec.created);
    if (pod->phase == Phase::bound) started = std::min(started, pod->spec.terms.bound_at);
    const Node* node = pod->allocation ? &scheduler.cluster()[pod->allocation->node] : nullptr;
    if (node != nullptr) nodes.insert(node->spec.name);
    out.set_gpus(out.gpus() + (node != nullptr ? to_gpus(node->parts_of(pod->allocation->resources))
                                               : pod->gpus_asked()));
    if (node == nullptr) out.set_waiting_gpus(out.waiting_gpus() + pod->gpus_asked());
  }
  set_time(out.mutable_created(), created);
  if (started != kNever) set_time(out.mutable_started(), started);
  for (const std::string_view node : nodes | std::views::take(kMostJobNodes)) {
    out.add_nodes(std::string(node));
  }
  out.set_node_count(static_cast<int>(nodes.size()));
}

}  // namespace

std::set<std::string> list_queues_under(const Scheduler& scheduler, const std::string& queue) {
  const QueueTree& tree = scheduler.accounting().tree();
  std::set<std::string> names = {queue};
  for (const auto& each : tree.queues()) {
    const auto is_it = [&](QueueId id) { return tree[id].spec.name == queue; };
    if (std::ranges::any_of(each.path, is_it)) names.insert(each.spec.name);
  }
  return names;
}

v1::ListJobsResponse list_jobs(Scheduler& scheduler, const v1::ListJobsRequest& request, Time now) {
  std::vector<LiveJob> jobs = collect_jobs(scheduler, request.namespace_());
  if (request.only_waiting()) std::erase_if(jobs, [](const LiveJob& job) { return !job.waits; });
  if (const std::string& queue = request.queue(); !queue.empty()) {
    const QueueTree& tree = scheduler.accounting().tree();
    if (!tree.find_with_descendants(queue)) {
      std::vector<std::string_view> known;
      for (const auto& each : tree.queues()) known.push_back(each.spec.name);
      const auto near = nearest_word(queue, known);
      throw BadInput("there is no queue {}{}", quote(queue),
                     near ? fmt::format("; did you mean {}?", quote(*near)) : "");
    }
    const std::set<std::string> names = list_queues_under(scheduler, queue);
    std::erase_if(jobs,
                  [&](const LiveJob& job) { return !names.contains(std::string(job.queue)); });
  }
  std::ranges::sort(jobs, {}, [](const LiveJob& job) {
    const Pod& first = *job.pods.front();
    return std::tuple(job.position == 0, job.position, !job.waits, first.spec.created,
                      first.arrival);
  });

  v1::ListJobsResponse response;
  set_time(response.mutable_as_of(), now);
  response.set_omitted(static_cast<int>(jobs.size() - std::min(jobs.size(), kMostJobs)));
  const StartEstimates estimates = scheduler.estimate_starts(now);
  int forecasts = 0;
  for (const LiveJob& job : jobs | std::views::take(kMostJobs)) {
    v1::Job& out = *response.add_jobs();
    describe_job(scheduler, job, out);
    if (const auto estimate = estimates.find(job.gang); estimate != estimates.end()) {
      set_time(out.mutable_estimated_start(),
               std::chrono::ceil<std::chrono::seconds>(estimate->second));
    }
    // Only a reservation makes a start known.
    const auto has = [&](Reservation::Kind kind) {
      return scheduler.reservations().find(*job.gang, kind) != nullptr;
    };
    if (job.position == 0 ||
        (!has(Reservation::Kind::queue_head) && !has(Reservation::Kind::preemption)) ||
        ++forecasts > kMostForecasts) {
      continue;
    }
    const Forecast forecast = scheduler.forecast(job.gang->key, now);
    if (forecast.is_reserved && forecast.capacity_by != kNever) {
      set_time(out.mutable_expected_start(), forecast.capacity_by);
    }
  }
  return response;
}

}  // namespace weft
