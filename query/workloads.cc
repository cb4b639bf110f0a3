// Describes the status of a gang or a lone pod, for Explain and Plan.
#include <algorithm>

#include "base/duration.h"
#include "base/text.h"
#include "placement/cluster/holdings.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

// Describing a workload in detail costs a search of the cluster, on the scheduler's own thread.
constexpr int kMostInDetail = 10;
constexpr std::int64_t kMostFaultsNamed = 3;

v1::State state_of(const Pod& pod) {
  if (pod.phase == Phase::succeeded) return v1::ENDED;
  if (pod.phase == Phase::bound) return v1::RUNNING;
  if (pod.allocation) return v1::STARTING;
  return pod.spec.terminating ? v1::ENDED : v1::WAITING;
}

std::string note_on(const Pod& pod) {
  if (pod.phase == Phase::succeeded) return "It succeeded.";
  if (!pod.eviction.cause->text.empty()) return pod.eviction.cause->text;
  if (pod.spec.terminating) return "It is being deleted.";
  if (pod.spec.gated) return "It has schedulingGates, and is not planned until they are removed.";
  if (pod.phase == Phase::at_gate) return "It waits in bind for the rest of its gang.";
  if (!pod.waits()) return "";
  return pod.spec.invalid.empty() && pod.pause ? pod.pause->why.detail : pod.spec.invalid;
}

std::string describe_fault(const v1::Member& member, const v1::Member::FailedGpu& gpu) {
  return fmt::format("GPU {} on {} has failed{}.", gpu.index(), member.node(),
                     gpu.fault().empty() ? "" : ": " + gpu.fault());
}

void append_sentence(std::string& text, std::string_view sentence) {
  if (!text.empty() && !sentence.empty()) text += ' ';
  text += sentence;
}

void add_faults(const Node& node, const Allocation& allocation, v1::Member& member) {
  for (const GpuIndex card : list_failed_gpus(node, allocation)) {
    v1::Member::FailedGpu& gpu = *member.add_failed_gpus();
    gpu.set_index(static_cast<int>(card));
    gpu.set_fault(node.topology.gpus[card].fault);
    append_sentence(*member.mutable_note(), "Its " + describe_fault(member, gpu));
  }
  // Without the agent, a failure shows only in the number of GPUs that the node offers.
  const std::int64_t missing = node.spec.gpu_capacity - node.spec.allocatable.gpus;
  const auto is_failed = [](const Gpu& gpu) { return gpu.healthy == false; };
  if (missing > 0 && allocation.resources.gpus > 0 && !node.sharing.any() &&
      std::ranges::none_of(node.topology.gpus, is_failed)) {
    append_sentence(*member.mutable_note(),
                    fmt::format("{} reports {} of its {} as unhealthy, and does not say which.",
                                node.spec.name, missing, count_of(node.spec.gpu_capacity, "GPU")));
  }
}

std::string put_in_words(const Forecast& forecast, Time now) {
  if (forecast.why.reason == Reason::paused) {
    return "No start is expected while its queue is paused.";
  }
  if (forecast.admitted_from != kNever) {
    return fmt::format("It cannot start before {}, unless its queue's budget is raised.",
                       format_seconds(forecast.admitted_from));
  }
  if (forecast.queue_position == 0) {
    return "No start is expected until it, its gang or the cluster changes.";
  }
  const std::string when =
      forecast.capacity_by == kNever
          ? ""
          : fmt::format("{} (in {})", format_seconds(forecast.capacity_by),
                        format_duration(
                            std::chrono::ceil<std::chrono::seconds>(forecast.capacity_by - now)));
  if (forecast.is_reserved && !when.empty()) {
    return fmt::format("It is expected to start by {}.", when);
  }
  const auto endless = std::ranges::count(forecast.blockers, kNever,
                                          [&](const Pod* pod) { return pod->ends_by(now); });
  if (endless > 0) {
    const auto overdue = std::ranges::count_if(forecast.blockers, [&](const Pod* pod) {
      return pod->ends_by(now) == kNever && (pod->spec.terminating || pod->entry.runtime);
    });
    if (overdue > 0) {
      return fmt::format("Its start is not known: it waits for {} that should have ended by now.",
                         count_of(overdue, "pod"));
    }
    return fmt::format("Its start is not known: it waits for {} with no max-runtime.",
                       count_of(endless, "pod"));
  }
  switch (forecast.obstacle) {
    case Forecast::Obstacle::reservations:
      return "Its start is not known: capacity or quota that it needs is set aside for gangs that "
             "are starting or replacing members.";
    case Forecast::Obstacle::quota:
      return "No start is expected until its queue's quota is raised.";
    case Forecast::Obstacle::nodes:
      return "Its start is not known: it would not fit in the current cluster even if every other "
             "workload ended.";
    case Forecast::Obstacle::none: break;
  }
  if (when.empty()) return "Its start is not known.";
  if (forecast.why.reason == Reason::over_quota) {
    return fmt::format("Its start is not known: its queue will have quota for it by {}.", when);
  }
  if (forecast.why.reason == Reason::reserved) {
    return "Its start is not known: capacity is free now, but is reserved for another workload.";
  }
  if (forecast.queue_position == 1) {
    return fmt::format(
        "Its start is not known: enough capacity will be free by {}, but none is reserved for it.",
        when);
  }
  return fmt::format(
      "Its start is not known: enough capacity will be free by {}, but {} ahead of it in the "
      "scheduling queue may take that capacity.",
      when, count_of(forecast.queue_position - 1, "workload"));
}

