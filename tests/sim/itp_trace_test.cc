// The optional columns of an ITP trace.
#include "base/text.h"
#include "codec/stored/snapshot.h"
#include "demo/hardware.h"
#include "demo/manifest.h"
#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

std::string itp_with(std::string_view columns, std::string_view rows) {
  return fmt::format("job_id,submission_time,duration,num_gpu,{}\n{}", columns, rows);
}

struct TraceCase {
  std::string name;
  Files files;
  std::string expected;
};

TEST(ItpTrace, StatesRuntimesOnlyWhereItSaysSo) {
  const std::string two = "sn,gpu\nn1,8\nn2,8";
  const auto with_short = [&](std::string_view stated) {
    return Files{two, itp_with("max_runtime,user",
                               fmt::format("a,0,100,8,100,ann\ngang,1,10,16,,bob\nshort,3,50,8,{},",
                                           stated))};
  };
  EXPECT_TRUE(mentions(with_short("60").run(), "short n2 all 3-53"));
  EXPECT_TRUE(mentions(with_short("").run(), "short n1 all 110-160"));
  EXPECT_TRUE(mentions(with_short("500").run(), "short n1 all 110-160"));
  EXPECT_EQ(Files{.jobs = itp_with("max_runtime", "over,0,100,8,30")}.run(), "over n1 all 0-30");
  EXPECT_EQ(Files{.jobs = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,"
                          "max_runtime\nover,0,0,1,1000,0,100,30"}
                .run(),
            "over n1 0 0-30");
}

TEST(ItpTrace, DescribesPodsAndGangs) {
  const std::string racks = "sn,gpu,rack\nn1,8,r1\nn2,8,r2\nn3,8,r2";
  const std::string tainted =
      Manifest::node("n1", 8)
          .key("topology", bridged_pairs_server())
          .offer(kGpuPercent, 800)
          .merge(R"({"spec":{"taints":[{"key":"gpu","value":"yes","effect":"NoSchedule"}]}})")
          .json();
  const std::vector<TraceCase> cases = {
      {"GPUs are split evenly",
       {.jobs = itp_with("num_pods", "a,0,5,4,2")},
       "a n1 0;1 0-5, a n1 2;3 0-5"},
      {"a gang waits for a member that comes later",
       {.jobs = itp_with("gang_id", "a,4,5,1,g\nb,1,1,8,\na,0,5,2,g")},
       "b n1 all 1-2, a n1 2 4-9, a n1 0;1 4-9"},
      {"a member that comes after the others have ended still runs",
       {.jobs = itp_with("gang_id,num_pods,min_pods", "a,0,5,2,g,2,2\na,60,5,1,g,1,2")},
       "a n1 0 0-5, a n1 1 0-5, a n1 0 60-65"},
      {"a rack is required",
       {racks,
        itp_with("pod_keys", "a,0,5,16,require-topology=rack\nb,9,5,24,require-topology=rack")},
       "a n2 all 0-5, a n3 all 0-5, b Topology"},
      {"labels and CPU count",
       {"sn,gpu,cpu_milli,rack\nn1,8,4000,r1\nn2,8,4000,r2",
        itp_with("resources,node_selector", "a,0,5,1,cpu=3,rack=r2\nb,1,5,1,cpu=1500m, rack = r2")},
       "a n2 0 0-5, b n2 0 5-10"},
      {"taints count",
       {tainted, itp_with("tolerations",
                          "a,0,1,8,gpu=yes:NoSchedule\nb,2,1,8,gpu\nc,4,1,8,*\n"
                          "d,6,1,8,gpu=no\ne,8,1,8,gpu:NoExecute\nf,9,1,8,")},
       "a n1 all 0-1, b n1 all 2-3, c n1 all 4-5, d NoRoom, e NoRoom, f NoRoom"},
      {"shares and locality count",
       {tainted, itp_with("tolerations,resources,pod_keys",
                          "a,0,9,0,*,weft.scheduler/gpu-percent=101,\n"
                          "b,1,9,4,*,,weft.scheduler/require-locality=nvlink\n"
                          "c,2,9,2,*,,require-locality=nvlnk")},
       "a Invalid, b Topology, c Invalid"}};
  for (const TraceCase& each : cases) EXPECT_EQ(each.files.run(), each.expected) << each.name;
}

