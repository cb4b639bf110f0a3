// The flags of `weft simulate` that run a second case.
#include "base/json.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

class SimulateTwoCases : public testing::Test {
 protected:
  SimulateTwoCases() {
    weft_.write("nodes.csv", "sn,gpu,model\nn1,8,NVIDIA-H100-80GB-HBM3\nn2,1,<i>\n");
    weft_.write("jobs.csv",
                "job_id,submission_time,duration,num_gpu,queue\na,0,3600,8,q\nb,0,3600,8,q\n");
    weft_.write("open.yaml", "queues: [{name: q}]");
    weft_.write("tight.yaml", "queues: [{name: q, limit: {gpu: 8}}]");
  }

  CommandResult simulate(const std::string& flags) const {
    return weft_.run("simulate --nodes nodes.csv --jobs - <jobs.csv --settings tight.yaml " +
                     flags);
  }

 private:
  Program weft_;
};

TEST_F(SimulateTwoCases, AppliesAllTheChangesToTheSecond) {
  const std::vector<std::tuple<std::string, int, double>> cases = {
      {"--compare open.yaml", 9, 3600},
      {"--add-nodes 1xH100", 17, 3600},
      {"--add-nodes 1xH100 --compare open.yaml --add-nodes 2xH100", 33, 0}};
  for (const auto& [flags, gpus, wait] : cases) {
    const JsonDocument json(simulate(flags + " -o json").output);
    const auto longest_wait = [](Json figures) {
      return (*figures["queues"].items().begin())["waitSeconds"]["max"].number();
    };
    const Json comparison = json.root()["comparison"];
    EXPECT_EQ(json.root()["gpus"].integer(), 9) << flags;
    EXPECT_EQ(longest_wait(comparison["before"]), 3600) << flags;
    EXPECT_EQ(comparison["after"]["gpus"].integer(), gpus) << flags;
    EXPECT_EQ(longest_wait(comparison["after"]), wait) << flags;
    EXPECT_EQ(comparison["after"]["gpuHoursUseful"].number(), 16) << flags;
  }
}

TEST_F(SimulateTwoCases, ShowsThemSideBySide) {
  const std::string flags = "--compare open.yaml --add-nodes 1xH100 '1x<i>'";
  const std::string text = simulate(flags).output;
  EXPECT_TRUE(mentions(text, R"(Took the settings from open.yaml. Added 1 node like "n1".)"));
  EXPECT_TRUE(mentions(text, "1.00 h -> 0 s"));
  const std::string page = simulate(flags + " --report -").output;
  for (const char* part : {"<td>1.00 h -&#62; 0 s</td>", R"(<polyline class="after")",
                           R"(<polyline class="fcfs")", "<td>&#60;i&#62;</td>"}) {
    EXPECT_TRUE(mentions(page, part));
  }
  EXPECT_FALSE(mentions(page, "<i>"));
}

TEST_F(SimulateTwoCases, RefusesABadChange) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--add-nodes 8xB200", R"(--add-nodes: there is no node of the model "B200")"},
      {"--add-nodes many", R"(--add-nodes: "many" is not a number of nodes)"},
      {"--compare missing.yaml", "missing.yaml"},
      {"--compare -", "only one file can be standard input"},
      {"--compare open.yaml --report open.yaml", "it is an input too"}};
  for (const auto& [flags, expected] : cases) {
    const CommandResult result = simulate(flags);
    EXPECT_EQ(result.status, 2) << flags;
    EXPECT_TRUE(mentions(result.errors, expected));
  }
}

}  // namespace
}  // namespace weft
