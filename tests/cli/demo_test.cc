// The demo's output on the planner alone. tests/e2e runs the same demo on a real control plane.
#include <gtest/gtest.h>

#include "base/text.h"
#include "tests/cli/program.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Each scene's text, from its numbered title to the next title.
std::vector<std::string> play_demo_scenes() {
  const CommandResult demo = Program().run("demo --planner-only");
  EXPECT_EQ(demo.status, 0) << demo.errors;
  std::vector<std::string> scenes;
  for (const std::string_view line : split(trim(demo.output), '\n')) {
    if (line.starts_with(fmt::format("{}. ", scenes.size() + 1))) scenes.emplace_back();
    if (!scenes.empty()) scenes.back().append(line).push_back('\n');
  }
  return scenes;
}

TEST(Demo, FitsEachSceneOnOneScreen) {
  const std::vector<std::string> scenes = play_demo_scenes();
  EXPECT_EQ(scenes.size(), 8U);
  for (const std::string& scene : scenes) {
    const std::vector<std::string_view> lines = split(trim(scene), '\n');
    EXPECT_LE(lines.size(), 24U) << scene;
    for (const std::string_view line : lines) EXPECT_LE(line.size(), 100U) << line;
  }
}

TEST(Demo, ShowsWhatEachSceneTellsTheReaderToNotice) {
  const std::vector<std::vector<std::string_view>> wanted = {
      {"a100-1  0,2", "a100-1  1,3", "h100-2  0-3   0     mlx5_0-3"},
      {"reason Topology", "Succeeded", "Pending              h100-1, GPUs 0-7",
       "Pending              h100-3, GPUs 0-7"},
      {"reason Topology", "reason NoRoom", "reason NeverFits", "reason Invalid"},
      {"shared-1  1,2"},
      {"b200-1, GPUs 0-3  Evicted", "b200-1, GPUs 4-7  b200-1, GPUs 4-7"},
      {"max-runtime 3h) waits with the reason Reserved", "max-runtime 30m  b200-1  2,3"},
      {"a10-2, GPU 0    Evicted", "a10-2, GPUs 0-3", "a10-1, GPU 1"},
      {"a40-1  0,2", "a40-1  1,3", "a40-1  4,5"}};
  const std::vector<std::string> scenes = play_demo_scenes();
  ASSERT_EQ(scenes.size(), wanted.size());
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (const std::string_view part : wanted[i]) EXPECT_TRUE(mentions(scenes[i], part));
  }
}

}  // namespace
}  // namespace weft
