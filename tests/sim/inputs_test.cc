#include "base/text.h"
#include "codec/stored/snapshot.h"
#include "demo/manifest.h"
#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

std::string repeated(std::string_view row, std::size_t times) {
  std::string rows;
  for (std::size_t i = 0; i < times; ++i) {
    rows += replaced(std::string(row), "#", std::to_string(i));
  }
  return rows;
}

TEST(Csv, ReadsAsPeopleSaveIt) {
  const std::string clean = itp("a,0,1000,1\nb,5.5,20,2\n");
  const std::map<std::string, std::string> forms = {
      {"clean", clean},
      {"BOM and CRLF", "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n")},
      {"PowerShell", "#TYPE Job\r\n" + replaced(clean, "\n", "\r\n")},
      {"German Excel", "sep=;\n" + replaced(replaced(clean, ",", ";"), ".", ",")},
      {"tabs", replaced(clean, ",", "\t")},
      {"title and blanks", "My \"jobs, May\n,,,\n" + replaced(clean, "\n", "\n\n,,,\n")},
      {"typed", "Num GPU , Job-ID,DURATION,Submission Time\n 1, a ,1000,0\n# next\n2,b,20,5.5"},
      {"quoted", itp(R"("a","0", "1000","1")"
                     "\n"
                     R"("b","5.5","20","2",)")},
      {"pandas", ",job_id,submission_time,duration,num_gpu\n0,a,0.0,1e+03,1.0\n1,b,5.5,20.0,2.0"},
      {"joined", itp("a,0,1000,1\n") + itp("b,5.5,20,2\n")}};
  for (const auto& [name, jobs] : forms) {
    EXPECT_EQ(Files{.jobs = jobs}.run(Policy::fcfs), "a n1 0 0-1000, b n1 1;2 5.5-25.5") << name;
  }
}

