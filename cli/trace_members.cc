#include "cli/trace_members.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "history/timestamps.h"
#include "placement/model/membership.h"

namespace weft::cli {
namespace {

// A workload that is bound this soon, with no recorded wait, held its GPUs from its submission on.
constexpr Duration kLongestBind = 5s;
// A controller may create a replacement while the old pod is still terminating.
constexpr Duration kLongestTermination = 2min;

// One pod's times. Those that it has not reached are kNever.
struct PodLife {
  const v1::PodRecord* record = nullptr;
  int shape = 0;
  Time created;
  Time bound = kNever;
  Time ended = kNever;

  bool was_evicted() const { return record->outcome() == v1::PodRecord::EVICTED; }

  // The earliest time at which a new pod may be this one's replacement.
  Time replaceable_from() const {
    if (record->has_leaving()) return std::min(time_of(record->leaving()), ended);
    if (ended == kNever || record->outcome() == v1::PodRecord::SUCCEEDED) return ended;
    return bound == kNever ? ended : std::max(bound + 1ms, ended - kLongestTermination);
  }
};

// A pod, followed by its replacements.
using PodChain = std::vector<PodLife>;

// Returns for each shape the first one with the same request. Shapes also differ in what a Binding
// recorded, and that must not keep a waiting pod apart from the one that it replaces.
std::vector<int> merge_equal_requests(const v1::WorkloadRecord& record) {
  const auto request_of = [](const v1::PodShape& shape) {
    using Texts = std::vector<std::string>;
    return std::tuple(
        std::map<std::string, std::int64_t>(shape.resources().begin(), shape.resources().end()),
        Labels(shape.node_selector().begin(), shape.node_selector().end()),
        Labels(shape.keys().begin(), shape.keys().end()), shape.require_locality(),
        Texts(shape.models().begin(), shape.models().end()),
        Texts(shape.tolerations().begin(), shape.tolerations().end()));
  };
  std::map<decltype(request_of({})), int> firsts;
  std::vector<int> merged;
  for (const v1::PodShape& shape : record.shapes()) {
    merged.push_back(
        firsts.try_emplace(request_of(shape), static_cast<int>(merged.size())).first->second);
  }
  return merged;
}

std::vector<PodLife> list_lives(const v1::WorkloadRecord& record, Time now) {
  const std::vector<int> shapes = merge_equal_requests(record);
  std::vector<PodLife> lives;
  for (const v1::PodRecord& pod : record.pods()) {
    if (pod.shape() < 0 || pod.shape() >= record.shapes_size()) continue;
    PodLife& life = lives.emplace_back(
        PodLife{&pod, shapes[static_cast<std::size_t>(pod.shape())],
                time_of(pod.has_created() ? pod.created() : record.submitted())});
    if (pod.has_bound()) life.bound = std::max(time_of(pod.bound()), life.created);
    const bool has_outcome = pod.outcome() != v1::PodRecord::OUTCOME_UNSPECIFIED;
    if (!pod.has_ended() && !pod.has_leaving() && !has_outcome) continue;
    const Time record_ended = record.has_ended() ? time_of(record.ended()) : now;
    life.ended = std::max(pod.has_ended() ? time_of(pod.ended()) : record_ended,
                          pod.has_bound() ? life.bound : life.created);
  }
  std::ranges::stable_sort(lives, {}, &PodLife::created);
  return lives;
}

std::vector<PodChain> link_replacements(const std::vector<PodLife>& lives) {
  std::vector<PodChain> chains;
  std::map<int, std::multimap<Time, std::size_t>> replaceable;  // Chains, by shape and time.
  for (const PodLife& life : lives) {
    auto& of_shape = replaceable[life.shape];
    std::size_t chain = chains.size();
    if (!of_shape.empty() && of_shape.begin()->first <= life.created) {
      chain = of_shape.extract(of_shape.begin()).mapped();
    } else {
      chains.emplace_back();
    }
    chains[chain].push_back(life);
    of_shape.emplace(life.replaceable_from(), chain);
  }
  return chains;
}

// The workload's first start.
struct FirstStart {
  Time bound = kNever;
  Time ready = kNever;  // When the last of the pods that existed by then was created.
  int pods = 0;         // How many existed by then.
  bool was_prompt = false;
};

FirstStart find_first_start(const v1::WorkloadRecord& record, const std::vector<PodChain>& chains) {
  FirstStart start;
  for (const PodChain& chain : chains) {
    for (const PodLife& life : chain) start.bound = std::min(start.bound, life.bound);
  }
  for (const PodChain& chain : chains) {
    if (chain.front().created > start.bound) break;
    start.ready = chain.front().created;
    ++start.pods;
  }
  const bool waited = std::ranges::any_of(record.steps(), [&](const v1::Step& step) {
    return step.kind() == v1::Step::WAITED && time_of(step.time()) >= start.ready &&
           time_of(step.time()) < start.bound;
  });
  start.was_prompt = start.bound != kNever && !waited && start.bound - start.ready <= kLongestBind;
  return start;
}

bool was_last_invalid(const v1::WorkloadRecord& record) {
  return !record.steps().empty() && record.steps().rbegin()->reason() == "Invalid";
}

TraceMember join_chain(const PodChain& chain, const FirstStart& start, Time now) {
  const PodLife& first = chain.front();
  const PodLife& last = chain.back();
  TraceMember member{.shape = first.shape,
                     .submitted = first.created,
                     .state = "withdrawn",
                     .last_seen = last.ended};
  Duration evicted_run{};
  for (const PodLife& life : chain) {
    if (life.bound == kNever) continue;
    // A replay binds in no time. It frees the GPUs at the recorded time only if the time that the
    // Binding took counts as part of the run.
    const bool is_prompt =
        start.was_prompt && life.created <= start.bound && life.bound - start.bound <= kLongestBind;
    const Time end = life.ended == kNever ? std::max(now, life.bound) : life.ended;
    const Duration run = end - (is_prompt ? start.ready : life.bound);
    evicted_run = life.was_evicted() ? run : 0s;
    member.duration += run - evicted_run;
    member.state = life.was_evicted() ? "evicted" : "ended";
    member.last_seen = life.ended;
  }
  if (last.ended != kNever) {
    member.duration += evicted_run;
    return member;
  }
  member.state = last.bound == kNever ? "waiting" : "running";
  member.last_seen = std::max(now, last.created);
  return member;
}

// A large record drops ended pods. Copies of its largest member stand in for them, until the job
// has as many GPUs as the workload had.
void restore_omitted(const v1::WorkloadRecord& record, std::vector<TraceMember>& members) {
  const auto gpus_of = [&](const TraceMember& each) { return record.shapes(each.shape).gpus(); };
  const auto largest = std::ranges::max_element(members, {}, gpus_of);
  if (largest == members.end() || largest->state == "running" || largest->state == "waiting") {
    return;
  }
  double gpus = 0;
  for (const TraceMember& member : members) gpus += gpus_of(member);
  const TraceMember copy = *largest;
  for (int left = record.omitted_pods(); left > 0 && members.size() < kMaxGangSize; --left) {
    gpus += gpus_of(copy);
    if (gpus_of(copy) == 0 || gpus > record.gpus() + 1e-6) break;
    members.push_back(copy);
  }
  std::ranges::stable_sort(members, {}, &TraceMember::submitted);
}

}  // namespace

TraceJob reduce_to_job(const v1::WorkloadRecord& record, Time now) {
  const std::vector<PodChain> chains = link_replacements(list_lives(record, now));
  const FirstStart start = find_first_start(record, chains);
  const bool has_started = start.bound != kNever;
  TraceJob job{.minimum = std::clamp(record.minimum(), 0, kMaxGangSize)};
  for (const PodChain& chain : chains) {
    TraceMember member = join_chain(chain, start, now);
    if (has_started && member.state == "withdrawn") continue;
    // The oldest pods that a record keeps may be the replacements of those that it has dropped.
    if (record.omitted_pods() > 0 && record.has_submitted() && member.submitted <= start.bound) {
      member.submitted = std::min(member.submitted, time_of(record.submitted()));
    }
    if (!has_started && was_last_invalid(record)) member.state = "invalid";
    if (job.members.size() < kMaxGangSize) job.members.push_back(member);
  }
  const auto recorded = std::ssize(job.members);
  restore_omitted(record, job.members);
  // A gang's later stages are created only once the first runs, so the replay must not wait for
  // them.
  if (has_started) {
    const auto at_start =
        std::min<std::ptrdiff_t>(start.pods, recorded) + std::ssize(job.members) - recorded;
    job.minimum = job.minimum == 0 ? static_cast<int>(at_start)
                                   : std::min(job.minimum, static_cast<int>(at_start));
  }
  return job;
}

}  // namespace weft::cli