std::string describe_source(RuntimePrediction::Source source) {
  using enum RuntimePrediction::Source;
  switch (source) {
    case expected_runtime: return "its expected-runtime";
    case owner: return "the mean of its owner's earlier jobs of this size";
    case limit: return "its runtime limit";
    case other_owners: return "the mean of other owners' jobs";
    case nothing: break;
  }
  return "the default, since no job has ended yet";
}

class Describer {
 public:
  Describer(Scheduler& scheduler, const Pod& one, Time now, v1::Workload& out)
      : scheduler_(scheduler), gang_(one.gang), now_(now), out_(out), members_{&one} {
    if (gang_ != nullptr) members_.assign(gang_->members.begin(), gang_->members.end());
    std::ranges::sort(members_, in_rank_order);
  }

  void describe(bool in_detail) {
    name_it();
    for (const Pod* pod : members_) add_member(*pod);
    count_members();
    const auto waiting = std::ranges::find_if(members_, &Pod::waits);
    if (waiting != members_.end()) {
      out_.set_reason(std::string(name_of((*waiting)->reason())));
      set_time(out_.mutable_created(), (*waiting)->spec.created);
      if (in_detail || is_preempting()) add_forecast(**waiting);
      locate_reserved();
    } else {
      out_.set_message(summarize());
    }
    mention_faults();
    std::erase_if(members_, [](const Pod* pod) { return !pod->allocation || !pod->spec.ours; });
    if (in_detail && !members_.empty()) add_rationale();
  }

 private:
  void name_it() {
    const Pod& first = *members_.front();
    out_.set_namespace_(first.spec.ref.ns);
    out_.set_is_gang(gang_ != nullptr && !gang_->name.empty());
    out_.set_name(out_.is_gang() ? gang_->name : first.spec.ref.name);
    out_.set_priority(first.priority());
    const QueueId queue = gang_ != nullptr ? gang_->queue : first.entry.charge.scope.queue;
    if (queue != kNoQueue && (gang_ == nullptr || gang_->queue_problem.empty())) {
      out_.set_queue(scheduler_.accounting().tree()[queue].spec.name);
    }
  }

  void add_member(const Pod& pod) {
    v1::Member& member = *out_.add_members();
    set_name(member.mutable_pod(), pod.spec.ref);
    member.set_state(state_of(pod));
    member.set_node(pod.spec.node);
    member.set_note(note_on(pod));
    if (!pod.allocation) return;
    locate(member, *pod.allocation);
    add_faults(scheduler_.cluster()[pod.allocation->node], *pod.allocation, member);
  }

  void mention_faults() {
    std::int64_t faults = 0;
    for (const v1::Member& member : out_.members()) {
      for (const v1::Member::FailedGpu& gpu : member.failed_gpus()) {
        if (++faults > kMostFaultsNamed) continue;
        append_sentence(*out_.mutable_message(),
                        fmt::format("{}'s {}", member.pod().name(), describe_fault(member, gpu)));
      }
    }
    if (faults <= kMostFaultsNamed) return;
    append_sentence(*out_.mutable_message(),
                    fmt::format("In all, {} of its GPUs have failed.", faults));
  }

