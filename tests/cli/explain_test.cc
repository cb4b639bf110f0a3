#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// A gang of 32 fills four nodes, and the pods "a" and "b" wait.
class Explaining : public testing::Test {
 protected:
  Explaining() {
    std::vector<std::string> nodes;
    std::vector<std::string> pods = {pod("a", "", ""), pod("b", "", "")};
    for (int i = 0; i < 32; ++i) {
      if (i % 8 == 0) {
        nodes.push_back(fmt::format(
            R"({{"metadata":{{"name":"n{}"}},"status":{{"allocatable":{{"nvidia.com/gpu":"8","pods":"110"}}}}}})",
            i / 8));
      }
      pods.push_back(
          pod(fmt::format("train-{}", i), fmt::format("n{}", i / 8),
              fmt::format(R"("weft.scheduler/gang":"train","weft.scheduler/gang-size":"32",
            "weft.scheduler/bound-gang":"train","weft.scheduler/gpus":"{}")",
                          i % 8)));
    }
    program_.write("full.json", snapshot_of(join(nodes, ","), join(pods, ",")));
  }

  static std::string pod(const std::string& name, const std::string& node,
                         const std::string& keys) {
    return fmt::format(
        R"({{"metadata":{{"name":"{0}","uid":"{0}","namespace":"default","annotations":{{{2}}},
        "creationTimestamp":"2026-03-10T11:00:00Z"}},"spec":{{"schedulerName":"weft","nodeName":"{1}",
        "containers":[{{"resources":{{"limits":{{"nvidia.com/gpu":"{3}"}}}}}}]}}}})",
        name, node, keys, node.empty() ? 8 : 1);
  }
  CommandResult run(const std::string& words) const {
    return program_.run(words + " -n default --snapshot full.json");
  }

  Program program_;
};

TEST_F(Explaining, TakesSeveralNames) {
  for (const char* names : {"a b", "pods a b", "pod/a default/b", "a b a"}) {
    const CommandResult result = run(fmt::format("explain {}", names));
    EXPECT_EQ(result.status, 0) << result.errors;
    EXPECT_TRUE(result.output.starts_with("Pod:        default/a\n")) << result.output;
    EXPECT_EQ(std::ranges::count(split(result.output, '\n'), "Pod:        default/b"), 1) << names;
  }
  const CommandResult partly = run("explain a nonesuch");
  EXPECT_EQ(partly.status, 2);
  EXPECT_TRUE(mentions(partly.output, "default/a"));
  EXPECT_TRUE(mentions(partly.errors, R"(has no pod "nonesuch")"));
  EXPECT_EQ(run("explain train-0 train-31").output, run("explain gang train").output);
}

TEST_F(Explaining, SpeaksOfJobsAndWraps) {
  EXPECT_TRUE(mentions(run("explain train").output, "train-0 and 31 more  Running  32"));
  EXPECT_TRUE(mentions(run("explain a").output, "default/gang/train ("));
  for (const char* name : {"train", "a", "b"}) {
    const std::string text = run(fmt::format("explain {}", name)).output;
    EXPECT_LT(std::ranges::count(text, '\n'), 16) << text;
    for (const std::string_view line : split(text, '\n')) EXPECT_LE(line.size(), 100U) << line;
  }
}

TEST_F(Explaining, ListsJobsAndSaysThatTheHistoryIsEmpty) {
  const std::string text = run("jobs").output;
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  ASSERT_EQ(lines.size(), 4U) << text;
  EXPECT_TRUE(mentions(lines[1], "Waiting  NoRoom"));
  EXPECT_TRUE(mentions(lines[3], "n0 and 3 more"));
  EXPECT_TRUE(mentions(run("history").errors, "the history has no such workloads"));
  EXPECT_TRUE(mentions(run("history --since yesterday").errors, "--since"));
  EXPECT_EQ(run("history train").status, 2);
}

}  // namespace
}  // namespace weft
