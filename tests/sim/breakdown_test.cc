#include "base/text.h"
#include "sim/breakdown_tables.h"
#include "tests/sim/simulation.h"

namespace weft::sim {
namespace {

std::string without_header(const std::vector<TableRow>& rows) {
  std::string text;
  for (const TableRow& row : std::span(rows).subspan(1)) text += join(row, "|") + '\n';
  return text;
}

// The borrower loses an hour on the H100s, and starts over once the owner is done.
Files two_teams() {
  return {"sn,gpu,model\nh,8,H100\nl,2,L4\ncpu,0,",
          "job_id,submission_time,duration,num_gpu,gpu_spec,queue,namespace\n"
          "borrower,0,7200,8,H100,b,\nowner,3600,3600,8,H100,,team-a\nsmall,0,3600,1,L4,b,\n"
          "lost,0,1,1,,nowhere,",
          "queues: [{name: a, namespaces: [team-a], guaranteed: {gpu/H100: 8}}, {name: b}]"};
}

TEST(Breakdown, KeepsLostWorkApartByQueueAndModel) {
  const std::array summary = {two_teams().summary()};
  EXPECT_EQ(without_header(tabulate_queues(Mode::replay, summary)),
            "a|1|1|0 s|0 s|0|8.0|0.0\nb|2|2|0 s|0 s|1|17.0|8.0\nnowhere|1|0|-|-|0|0.0|0.0\n");
  EXPECT_EQ(without_header(tabulate_models(Mode::replay, summary)),
            "H100|8|100.0%|2|0 s|0 s|1|24.0|8.0\nL4|2|12.5%|1|0 s|0 s|0|1.0|0.0\n");
  EXPECT_NEAR(summary[0].gpu_hours_useful, 25, 1e-9);
  EXPECT_NEAR(summary[0].gpu_hours_useful + summary[0].gpu_hours_lost,
              summary[0].allocation / 100 * 10 * 4, 1e-9);
}

TEST(Breakdown, ShowsBothCasesWhereTheyDiffer) {
  Files other = two_teams();
  other.settings = "queues: [{name: b}]";
  const std::array cases = {two_teams().summary(), other.summary()};
  const std::string table = without_header(tabulate_queues(Mode::replay, cases));
  EXPECT_TRUE(mentions(table, "a|1 -> -|1 -> -|"));
  EXPECT_TRUE(mentions(table, "b|2|2|0 s|0 s|1 -> 0|17.0|8.0 -> 0.0\n"));
  EXPECT_TRUE(mentions(table, "default|- -> 1|- -> 1|- -> 1.00 h|"));
}

TEST(Breakdown, CountsWhatAFillAllocated) {
  const std::array summary = {Files{.jobs = openb("a,0,0,1,400,\nb,0,0,8,1000,")}.summary()};
  EXPECT_EQ(without_header(tabulate_queues(Mode::fill, summary)), "default|2|1|0.4\n");
  EXPECT_EQ(without_header(tabulate_models(Mode::fill, summary)), "(unknown)|8|5.0%|1\n");
}

}  // namespace
}  // namespace weft::sim
