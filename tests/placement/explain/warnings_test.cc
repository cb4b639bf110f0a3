#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/world.h"

namespace weft {
namespace {

TEST(SettingsWarnings, GoOnceToTheConfigMapAndAgainIfTheProblemReturns) {
  World world;
  Settings settings{.levels = {{"rack", "example.com/rak"}}};
  settings.sources["levels"] = {"ns", "network", "uid"};
  world.configure(settings);
  const auto count_events = [&] {
    world.run();
    return std::ranges::count(world.events(), "network", &Event::name);
  };
  EXPECT_EQ(count_events(), 0);

  world.add(MakeNode("n1", 8).label("example.com/rack", "r1"));
  ASSERT_EQ(count_events(), 1);
  EXPECT_EQ(world.events().back().reason, "IgnoredSettings");
  EXPECT_TRUE(mentions(world.events().back().text, R"(Did you mean "example.com/rack"?)"));
  world.add(MakeNode("n2", 8).label("example.com/rack", "r1"));
  EXPECT_EQ(count_events(), 1);

  world.add(MakeNode("n3", 8).label("example.com/rak", "r1"));
  EXPECT_EQ(count_events(), 1);
  EXPECT_TRUE(world.scheduler().settings_problems().empty());
  world.remove_node("n3");
  EXPECT_EQ(count_events(), 2);
}

}  // namespace
}  // namespace weft
