// One workload's record, and how the reports on its pods change it.
#pragma once

#include <proto/history.pb.h>

#include <string>
#include <unordered_map>

#include "placement/model/pod_report.h"

namespace weft {

using Record = v1::WorkloadRecord;

// Applies a batch of reports to a record. Applying a report again changes nothing.
class RecordEditor {
 public:
  static constexpr int kMostSteps = 32;
  static constexpr int kMostNodesNamed = 8;
  // A record keeps as many ended pods as it has other pods or needs to start, and at least so many.
  static constexpr int kFewestEndedPods = 64;

  explicit RecordEditor(Record record);
  // Starts the record of the pod's workload.
  explicit RecordEditor(const PodReport::Subject& first_pod);

  void apply(const PodReport& report);

  const Record& record() const { return record_; }
  // Whether anything but the numbers in the reason for a wait has changed.
  bool is_worth_saving() const { return is_worth_saving_; }
  // Returns the record within its bounds.
  Record finish() &&;

 private:
  v1::PodRecord* find_or_add(const PodReport::Subject& subject, bool is_bound);
  void note(v1::PodRecord& pod, const PodReport& report, const PodReport::Waits& waits);
  void note(v1::PodRecord& pod, const PodReport& report, const PodReport::Bound& bound);
  void note(v1::PodRecord& pod, const PodReport& report, const PodReport::Evicted& evicted);
  void note(v1::PodRecord& pod, const PodReport& report, PodReport::Leaving leaving);
  void note(v1::PodRecord& pod, const PodReport& report, PodReport::Ended how);
  void update_terms(const PodReport::Subject& subject);
  void set_shape(v1::PodRecord& pod, const PodReport::Subject& subject, bool is_bound);
  v1::Step& add_step(v1::Step::Kind kind, Time at);
  // Returns the last step if it is of that kind, and otherwise null.
  v1::Step* last_step_if(v1::Step::Kind kind);
  void count(const v1::PodRecord& pod, int change);
  void update_state(Time now);
  void name_nodes();

  Record record_;
  std::unordered_map<std::string, int> index_;  // Of each pod, by UID.
  // Of the pods that have not ended.
  int waiting_ = 0;
  int running_ = 0;
  int leaving_ = 0;
  double gpus_ = 0;
  int succeeded_ = 0;
  Time last_loss_;  // When a bound pod last left without succeeding.
  bool has_new_nodes_ = false;
  bool is_worth_saving_ = false;
};

// Returns null if there is none.
const v1::Step* find_last_step(const Record& record, v1::Step::Kind kind);
// "Waiting", "Succeeded" and so on.
std::string_view name_state(Record::State state);
// The reason for the wait or the eviction that the record's state rests on. It is otherwise empty.
std::string_view find_reason(const Record& record);

}  // namespace weft