TEST(ItpTrace, ReplaysWhatDidNotFinishUnderEveryPolicy) {
  const auto history = [](std::string_view rows) {
    return Files{.jobs = itp_with("max_runtime,last_state,last_seen", rows)};
  };
  const std::vector<TraceCase> cases = {
      {"the replay stops when the history was written",
       history("a,0,50,8,3600,running,50\nb,1,,8,,waiting,50"), "a n1 all 0-, b waits"},
      {"but not before the jobs of known length end",
       history("a,0,50,8,100,running,50\nb,1,10,8,,ended,\nc,2,,8,,waiting,50"),
       "a n1 all 0-100, b n1 all 100-110, c n1 all 110-"},
      {"a job that was deleted while it waited leaves the line",
       history("a,0,10,4,,,\ngone,1,,8,,withdrawn,5\nb,6,1,4,,,"),
       "a n1 0;1;2;3 0-10, b n1 4;5;6;7 6-7, gone Withdrawn"},
      {"and runs until then if it can", history("gone,1,,8,,withdrawn,5"), "gone n1 all 1-5"},
      {"a job that is not evicted this time stays until it was", history("a,0,3,8,,evicted,10"),
       "a n1 all 0-10"},
      {"an invalid job never runs", history("a,0,,1,,invalid,"), "a Invalid"}};
  for (const TraceCase& each : cases) {
    for (const Policy policy : {Policy::weft, Policy::best_fit, Policy::fcfs}) {
      EXPECT_EQ(replaced(each.files.run(policy), "NoRoom", "waits"), each.expected)
          << each.name << ", " << name_of(policy);
    }
  }
  const Summary running = history("a,0,1800,8,7200,running,1800").summary();
  EXPECT_EQ(running.span, 30min);
  EXPECT_NEAR(running.gpu_hours_useful, 4, 1e-9);
}

TEST(ItpTrace, MeetsWindowsAndBudgetsOnItsOwnCalendar) {
  const std::string zero = "2027-01-31T00:00:00Z";
  const std::string budget = "queues: [{name: default, budget: {gpuHours: 4, per: month}}]";
  const std::vector<TraceCase> cases = {
      {"a job waits for the end of maintenance",
       {"sn,gpu,rack\nn1,8,r3", itp_with("time_zero", "a,0,7200,8," + zero),
        "windows: [{name: w, nodeSelector: {rack: r3}, from: 2027-01-31T01:00:00Z, "
        "until: 2027-01-31T12:00:00Z}]"},
       "a n1 all 43200-50400"},
      {"or for the next month's budget",
       {.jobs = itp_with("time_zero", "a,0,3600,8," + zero + "\nb,7200,10,8,"), .settings = budget},
       "a n1 all 0-3600, b n1 all 86400-86410"},
      {"a job that never ends does not keep the replay going",
       {.jobs = itp_with("time_zero,last_state", "a,0,,8," + zero + ",running"),
        .settings = budget},
       "a n1 all 0-"}};
  for (const TraceCase& each : cases) EXPECT_EQ(each.files.run(), each.expected) << each.name;
}

TEST(ItpTrace, DoesNotBringBackWhatWasEvictedForGood) {
  const Files files{.jobs = itp_with("max_runtime,priority,last_state,last_seen",
                                     "low,0,10,8,,0,evicted,10.1\nhigh,10,5,8,,1,ended,")};
  EXPECT_EQ(files.run(), "low n1 all 0-10, high n1 all 10-15");
  EXPECT_EQ(files.summary().cut_off, 1);
}

TEST(ItpTrace, TakesThePlaceOfTheSnapshotsPodsOnlyIfItRecordsThem) {
  const auto bound = [](const std::string& name, std::string_view gpus) {
    return Manifest::pod(name, 1)
        .key("gpus", gpus)
        .merge(fmt::format(R"({{"metadata":{{"uid":"{}"}},"spec":{{"nodeName":"n1"}}}})", name));
  };
  const std::map<std::string_view, std::vector<Manifest>> objects = {
      {collections::kNodes, {Manifest::node("n1", 8)}},
      {collections::kPods,
       {bound("lone", "0"), bound("w-0", "1").in_gang("g", 1), bound("unrecorded", "2"),
        bound("foreign", "3").merge(R"({"spec":{"schedulerName":"other"}})")}}};
  const std::string snapshot = snapshot_with(objects);
  const auto residents = [&](std::string_view state) {
    const Files files{snapshot, itp_with("last_state", fmt::format("lone,0,1,1,{0}\ng,0,1,1,{0}\n"
                                                                   "foreign,0,1,1,{0}",
                                                                   state))};
    const Scenario scenario = files.read();
    std::string names;
    for (const PodSpec& pod : scenario.residents) names += pod.ref.name + ' ';
    return names;
  };
  EXPECT_EQ(residents("running"), "unrecorded foreign ");
  EXPECT_EQ(residents(""), "lone w-0 unrecorded foreign ");
}

