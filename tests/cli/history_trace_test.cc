// Records are written as a trace, which the simulator then reads and replays.
#include "cli/history_trace.h"

#include "base/text.h"
#include "tests/sim/simulation.h"

namespace weft::cli {
namespace {

constexpr Time kTraceZero(500'000h);
constexpr double kNotYet = -1;

void set_stamp(google::protobuf::Timestamp* stamp, double seconds) {
  const Duration time = kTraceZero.time_since_epoch() + Duration(std::llround(seconds * 1000));
  stamp->set_seconds(time / 1s);
  stamp->set_nanos(static_cast<int>((time % 1s) / 1ns));
}

// Times are in seconds since kTraceZero.
struct RecordedPod {
  int gpus = 8;
  double created = 0;
  double bound = kNotYet;
  double ended = kNotYet;
  v1::PodRecord::Outcome outcome = v1::PodRecord::SUCCEEDED;
};

class RecordedHistory {
 public:
  // Each pod gets a shape of its own, as pods do whose Bindings differ.
  v1::WorkloadRecord& add(const std::string& name, const std::vector<RecordedPod>& pods,
                          int minimum = 1) {
    v1::WorkloadRecord& record = *records_.Add();
    record.set_namespace_("default");
    record.set_name(name);
    record.set_is_gang(pods.size() > 1);
    record.set_minimum(minimum);
    for (const RecordedPod& each : pods) {
      v1::PodRecord& pod = *record.add_pods();
      pod.set_shape(record.shapes_size());
      v1::PodShape& shape = *record.add_shapes();
      shape.set_gpus(each.gpus);
      (*shape.mutable_resources())["nvidia.com/gpu"] = each.gpus;
      set_stamp(pod.mutable_created(), each.created);
      if (each.bound != kNotYet) set_stamp(pod.mutable_bound(), each.bound);
      if (each.ended == kNotYet) continue;
      set_stamp(pod.mutable_ended(), each.ended);
      pod.set_outcome(each.outcome);
    }
    return record;
  }

  std::string trace() const { return format_trace(records_, kTraceZero + 1000s); }
  sim::Files on(const std::string& nodes) const { return {nodes, trace()}; }

 private:
  google::protobuf::RepeatedPtrField<v1::WorkloadRecord> records_;
};

constexpr auto kOneNode = "sn,gpu\nn1,8";
constexpr auto kEvicted = v1::PodRecord::EVICTED;
constexpr auto kDeleted = v1::PodRecord::DELETED;

TEST(HistoryTrace, KeepsTheOrderAndWhatBecameOfEachJob) {
  RecordedHistory history;
  history.add("waits", {{8, 300}});
  history.add("gone", {{8, 0.004, kNotYet, 50, kDeleted}});
  history.add("second", {{8, 0.002, 100.2}}).set_max_runtime_seconds(7200);
  history.add("first", {{8, 0, 0.1, 100}});
  v1::Step& step = *history.add("typo", {{1, 400}}).add_steps();
  step.set_kind(v1::Step::WAITED);
  step.set_reason("Invalid");
  EXPECT_EQ(history.on(kOneNode).run(),
            "first n1 all 0-100, second n1 all 100-, gone Withdrawn, waits NoRoom, typo Invalid");
  EXPECT_EQ(history.on(kOneNode).read().epoch, kTraceZero);
  EXPECT_EQ(history.on(kOneNode).summary().span, 1000s);
  EXPECT_EQ(RecordedHistory().on(kOneNode).read().jobs.size(), 0U);
}

TEST(HistoryTrace, LeavesEvictionsToTheReplay) {
  RecordedHistory history;
  history.add("low",
              {{4, 0, 0.1, 10.2, kEvicted},
               {4, 0.01, 0.1, 10.2, kEvicted},
               {4, 10.1, 15.5, 115.5},
               {4, 10.3, 15.5, 115.5}},
              2);
  history.add("high", {{8, 10, 10.3, 15}}).set_priority(1);
  EXPECT_EQ(split(trim(history.trace()), '\n').size(), 3U);
  EXPECT_EQ(history.on(kOneNode).run(),
            "low n1 0;1;2;3 0-10, low n1 4;5;6;7 0-10, high n1 all 10-15, "
            "low n1 0;1;2;3 15-115, low n1 4;5;6;7 15-115");
  EXPECT_EQ(history.on("sn,gpu\nn1,8\nn2,8").summary().evictions, 0);

  RecordedHistory lone;
  lone.add("low", {{8, 0, 0.1, 10.05, kEvicted}}).set_priority(-5);
  lone.add("high", {{8, 10, 10.3, 15}});
  EXPECT_EQ(lone.on(kOneNode).run(), "low n1 all 0-10, high n1 all 10-15");
  EXPECT_EQ(lone.on(kOneNode).summary().evictions, 1);
}

TEST(HistoryTrace, KeepsTheShapesAndStagesOfAGang) {
  RecordedHistory history;
  history.add("mpi", {{4, 0, 0.2, 100}, {2, 0.1, 0.2, 100}, {1, 20, 30, 110}}, 3);
  history.add("mpi", {{1, 200, 200.1, 210}, {1, 200, 200.1, 210}}, 2);
  EXPECT_EQ(history.on(kOneNode).run(),
            "mpi n1 0;1;2;3 0.1-100, mpi n1 4;5 0.1-100, mpi n1 6 20-100, mpi n1 0 200-210, "
            "mpi n1 1 200-210");
}

TEST(HistoryTrace, RestoresThePodsThatALargeRecordOmits) {
  RecordedHistory history;
  v1::WorkloadRecord& record = history.add("wide", {{8, 50, 51, 60}, {8, 50, 51, 60}}, 64);
  set_stamp(record.mutable_submitted(), 0);
  record.set_gpus(512);
  record.set_omitted_pods(126);
  const sim::Job job = history.on(kOneNode).read().jobs.at(0);
  EXPECT_EQ(history.on(kOneNode).read().epoch, kTraceZero);
  EXPECT_EQ(job.members.size(), 64U);
  EXPECT_EQ(job.members.back().spec.membership.minimum, 64);
}

TEST(HistoryTrace, CarriesWhatAPodAsksFor) {
  RecordedHistory history;
  v1::WorkloadRecord& record = history.add("a", {{0, 0}});
  record.set_queue("vision");
  record.set_owner("deployment/chat");
  record.set_preemptible("false");
  record.set_require_topology("rack");
  record.set_max_runtime_seconds(90.5);
  v1::PodShape& shape = *record.mutable_shapes(0);
  shape.mutable_resources()->insert(
      {{"amd.com/gpu", 2}, {"cpu", 1500}, {"memory", 1'000'001}, {"hugepages-2Mi", 4 << 20}});
  shape.mutable_node_selector()->insert({{"pool", "a"}, {"empty", ""}});
  (*shape.mutable_keys())["class"] = "inference";
  shape.set_require_locality("nvlink,numa");
  shape.add_tolerations("gpu=yes:NoSchedule");
  shape.add_tolerations(std::string(2000, 'x'));

  const PodSpec pod = history.on(kOneNode).read().jobs.at(0).members.at(0).spec;
  const Request expected{.resources = {2, 1500, 1'000'001, 1, {{"hugepages-2Mi", 4 << 20}}},
                         .vendor = GpuVendor::amd,
                         .locality = {.nvlink = true, .numa = true},
                         .spot = Spot::avoid,
                         .rules = {.selector = {{"pool", "a"}, {"empty", ""}},
                                   .tolerations = {{"gpu", "NoSchedule", "yes"}}},
                         .serves = true};
  EXPECT_TRUE(pod.request == expected) << history.trace();
  EXPECT_EQ(pod.membership.queue.name, "vision");
  EXPECT_EQ(pod.membership.service, "default/deployment/chat");
  EXPECT_EQ(pod.terms.runtime, 90500ms);
  EXPECT_FALSE(pod.terms.preemptible);
  EXPECT_EQ(pod.invalid, "");
}

TEST(HistoryTrace, KeepsNamesAsText) {
  for (const std::string name : {"=1+1", "-a", "a,\"b\"", "total", "'a", "#a", "007"}) {
    RecordedHistory history;
    history.add(name, {{1, 0, 0, 5}});
    EXPECT_EQ(history.on(kOneNode).run(), name + " n1 0 0-5");
    EXPECT_FALSE(mentions(history.trace(), "\n=") || mentions(history.trace(), "\n-"));
  }
}

}  // namespace
}  // namespace weft::cli