TEST(Inputs, AreRefusedWithThePlace) {
  const std::string timed =
      "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\n";
  const std::vector<std::pair<Files, std::string>> cases = {
      {{.jobs = " \n"}, "jobs: it is empty"},
      {{.jobs = "a,0,10,1"}, "jobs: line 1: found no header"},
      {{.jobs = "job_id,submission_time,num_gpu"}, R"(lacks the column "duration")"},
      {{.jobs = "job_id,submission_time,duraton,num_gpu"},
       R"(column 3 (duraton): unknown column; did you mean "duration"?)"},
      {{.jobs = "job_id,duration,Duration"}, "column 3 (duration): the header has it twice"},
      {{.jobs = itp("\n\"a\nb\",0,1,1\nc,0,1,two")},
       R"(line 5, column 4 (num_gpu): "two" is not a plain number)"},
      {{.jobs = itp("a,0,1,1.5")}, R"("1.5" is not a whole number)"},
      {{.jobs = itp("a,0,1,1e30")}, "from 0 to 131072"},
      {{.jobs = itp("a,nan,1,1")}, "column 2 (submission_time)"},
      {{.jobs = itp("a,0,-1,1")}, R"(column 3 (duration): "-1" is not a number of seconds)"},
      {{.jobs = itp("a,0,\"1,000\",1")}, R"("1,000" is ambiguous)"},
      {{.jobs = itp("a,0,,1")}, "column 3 (duration): it is empty"},
      {{.jobs = itp("a,0,1")}, "line 2, column 4 (num_gpu): the row has 3 cells"},
      {{.jobs = itp("a,0,1,000,1")}, "line 2, column 5: the row has 5 cells"},
      {{.jobs = itp("\"a,0,1,1\n")}, "line 2, column 1 (job_id): its quote is never closed"},
      {{.jobs = itp("\"a\"b,0,1,1\n")},
       "line 2, column 1 (job_id): text follows its closing quote"},
      {{.jobs = openb("a,12.000,1,1,500,")}, R"("12.000" is ambiguous)"},
      {{.jobs = openb("a,1,1,2,500,")}, "column 5 (gpu_milli): a share must fit on one GPU"},
      {{.jobs = openb("a,1,1,1,0,")}, "from 1 to 1000"},
      {{.jobs = openb("a,1,1,1,500,"), .mode = Mode::replay}, "lacks creation_time"},
      {{.jobs = timed + "a,1,1,1,500,9,8"}, "column 7 (deletion_time): it is before"},
      {{.jobs = timed + "a,1,1,1,500,,8"}, "column 6 (creation_time): it is empty"},
      {{.nodes = "sn,gpu\n"}, "nodes: it has no nodes"},
      {{.nodes = "sn,gpu\na,8\na,8"}, R"(line 3, column 1 (sn): "a" is listed twice)"},
      {{.nodes = "sn,gpu\na,8\nTotal,8"}, "line 3, column 1 (sn): this looks like a row of totals"},
      {{.nodes = "sn,gpu\na,65"}, "from 0 to 64"},
      {{.nodes = "sn,gpu,cpu\na,8,64"}, R"(did you mean "cpu_milli"?)"},
      {{.nodes = "sn,gpu\n" + repeated("n#,0\n", kMaxNodes + 1)}, "the limit is 20000 nodes"},
      {{.nodes = "kind: Node\nmetadata: {name: a}"}, "line 1: it needs status.allocatable"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(mentions(refusal_of([&] { each.first.read(); }), each.second));
  }
}

TEST(Inputs, NestTheLevels) {
  const std::vector<std::pair<Files, std::string>> cases = {
      {{"sn,gpu,rack,spine\na,8,r1,s1\nb,8,r2,s1\nc,8,r3,s2"}, "spine rack"},
      // Each spine has racks of the same names, so only the columns' order can tell.
      {{"sn,gpu,spine,rack\na,8,s1,r1\nb,8,s1,r2\nc,8,s2,r1\nd,8,s3,r2"}, "spine rack"},
      {{"sn,gpu,network.topology.nvidia.com/leaf,empty\na,8,r1,"}, "rack"},
      {{.nodes = "sn,gpu,pool,Rack\na,8,p,r1", .settings = "levels: [{name: rack, label: x/r}]"},
       "rack"}};
  for (const auto& [files, expected] : cases) {
    const Scenario scenario = files.read();
    std::vector<std::string> names;
    for (const Level& level : scenario.settings.levels) {
      names.push_back(level.name);
      EXPECT_TRUE(scenario.nodes.front().labels.contains(level.label)) << files.nodes;
    }
    EXPECT_EQ(join(names, " "), expected) << files.nodes;
  }
}

TEST(Inputs, MayBeManifests) {
  const Files files{.nodes = R"(
apiVersion: v1
kind: Node
metadata: {name: n1}
status: {capacity: {cpu: 8, memory: 8Gi, nvidia.com/gpu: 2}})",
                    .jobs = R"(
apiVersion: batch/v1
kind: Job
metadata: {name: train, annotations: {weft.scheduler/gang: train}}
spec:
  parallelism: 2
  template:
    metadata: {annotations: {weft.scheduler/max-runtime: 1m}}
    spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}
---
)" + Manifest::pod("serve", 1).json()};
  EXPECT_EQ(files.run(),
            "default/train n1 0 0-60, default/train n1 1 0-60, default/serve n1 0 60-");
}

TEST(Inputs, MayBeASnapshot) {
  const std::map<std::string_view, std::vector<Manifest>> objects = {
      {collections::kNodes, {Manifest::node("n1", 4)}},
      {collections::kPods,
       {Manifest::pod("runs", 3)
            .key("gpus", "1,2,3")
            .merge(R"({"metadata":{"uid":"1"},"spec":{"nodeName":"n1"}})"),
        Manifest::pod("waits", 2).merge(R"({"metadata":{"uid":"2"}})")}}};
  const std::string snapshot = snapshot_with(objects);
  for (const Policy policy : {Policy::weft, Policy::best_fit}) {
    EXPECT_EQ((Files{snapshot, itp("a,0,10,1\nb,0,10,1")}.run(policy)),
              "a n1 0 0-10, b n1 0 10-20");
    EXPECT_EQ((Files{snapshot, snapshot}.run(policy)),
              "default/runs n1 0;1;2 0-, default/waits NoRoom");
  }
}

}  // namespace
}  // namespace weft::sim
