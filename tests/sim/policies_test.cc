#include <random>
#include <utility>

#include "sim/report.h"
#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

constexpr std::array kPolicies = {Policy::weft, Policy::best_fit, Policy::spread, Policy::fcfs};

struct Case {
  std::string name;
  Files files;
  std::string expected;
  Policy policy = Policy::weft;
};

std::string with_queues(std::string_view rows) {
  return "job_id,submission_time,duration,num_gpu,queue,priority\n" + std::string(rows);
}

TEST(Simulate, EveryPolicyObeysTheTrace) {
  const std::string one_card = "sn,cpu_milli,memory_mib,gpu,model\nn1,4000,1024,1,T4";
  const std::vector<Case> cases = {
      {"shares are exact",
       {one_card, openb("a,0,0,1,333,\nb,0,0,1,333,\nc,0,0,1,333,\nd,0,0,1,2,\ne,0,0,1,1,")},
       "a n1 0 0-, b n1 0 0-, c n1 0 0-, e n1 0 0-, d NoRoom"},
      {"CPU, memory and models count",
       {one_card,
        openb("a,4001,0,0,0,\nb,0,1025,0,0,\nc,0,0,1,1000,A10\nd,4000,1024,1,1000,A10|T4")},
       "d n1 0 0-, a NoRoom, b NoRoom, c NoRoom"},
      {"a gang is dropped whole",
       {.jobs = itp("a,3,1,16\nb,2,1,8"), .mode = Mode::fill},
       "b n1 all 2-, a NoRoom"},
      {"jobs come by their times, and capacity passes on at once",
       {.jobs = itp("late,5,10,8\nbrief,0,0,8\nlate,0,10,8")},
       "brief n1 all 0-0, late n1 all 0-10, late n1 all 10-20"},
      {"what can never fit blocks nothing",
       {.jobs = itp("huge,0,10,16\na,1,10,8")},
       "a n1 all 1-11, huge NeverFits"},
      {"years pass quickly",
       {.jobs = itp("a,0,1000000000,8\nb,1,1,8")},
       "a n1 all 0-1000000000, b n1 all 1000000000-1000000001"},
      {"openb runs from its scheduling to its deletion, or for ever",
       {one_card,
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time,scheduled_time\n"
        "a,0,0,1,1000,0,30,20\nb,0,0,1,1000,1,6,\nc,0,0,1,1000,2,,\nd,0,0,1,1000,3,9,"},
       "a n1 0 0-10, b n1 0 10-15, c n1 0 15-, d NoRoom"}};
  for (const Case& each : cases) {
    for (const Policy policy : kPolicies) {
      EXPECT_EQ(each.files.run(policy), each.expected) << each.name << ", " << name_of(policy);
    }
  }
}

TEST(Simulate, PoliciesDiffer) {
  const std::string two = "sn,gpu\nn1,8\nn2,8";
  const Files line{two, itp("a,0,100,8\ngang,1,10,16\nlong,2,200,8\nshort,3,50,8")};
  const Files pair{two, openb("a,0,0,1,1000,\nb,0,0,1,1000,")};
  const std::vector<Case> cases = {
      {"weft backfills only what ends in time", line,
       "a n1 all 0-100, short n2 all 3-53, gang n1 all 100-110, gang n2 all 100-110, "
       "long n1 all 110-310"},
      {"fcfs lets none pass", line,
       "a n1 all 0-100, gang n1 all 100-110, gang n2 all 100-110, long n1 all 110-310, "
       "short n2 all 110-160",
       Policy::fcfs},
      {"best fit lets all pass", line,
       "a n1 all 0-100, long n2 all 2-202, short n1 all 100-150, gang n1 all 202-212, "
       "gang n2 all 202-212",
       Policy::best_fit},
      {"best fit packs", pair, "a n1 0 0-, b n1 1 0-", Policy::best_fit},
      {"spread does not", pair, "a n1 0 0-, b n2 0 0-", Policy::spread},
      {"an evicted gang starts over",
       {two, with_queues("low,0,100,16,,0\nhigh,10,5,16,,1")},
       "low n1 all 0-10, low n2 all 0-10, high n1 all 10-15, high n2 all 10-15, low n1 all 15-115, "
       "low n2 all 15-115"},
      {"a guarantee is reclaimed once minRuntime has passed",
       {.jobs = with_queues("borrower,0,9000,8,b,\nowner,10,5,8,a,"),
        .settings = "queues: [{name: a, guaranteed: {gpu: 8}}, {name: b, minRuntime: 2h}]"},
       "borrower n1 all 0-7200, owner n1 all 7200-7205, borrower n1 all 7205-16205"},
      {"what outruns maxRuntime does not come back",
       {.jobs = with_queues("a,0,9000,8,q,"), .settings = "queues: [{name: q, maxRuntime: 1h}]"},
       "a n1 all 0-3600"},
      {"limits hold in a replay",
       {two, with_queues("a,0,10,8,q,\nb,0,10,8,q,\nc,0,10,16,q,\nd,0,1,1,nowhere,"),
        "queues: [{name: q, limit: {gpu: 8}}]"},
       "a n1 all 0-10, b n1 all 10-20, c OverQuota, d Invalid"},
      {"and in a fill",
       {two, with_queues("a,0,10,8,q,\nb,0,10,8,q,\nd,0,1,1,nowhere,"),
        "queues: [{name: q, limit: {gpu: 8}}]", Mode::fill},
       "a n1 all 0-, b OverQuota, d Invalid"}};
  for (const Case& each : cases) EXPECT_EQ(each.files.run(each.policy), each.expected) << each.name;
}

