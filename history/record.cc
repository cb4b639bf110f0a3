#include "history/record.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "base/text.h"
#include "codec/k8s/terms.h"
#include "history/shape.h"
#include "history/timestamps.h"

namespace weft {
namespace {

using v1::PodRecord;
using v1::Step;

constexpr int kMostPods = 2 * kMaxGangSize;
constexpr int kMostShapes = 64;
constexpr int kMostOwners = 64;
constexpr std::size_t kLongestMessage = 600;
// Bindings or evictions that come within this time are one step. Likewise, the pods that end within
// it of the last one decide how the workload has ended.
constexpr Duration kTogether = 2min;

std::string fit_message(std::string_view text) { return printable(clip(text, kLongestMessage)); }

std::string_view worse_locality(std::string_view one, std::string_view other) {
  constexpr auto kBestFirst =
      std::to_array<std::string_view>({"", "single", "nvlink", "numa", "unknown", "spread"});
  return std::ranges::find(kBestFirst, one) < std::ranges::find(kBestFirst, other) ? other : one;
}

bool is_active(const PodRecord& pod) { return !pod.has_leaving() && !pod.has_ended(); }
Time arrival_of(const PodRecord& pod) {
  return std::max(time_of(pod.created()), time_of(pod.bound()));
}
Time departure_of(const PodRecord& pod) {
  return time_of(pod.has_leaving() ? pod.leaving() : pod.ended());
}

// For a workload with no active pod. Pods that were replaced do not count. Nor do those that an
// operator deletes after a success.
Record::State find_final_state(const Record& record) {
  Time last_arrival;
  Time last_departure;
  for (const PodRecord& pod : record.pods()) {
    last_arrival = std::max(last_arrival, arrival_of(pod));
    last_departure = std::max(last_departure, departure_of(pod));
  }
  const auto counts = [&](const PodRecord& pod) {
    const bool is_replaced = departure_of(pod) <= last_arrival && arrival_of(pod) < last_arrival;
    return !is_replaced && departure_of(pod) >= last_departure - kTogether;
  };
  constexpr auto kInOrder = std::to_array<std::pair<PodRecord::Outcome, Record::State>>(
      {{PodRecord::EVICTED, Record::EVICTED},
       {PodRecord::FAILED, Record::FAILED},
       {PodRecord::SUCCEEDED, Record::SUCCEEDED},
       {PodRecord::UNKNOWN, Record::UNKNOWN}});
  for (const auto& each : kInOrder) {
    const auto has_it = [&](const PodRecord& pod) {
      return pod.outcome() == each.first && counts(pod);
    };
    if (std::ranges::any_of(record.pods(), has_it)) return each.second;
  }
  return Record::DELETED;
}

// The first replacements may be told why they wait before the last victims are evicted.
Step* find_eviction_since_start(Record& record) {
  for (Step& step : *record.mutable_steps() | std::views::reverse) {
    if (step.kind() != Step::WAITED) return step.kind() == Step::EVICTED ? &step : nullptr;
  }
  return nullptr;
}

// Waits go first, apart from the first step, since starts and evictions are what people look for.
void drop_a_step(Record& record) {
  auto& steps = *record.mutable_steps();
  const auto older_half = steps.begin() + steps.size() / 2;
  const auto wait = std::find_if(steps.begin() + 1, older_half,
                                 [](const Step& step) { return step.kind() == Step::WAITED; });
  steps.erase(wait == older_half ? steps.begin() + 1 : wait);
  record.set_omitted_steps(record.omitted_steps() + 1);
}

void drop_oldest_ended_pods(Record& record, int count) {
  auto& pods = *record.mutable_pods();
  std::vector<Time> ends;
  for (const PodRecord& pod : pods) {
    if (pod.has_ended()) ends.push_back(time_of(pod.ended()));
  }
  std::ranges::sort(ends);
  const Time last_dropped = ends.at(static_cast<std::size_t>(count - 1));
  auto ties = std::count(ends.begin(), ends.begin() + count, last_dropped);
  const auto is_dropped = [&](const PodRecord& pod) {
    const Time end = pod.has_ended() ? time_of(pod.ended()) : kNever;
    return end < last_dropped || (end == last_dropped && ties-- > 0);
  };
  pods.erase(std::remove_if(pods.begin(), pods.end(), is_dropped), pods.end());
  record.set_omitted_pods(record.omitted_pods() + count);
}

void drop_unused_shapes(Record& record) {
  google::protobuf::RepeatedPtrField<v1::PodShape> used;
  std::map<int, int> new_index;
  for (PodRecord& pod : *record.mutable_pods()) {
    const auto [entry, is_new] = new_index.try_emplace(pod.shape(), used.size());
    if (is_new) used.Add()->Swap(record.mutable_shapes(pod.shape()));
    pod.set_shape(entry->second);
  }
  record.mutable_shapes()->Swap(&used);
}

}  // namespace

RecordEditor::RecordEditor(Record record) : record_(std::move(record)) {
  for (int i = 0; const PodRecord& pod : record_.pods()) {
    index_.emplace(pod.uid(), i++);
    count(pod, 1);
  }
}

RecordEditor::RecordEditor(const PodReport::Subject& first_pod) {
  const Membership& membership = first_pod.membership;
  record_.set_id(first_pod.ref.uid);
  record_.set_namespace_(first_pod.ref.ns);
  record_.set_is_gang(!membership.gang.empty());
  record_.set_name(record_.is_gang() ? membership.gang : first_pod.ref.name);
  record_.set_owner(membership.outer_owner());
  // Only a gang's record is ever continued by its owner's new pods.
  if (record_.is_gang()) record_.set_owner_uid(membership.owner->ref.uid);
  *record_.mutable_submitted() = to_timestamp(first_pod.created);
}

void RecordEditor::apply(const PodReport& report) {
  if (!report.describes_pod() && !index_.contains(report.pod.ref.uid)) return;
  PodRecord* pod = find_or_add(report.pod, std::holds_alternative<PodReport::Bound>(report.news));
  if (pod == nullptr || pod->has_ended()) return;
  std::visit([&](const auto& news) { note(*pod, report, news); }, report.news);
}

PodRecord* RecordEditor::find_or_add(const PodReport::Subject& subject, bool is_bound) {
  if (const auto known = index_.find(subject.ref.uid); known != index_.end()) {
    return record_.mutable_pods(known->second);
  }
  if (record_.pods_size() >= kMostPods) return nullptr;
  index_.emplace(subject.ref.uid, record_.pods_size());
  PodRecord& pod = *record_.add_pods();
  pod.set_name(subject.ref.name);
  pod.set_uid(subject.ref.uid);
  *pod.mutable_created() = to_timestamp(subject.created);
  if (subject.created < time_of(record_.submitted())) *record_.mutable_submitted() = pod.created();
  set_shape(pod, subject, is_bound);
  count(pod, 1);
  update_terms(subject);
  is_worth_saving_ = true;
  return &pod;
}

void RecordEditor::note(PodRecord& /*pod*/, const PodReport& report,
                        const PodReport::Waits& waits) {
  // A job is deleted before its pods, which for a moment wait for it and know nothing of their
  // gang.
  const Membership& membership = report.pod.membership;
  const bool has_lost_its_owner = !membership.awaits.empty() && record_.is_gang() &&
                                  membership.minimum == 0 && !record_.steps().empty();
  if (!has_lost_its_owner) update_terms(report.pod);
  update_state(report.at);
  if (has_lost_its_owner || record_.state() != Record::WAITING) return;
  Step* step = last_step_if(Step::WAITED);
  if (step == nullptr || step->reason() != name_of(waits.why.reason)) {
    step = &add_step(Step::WAITED, report.at);
    step->set_reason(std::string(name_of(waits.why.reason)));
  }
  step->set_message(fit_message(waits.why.detail));
}

void RecordEditor::note(PodRecord& pod, const PodReport& report, const PodReport::Bound& bound) {
  if (pod.has_bound()) return;
  count(pod, -1);
  *pod.mutable_bound() = to_timestamp(report.at);
  pod.set_node(bound.node);
  for (const GpuIndex gpu : bound.gpus) pod.add_gpus(static_cast<int>(gpu));
  pod.set_model(bound.model);
  set_shape(pod, report.pod, /*is_bound=*/true);
  count(pod, 1);
  update_terms(report.pod);
  if (!record_.has_started()) *record_.mutable_started() = pod.bound();

  Step* step = last_step_if(Step::STARTED);
  if (step == nullptr || report.at - time_of(step->time()) > kTogether ||
      last_loss_ >= time_of(step->time())) {
    step = &add_step(Step::STARTED, report.at);
  }
  step->set_pods(step->pods() + 1);
  step->set_locality(std::string(worse_locality(step->locality(), bound.locality)));
  // An elastic member that follows at once must not replace what is said of the whole gang.
  if (step->message().empty()) {
    step->set_message(fit_message(bound.why));
    if (!bound.why.empty() || step->domain().empty()) step->set_domain(bound.domain);
  }
  has_new_nodes_ = is_worth_saving_ = true;
  update_state(report.at);
}

void RecordEditor::note(PodRecord& pod, const PodReport& report,
                        const PodReport::Evicted& evicted) {
  if (pod.outcome() == PodRecord::EVICTED) return;
  const WorkloadName& preemptor = evicted.preemptor;
  name_nodes();
  Step* step = find_eviction_since_start(record_);
  if (step == nullptr || step->reason() != evicted.reason ||
      step->evicted_for().name() != preemptor.name ||
      report.at - time_of(step->time()) > kTogether) {
    step = &add_step(Step::EVICTED, report.at);
    step->set_reason(evicted.reason);
    step->set_message(fit_message(evicted.text));
    if (!preemptor.name.empty()) {
      step->mutable_evicted_for()->set_namespace_(preemptor.ns);
      step->mutable_evicted_for()->set_name(preemptor.name);
    }
    step->set_evicted_for_queue(preemptor.queue);
    record_.set_evictions(record_.evictions() + 1);
  }
  step->set_pods(step->pods() + 1);
  count(pod, -1);
  pod.set_outcome(PodRecord::EVICTED);
  if (!pod.has_leaving()) *pod.mutable_leaving() = to_timestamp(report.at);
  count(pod, 1);
  is_worth_saving_ = true;
  update_state(report.at);
}

void RecordEditor::note(PodRecord& pod, const PodReport& report, PodReport::Leaving /*leaving*/) {
  if (pod.has_leaving()) return;
  name_nodes();
  count(pod, -1);
  *pod.mutable_leaving() = to_timestamp(report.at);
  count(pod, 1);
  is_worth_saving_ = true;
  update_state(report.at);
}

void RecordEditor::note(PodRecord& pod, const PodReport& report, PodReport::Ended how) {
  constexpr std::array kOutcomes = {PodRecord::SUCCEEDED, PodRecord::FAILED, PodRecord::DELETED,
                                    PodRecord::UNKNOWN};
  name_nodes();
  count(pod, -1);
  *pod.mutable_ended() = to_timestamp(report.at);
  if (pod.outcome() != PodRecord::EVICTED) {
    pod.set_outcome(kOutcomes.at(static_cast<std::size_t>(how)));
  }
  count(pod, 1);
  is_worth_saving_ = true;
  update_state(report.at);
}

void RecordEditor::update_terms(const PodReport::Subject& subject) {
  const Membership& membership = subject.membership;
  if (!subject.queue.empty()) record_.set_queue(subject.queue);
  record_.set_priority(subject.priority);
  const bool states_minimum = membership.stage == 0 && membership.minimum > 0;
  record_.set_minimum(states_minimum ? membership.minimum : std::max(record_.minimum(), 1));
  record_.set_preemptible(spell_preemptible(subject.terms));
  record_.set_max_runtime_seconds(
      std::chrono::duration<double>(subject.terms.runtime.value_or(0s)).count());
  record_.set_require_topology(membership.layout->required.name);
  record_.set_prefer_topology(membership.layout->preferred.name);
  for (const std::string& owner : membership.owners) {
    const bool has_room = record_.owners_size() < kMostOwners;
    if (has_room && std::ranges::count(record_.owners(), owner) == 0) record_.add_owners(owner);
  }
}

// A pod shares the last shape if there are too many.
void RecordEditor::set_shape(PodRecord& pod, const PodReport::Subject& subject, bool is_bound) {
  v1::PodShape shape = describe_shape(subject, is_bound);
  const auto is_equal = [&](const v1::PodShape& each) {
    return each.gpus() == shape.gpus() && each.queue() == shape.queue() &&
           google::protobuf::util::MessageDifferencer::Equals(each, shape);
  };
  const auto index = std::ranges::find_if(record_.shapes(), is_equal) - record_.shapes().begin();
  if (index == record_.shapes_size() && index < kMostShapes) {
    *record_.add_shapes() = std::move(shape);
  }
  pod.set_shape(std::min(static_cast<int>(index), kMostShapes - 1));
}

Step& RecordEditor::add_step(Step::Kind kind, Time at) {
  name_nodes();
  if (record_.steps_size() >= kMostSteps) drop_a_step(record_);
  Step& step = *record_.add_steps();
  step.set_kind(kind);
  *step.mutable_time() = to_timestamp(at);
  is_worth_saving_ = true;
  return step;
}

Step* RecordEditor::last_step_if(Step::Kind kind) {
  if (record_.steps().empty()) return nullptr;
  Step* last = record_.mutable_steps(record_.steps_size() - 1);
  return last->kind() == kind ? last : nullptr;
}

void RecordEditor::count(const PodRecord& pod, int change) {
  if (pod.has_bound() && !is_active(pod) && pod.outcome() != PodRecord::SUCCEEDED) {
    last_loss_ = std::max(last_loss_, departure_of(pod));
  }
  if (pod.has_ended()) {
    succeeded_ += pod.outcome() == PodRecord::SUCCEEDED ? change : 0;
  } else if (pod.has_leaving()) {
    leaving_ += change;
  } else {
    (pod.has_bound() ? running_ : waiting_) += change;
    gpus_ += change * record_.shapes(pod.shape()).gpus();
  }
}

void RecordEditor::update_state(Time now) {
  record_.clear_ended();
  // Shares are fractions, whose sum may be off in the last digit.
  record_.set_gpus(std::max(record_.gpus(), std::round(gpus_ * 1000) / 1000));
  if (waiting_ > 0 && (running_ == 0 || running_ + succeeded_ < record_.minimum())) {
    record_.set_state(Record::WAITING);
  } else if (running_ > 0) {
    record_.set_state(Record::RUNNING);
  } else if (leaving_ == 0) {
    record_.set_state(find_final_state(record_));
    *record_.mutable_ended() = to_timestamp(now);
  } else if (record_.state() == Record::WAITING || record_.state() == Record::RUNNING) {
    record_.set_state(find_final_state(record_));
  }
}

// Lists the nodes of the last start. It is done once for many Bindings, since it reads every pod.
void RecordEditor::name_nodes() {
  if (!std::exchange(has_new_nodes_, false)) return;
  Step& start = *last_step_if(Step::STARTED);
  std::set<std::string_view, NaturalOrder> nodes;
  for (const PodRecord& pod : record_.pods()) {
    if (pod.has_bound() && is_active(pod)) nodes.insert(pod.node());
  }
  start.clear_nodes();
  for (const std::string_view node : nodes | std::views::take(kMostNodesNamed)) {
    start.add_nodes(std::string(node));
  }
  start.set_node_count(static_cast<int>(nodes.size()));
}

Record RecordEditor::finish() && {
  name_nodes();
  const int unended = waiting_ + running_ + leaving_;
  const int surplus =
      record_.pods_size() - unended - std::max({unended, record_.minimum(), kFewestEndedPods});
  if (surplus > 0) drop_oldest_ended_pods(record_, surplus);
  drop_unused_shapes(record_);
  return std::move(record_);
}

const Step* find_last_step(const Record& record, Step::Kind kind) {
  const auto& steps = record.steps();
  const auto step = std::find_if(steps.rbegin(), steps.rend(),
                                 [&](const Step& each) { return each.kind() == kind; });
  return step == steps.rend() ? nullptr : &*step;
}

std::string_view name_state(Record::State state) {
  switch (state) {
    case Record::WAITING: return "Waiting";
    case Record::RUNNING: return "Running";
    case Record::SUCCEEDED: return "Succeeded";
    case Record::FAILED: return "Failed";
    case Record::DELETED: return "Deleted";
    case Record::EVICTED: return "Evicted";
    default: return "Unknown";
  }
}

std::string_view find_reason(const Record& record) {
  const Step* step = nullptr;
  if (record.state() == Record::WAITING) step = find_last_step(record, Step::WAITED);
  if (record.state() == Record::EVICTED) step = find_last_step(record, Step::EVICTED);
  return step == nullptr ? std::string_view() : step->reason();
}

}  // namespace weft