  void locate(v1::Member& member, const Allocation& allocation) const {
    const Node& node = scheduler_.cluster()[allocation.node];
    const GpuSet cards = holding_of(allocation).cards;
    member.set_node(node.spec.name);
    for (const GpuIndex card : cards) member.add_gpus(static_cast<int>(card));
    for (std::string& nic :
         node.topology.nics_for(cards & GpuSet::first(node.topology.gpus.size()))) {
      member.add_nics(std::move(nic));
    }
  }

  bool waits_only_for_its_first_stage() const {
    const auto starting = std::ranges::find_if(members_, &Pod::holds);
    return starting != members_.end() && std::ranges::none_of(members_, [&](const Pod* pod) {
             return pod->waits() && pod->membership().stage <= (*starting)->membership().stage;
           });
  }

  void count_members() {
    const auto count = [&](v1::State state) {
      return static_cast<int>(std::ranges::count(out_.members(), state, &v1::Member::state));
    };
    const bool is_unknown = out_.is_gang() && std::ranges::all_of(members_, [](const Pod* pod) {
                              return pod->membership().minimum == 0;
                            });
    std::map<int, int> minimums = {{0, is_unknown ? 0 : 1}};
    for (const Pod* pod : members_) {
      int& minimum = minimums[pod->membership().stage];
      minimum = std::max(minimum, pod->membership().minimum);
    }
    for (const auto& [stage, minimum] : minimums) out_.set_minimum(out_.minimum() + minimum);
    out_.set_waiting(count(v1::WAITING));
    out_.set_starting(count(v1::STARTING));
    out_.set_running(count(v1::RUNNING));
    const int gone = out_.running() > 0 ? std::max(out_.minimum() - out_.members_size(), 0) : 0;
    out_.set_ended(count(v1::ENDED) + gone);
    // A gang that has its minimum counts as running, even if further members are waiting.
    const int placed = out_.running() + out_.starting() + count(v1::ENDED);
    if (out_.waiting() > 0 && !waits_only_for_its_first_stage() &&
        (placed < out_.minimum() || placed == count(v1::ENDED))) {
      out_.set_state(v1::WAITING);
    } else if (out_.starting() > 0) {
      out_.set_state(v1::STARTING);
    } else {
      out_.set_state(out_.running() > 0 ? v1::RUNNING : v1::ENDED);
    }
  }

  std::string summarize() const {
    const v1::Member& first = out_.members(0);
    if (out_.is_gang()) {
      std::vector<std::string> parts;
      for (const auto& [count, word] :
           {std::pair(out_.running(), "running"), std::pair(out_.starting(), "starting"),
            std::pair(out_.waiting(), out_.starting() > 0 ? "waiting" : "gated"),
            std::pair(out_.ended(), "ended")}) {
        if (count > 0) parts.push_back(fmt::format("{} {}", count_of(count, "member"), word));
      }
      return join(parts, ", ") + '.';
    }
    if (!members_.front()->spec.ours) {
      return "Another scheduler placed it. weft only accounts for its resources.";
    }
    if (out_.state() == v1::RUNNING) return fmt::format("It is bound to {}.", first.node());
    return out_.state() == v1::STARTING
               ? fmt::format("It is placed on {}, and is not bound yet.", first.node())
               : first.note();
  }

  void add_forecast(const Pod& waiting) {
    const Forecast forecast = scheduler_.forecast(gang_->key, now_);
    // If every member is invalid, report the member's own problem in place of the gang's forecast.
    const bool all_invalid = std::ranges::all_of(
        members_, [](const Pod* pod) { return pod->waits() && !pod->spec.invalid.empty(); });
    const bool is_its_own = (!out_.is_gang() || all_invalid) && !note_on(waiting).empty();
    if (!is_its_own) out_.set_reason(std::string(name_of(forecast.why.reason)));
    out_.set_message(is_its_own ? note_on(waiting) : forecast.why.detail);
    out_.set_place_in_line(forecast.queue_position);
    out_.set_length_of_line(forecast.queue_length);
    out_.set_outlook(waiting.pause ? fmt::format("weft will try to place it again at {}.",
                                                 format_seconds(waiting.pause_backoff.until()))
                                   : put_in_words(forecast, now_));
    if (forecast.is_reserved && forecast.capacity_by != kNever) {
      set_time(out_.mutable_expected_start(), forecast.capacity_by);
    }
    for (const Pod* pod : forecast.blockers) add_blocker(*pod);
    if (forecast.queue_position > 0 && !is_preempting()) add_estimate();
    append_sentence(*out_.mutable_outlook(), forecast.why_not_moved);
    if (const auto& prediction = forecast.prediction) {
      out_.set_predicted_runtime_seconds(
          std::chrono::duration<double>(prediction->runtime).count());
      out_.set_prediction_source(describe_source(prediction->source));
    }
  }