TEST(ItpTrace, IsRefusedWithThePlace) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"max_runtme", "5", R"(unknown column; did you mean "max_runtime"?)"},
      {"gang_id,namespace", "g,ml\na,2,10,4,g,ML",
       R"(line 3, column 5 (gang_id): the gang's earlier rows are in the namespace "ml", not "ML")"},
      {"max_runtime", "0", "column 5 (max_runtime): it is 0; leave it empty"},
      {"max_runtime", "2h", R"("2h" is not a plain number)"},
      {"num_pods", "3", "column 5 (num_pods): it must divide num_gpu"},
      {"resources", "cpu", R"(line 2, column 5 (resources): "cpu" is not of the form NAME=VALUE)"},
      {"resources", "cpu=1 memory=2Gi", R"(join them with "|")"},
      {"resources", "cpu=many", R"(column 5 (resources): "cpu": )"},
      {"resources", "nvidia.com/gpu=2", "but num_gpu gives each pod 4"},
      {"node_selector", "a=1|a=2", R"("a" is given twice)"},
      {"tolerations", "gpu:NoShedule", R"(did you mean "NoSchedule"?)"},
      {"pod_keys", "gang-size=4", "gang-size belongs in the column min_pods"},
      {"last_state", "runing", R"(did you mean "running"?)"},
      {"last_state", "withdrawn", "a withdrawn job needs last_seen"},
      {"last_seen", "1", "it is before submission_time"},
      {"time_zero", "yesterday", "column 5 (time_zero): "}};
  for (const auto& [column, cell, expected] : cases) {
    const Files files{.jobs = itp_with(column, "a,2,10,4," + cell)};
    EXPECT_TRUE(mentions(refusal_of([&] { files.read(); }), expected));
  }
}

TEST(ItpTrace, OnlyNotesOtherPeoplesColumns) {
  const Files files{.jobs = itp_with("node,users,cpu_milli,status", "a,0,10,1,n7,2,999,Killed")};
  EXPECT_EQ(files.run(), "a n1 0 0-10");
  const std::string notes = join(files.read().notes, "\n");
  for (const char* part :
       {R"("node" is ignored)", R"("users" is ignored)", "cpu_milli is ignored"}) {
    EXPECT_TRUE(mentions(notes, part));
  }
}

TEST(GpuSpec, MatchesWholeWordsOfTheProduct) {
  const std::string nodes =
      "sn,gpu,model\nh,1,NVIDIA-H100-80GB-HBM3\nl,1,NVIDIA-L40S\nt,1,Tesla T4";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"H100", "a h 0 0-1"},  {"h100-80gb", "a h 0 0-1"}, {"NVIDIA-L40S", "a l 0 0-1"},
      {"L4|T4", "a t 0 0-1"}, {"L4", "a NeverFits"},      {"H10", "a NeverFits"}};
  for (const auto& [spec, expected] : cases) {
    const Files files{nodes, itp_with("gpu_spec", "a,0,1,1," + spec)};
    EXPECT_EQ(files.run(), expected) << spec;
    EXPECT_EQ(files.run(Policy::spread), expected) << spec;
  }
  EXPECT_EQ((Files{nodes, openb("a,0,0,1,500,H100")}.run()), "a h 0 0-");
  EXPECT_EQ((Files{nodes, itp_with("gpu_spec", "a,0,1,1,L4|T4\nb,0,1,1,L4")}.read().notes),
            std::vector<std::string>{R"(The gpu_spec "L4" matches no node; the nodes have )"
                                     R"("NVIDIA-H100-80GB-HBM3", "NVIDIA-L40S", "Tesla T4".)"});

  const std::string amd = Manifest::node("m", 0)
                              .offer("amd.com/gpu", 1)
                              .label("amd.com/gpu.product-name", "AMD_Instinct_MI300X_OAM")
                              .json();
  EXPECT_EQ((Files{amd, itp_with("gpu_spec", "a,0,1,1,MI300X")}.run()), "a m 0 0-1");
}

}  // namespace
}  // namespace weft::sim