// Fails if a GPU has two owners at once, or a job is not run whole, in time and for its duration.
void audit(const Scenario& scenario, const Outcome& outcome) {
  std::map<std::pair<NodeId, GpuIndex>, Duration> busy_until;
  std::map<std::size_t, std::int64_t> parts;
  std::map<std::size_t, Duration> starts;
  for (const sim::Run& run : outcome.runs) {
    const Job& job = scenario.jobs[run.job];
    for (const GpuIndex gpu : run.gpus) {
      EXPECT_LE(std::exchange(busy_until[{run.node, gpu}], run.end), run.start) << job.name;
    }
    EXPECT_GE(run.start, job.submitted) << job.name;
    if (run.evicted) continue;
    parts[run.job] += run.gpus.size() * kWholeGpu;
    EXPECT_EQ(starts.try_emplace(run.job, run.start).first->second, run.start) << job.name;
    EXPECT_EQ(run.end - run.start, job.members.front().runs_for) << job.name;
  }
  for (std::size_t job = 0; job < scenario.jobs.size(); ++job) {
    EXPECT_EQ(parts[job], scenario.jobs[job].gpu_parts) << scenario.jobs[job].name;
  }
}

TEST(Simulate, RunsEveryJobOfARandomTraceWhole) {
  constexpr std::array kSizes = {1, 1, 2, 4, 8, 12, 16, 32};
  std::mt19937 random(1);
  std::string rows;
  for (int i = 0; i < 300; ++i) {
    rows += fmt::format("j{},{},{},{},,{}\n", i, random() % 500 * 10, random() % 20 * 10,
                        kSizes.at(random() % kSizes.size()), random() % 3);
  }
  const Files files{"sn,gpu,rack\na,8,1\nb,8,1\nc,8,2\nd,8,2\ne,4,2", with_queues(rows)};
  const Scenario scenario = files.read();
  for (const Policy policy : kPolicies) audit(scenario, simulate(scenario, policy));
  EXPECT_GT(files.summary().evictions, 0);
  EXPECT_EQ(files.run(), files.run());
}

TEST(Summary, MeasuresWaitsAndAllocation) {
  const Summary replay = Files{.jobs = itp("a,100,10,8\nb,100,10,4\nc,130,10,4")}.summary();
  EXPECT_EQ(replay.mean_wait(), 3333ms);
  EXPECT_EQ(replay.wait_at(50), 0s);
  EXPECT_EQ(replay.wait_at(100), 10s);
  EXPECT_EQ(replay.span, 40s);
  EXPECT_NEAR(replay.allocation, 50, 1e-9);

  const Summary fill = Files{.jobs = openb("a,0,0,1,400,\nb,0,0,8,1000,")}.summary();
  EXPECT_EQ(fill.placed, 1);
  EXPECT_NEAR(fill.allocation, 5, 1e-9);
  EXPECT_NEAR(fill.allocation_curve.back().x, 105, 1e-9);
}

TEST(Summary, CountsTheWorkThatWasLost) {
  const Files files{.jobs = itp("a,0,9000,8"),
                    .settings = "queues: [{name: default, maxRuntime: 1h}]"};
  EXPECT_EQ(files.summary().cut_off, 1);
  EXPECT_NEAR(files.summary().gpu_hours_lost, 8, 0.01);
}

TEST(Summary, WarnsOfLevelsThatMayNotBeMeant) {
  const Files absent{.nodes = "sn,gpu,rack\na,8,1\nb,8,1",
                     .jobs = itp("two,0,1,16"),
                     .settings = "levels: [{name: leaf, label: x/leaf}]"};
  EXPECT_TRUE(mentions(absent.read().notes.at(0), R"(No node has the level "leaf")"));
  EXPECT_EQ(absent.summary().locality.front().level, "node");
  const Files odd{.nodes = "sn,gpu,Rack,remarks\na,8,1,new"};
  ASSERT_EQ(odd.read().notes.size(), 1U);
  EXPECT_TRUE(mentions(odd.read().notes[0], R"("remarks" is treated as a network level)"));
}

TEST(Summary, CountsGangsInTheFewestRacks) {
  const Files files{"sn,gpu,rack\na,8,1\nb,8,2\nc,8,1\nd,8,2", itp("two,0,1,16\nthree,5,1,24")};
  const Tightness by_weft = files.summary().locality.front();
  EXPECT_EQ(by_weft.describe(), "Gangs in the fewest racks");
  EXPECT_EQ(by_weft.percent(), 100);
  EXPECT_EQ(files.summary(Policy::best_fit).locality.front().percent(), 50);
}

TEST(Report, KeepsNamesAsTextAndDrawsEvenNothing) {
  for (const Mode mode : {Mode::fill, Mode::replay}) {
    for (const std::string rows : {"<i>,0,1,64\na,0,5,16\nb,0,5,1", "<i>,0,0,64", "a,0,0,1", ""}) {
      const Files files{"sn,gpu,<i>\nn1,8,x\nn2,8,x", itp(rows), "", mode};
      const std::string page = write_report(
          files.read(), std::array{files.summary(), files.summary(Policy::fcfs)}, "<i>");
      EXPECT_TRUE(mentions(page, "<polyline class=\"fcfs\""));
      EXPECT_TRUE(mentions(page, "&#60;i&#62;"));
      for (const char* unwanted : {"<i>", "nan", "inf", "http"}) {
        EXPECT_FALSE(mentions(page, unwanted)) << rows;
      }
    }
  }
}

}  // namespace
}  // namespace weft::sim