  void add_estimate() {
    const StartEstimates estimates = scheduler_.estimate_starts(now_, gang_);
    const auto estimate = estimates.find(gang_);
    if (estimate == estimates.end()) return;
    const Time start = std::chrono::ceil<std::chrono::seconds>(estimate->second);
    set_time(out_.mutable_estimated_start(), start);
    if (out_.has_expected_start() && start >= time_of(out_.expected_start())) return;
    append_sentence(
        *out_.mutable_outlook(),
        fmt::format("From predicted runtimes, the estimate is {} (in about {}).",
                    format_seconds(start),
                    format_duration(std::chrono::ceil<std::chrono::minutes>(start - now_))));
  }

  void add_blocker(const Pod& pod) {
    const Node& node = scheduler_.cluster()[pod.allocation->node];
    v1::Blocker& out = *out_.add_blockers();
    set_name(out.mutable_pod(), pod.spec.ref);
    if (const QueueId queue = pod.entry.charge.scope.queue; queue != kNoQueue) {
      out.set_queue(scheduler_.accounting().tree()[queue].spec.name);
    }
    out.set_node(node.spec.name);
    out.set_gpus(to_gpus(node.parts_of(pod.allocation->resources)));
    out.set_priority(pod.priority());
    out.set_evicted(pod.is_victim_of(*gang_));
    if (out.evicted()) out.set_moves_to(pod.eviction.cause->moves_to);
    if (const std::string job = pod.membership().job(); !job.empty()) {
      set_name(out.mutable_job(), PodRef{.ns = pod.spec.ref.ns, .name = job});
    }
    if (const Time end = pod.ends_by(now_); end != kNever) set_time(out.mutable_gone_by(), end);
    if (pod.phase == Phase::bound) set_time(out.mutable_started(), pod.spec.terms.bound_at);
  }

  bool is_preempting() const {
    return scheduler_.reservations().find(*gang_, Reservation::Kind::preemption) != nullptr;
  }

  // Shows each waiting member on the node that is reserved for it. A preemption's allocations are
  // in order of rank, and a member's reservation names its stage.
  void locate_reserved() {
    std::multimap<int, const Allocation*> reserved;
    int first_stage = std::numeric_limits<int>::max();
    for (const Pod* pod : members_) {
      if (pod->waits()) first_stage = std::min(first_stage, pod->membership().stage);
    }
    for (const auto kind : {Reservation::Kind::preemption, Reservation::Kind::member}) {
      for (const Reservation& each : scheduler_.reservations().of(*gang_, kind)) {
        const int stage = kind == Reservation::Kind::member ? each.stage : first_stage;
        for (const Allocation& allocation : each.allocations) reserved.emplace(stage, &allocation);
      }
    }
    for (int i = 0; const Pod* pod : members_) {
      v1::Member& member = *out_.mutable_members(i++);
      const auto [first, end] = reserved.equal_range(pod->membership().stage);
      if (!pod->waits() || first == end) continue;
      locate(member, *first->second);
      reserved.erase(first);
    }
  }

  void add_rationale() {
    Rationale rationale = scheduler_.justify(members_);
    std::ranges::sort(rationale.runner_up, NaturalOrder());
    out_.set_why_there(std::move(rationale.why_there));
    for (std::string& node : rationale.runner_up) out_.add_runner_up(std::move(node));
    out_.set_why_not_runner_up(std::move(rationale.why_not));
  }

  Scheduler& scheduler_;
  const Gang* gang_;
  Time now_;
  v1::Workload& out_;
  std::vector<const Pod*> members_;
};

}  // namespace

void describe_workloads(Scheduler& scheduler, std::span<const Pod* const> pods, Time now,
                        google::protobuf::RepeatedPtrField<v1::Workload>& out) {
  std::set<const Gang*> done;
  for (const Pod* pod : pods) {
    if (pod->gang != nullptr && !done.insert(pod->gang).second) continue;
    const bool in_detail = out.size() < kMostInDetail;
    Describer(scheduler, *pod, now, *out.Add()).describe(in_detail);
  }
}

}  // namespace weft
