// How placement and reservations keep racks whole, and how long a gang waits for one.
#include <gtest/gtest.h>

#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

constexpr const char* kTwoRacks = "sn,gpu,rack\na1,8,a\na2,8,a\nb1,8,b\nb2,8,b\n";

// The nodes of the job's runs, and when the first began.
std::string start_of(const Files& files, const std::string& job) {
  const Scenario scenario = files.read();
  std::string nodes;
  std::string start;
  for (const TableRow& row : list_placements(scenario, simulate(scenario, Policy::weft))) {
    if (row[0] != job) continue;
    nodes += row[1] + ' ';
    start = row[3];
  }
  return nodes + "at " + start;
}

struct RackCase {
  std::string name;
  std::string rows;  // With the columns below. The job in question is called x.
  std::string expected;
  std::string nodes = kTwoRacks;
};

void check_starts(const std::vector<RackCase>& cases) {
  const std::string header =
      "job_id,submission_time,duration,num_gpu,max_runtime,node_selector,pod_keys\n";
  for (const RackCase& each : cases) {
    EXPECT_EQ(start_of({each.nodes, header + each.rows}, "x"), each.expected) << each.name;
  }
}

// A row for a job that runs from the start on that node, and states its runtime.
std::string on(const std::string& node, int seconds, int gpus = 8) {
  return fmt::format("on-{0},0,{1},{2},{1},kubernetes.io/hostname={0},\n", node, seconds, gpus);
}

TEST(Racks, StayWholeWhereAJobHasTheChoice) {
  check_starts({
      {"a pod takes a broken rack", "b,0,99,8,,rack=b,\nx,1,9,1,,,\n", "b2 at 1"},
      {"so does a small gang", "b,0,99,8,,rack=b,\nx,1,9,16,,,\n", "b2 b3 at 1",
       "sn,gpu,rack\na1,8,a\na2,8,a\na3,8,a\nb1,8,b\nb2,8,b\nb3,8,b\n"},
      {"an NVLink domain is a domain too", "b,0,99,8,,nvidia.com/gpu.clique=b,\nx,1,9,8,,,\n",
       "b2 at 1", "sn,gpu,nvidia.com/gpu.clique\na1,8,a\na2,8,a\nb1,8,b\nb2,8,b\n"},
      {"long work joins long work", on("a1", 3600) + on("b1", 99000) + "x,1,9,8,90000,,\n",
       "b2 at 1"},
      {"short work joins short work", on("a1", 99000) + on("b1", 3600) + "x,1,9,8,3000,,\n",
       "b2 at 1"},
      {"expected runtimes count too",
       "a,0,99,8,,rack=a,expected-runtime=2d\nb,0,99,8,,rack=b,expected-runtime=1h\n"
       "x,1,9,8,,,expected-runtime=50m\n",
       "b2 at 1"},
      {"also on one node, with no racks",
       on("a1", 99000, 4) + on("b1", 3600, 4) + "x,1,9,2,3000,,\n", "b1 at 1",
       "sn,gpu\na1,8\nb1,8\n"},
      {"packing comes first", on("a1", 99000, 4) + on("b1", 3600) + "x,1,9,4,3000,,\n", "a1 at 1"},
  });
}

TEST(TopologyWait, IsBounded) {
  const std::string split = on("a1", 1000) + on("b1", 5000);
  const std::string unstated = "a,0,1000,8,,rack=a,\nb,0,5000,8,,rack=b,\n";
  check_starts({
      {"by default a gang that fits starts", split + "x,1,90000,16,90000,,\n", "a2 b2 at 1"},
      {"it gets a rack in time", split + "x,1,9,16,,,topology-wait=1h\n", "a1 a2 at 1000"},
      {"or else takes the wider place", split + "x,1,9,16,,,topology-wait=10m\n", "a2 b2 at 601"},
      {"also with no stated runtimes", unstated + "x,1,9,16,,,topology-wait=1h\n", "a1 a2 at 1000"},
      {"later work does not prolong the wait",
       unstated + "x,1,9,16,,,topology-wait=10m\nlater,2,9000,8,,,\n", "a2 b2 at 601"},
      {"nor does it take the rack", split + "x,1,9,16,,,topology-wait=1h\nlater,2,9000,8,,,\n",
       "a1 a2 at 1000"},
      {"an equal gang without the key does not wait",
       split + "w,1,9,16,,,topology-wait=1h\nx,2,9,16,9,,\n", "a2 b2 at 2"},
      {"a gang that no rack could hold waits only for the fewest", "x,1,9,24,,,topology-wait=1h\n",
       "a1 a2 b1 at 1"},
  });
}

TEST(TopologyWait, OfAQueueHeadIsAPartOfItsRuntime) {
  const std::string full = on("a1", 100) + on("b1", 100) + on("a2", 1000) + on("b2", 5000);
  check_starts({
      {"a long gang waits", full + "x,1,9,16,8000,,\n", "a1 a2 at 1000"},
      {"a short one does not", full + "x,1,9,16,3000,,\n", "a1 b1 at 100"},
      {"nor one that states no runtime", full + "x,1,9,16,,,\n", "a1 b1 at 100"},
      {"nor one that declines", full + "x,1,9,16,8000,,topology-wait=0\n", "a1 b1 at 100"},
  });
}

}  // namespace
}  // namespace weft::sim
