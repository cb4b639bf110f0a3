// When, and in what order, members and nodes arrive makes no difference to a gang.
#include <algorithm>
#include <array>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Arrivals, AMemberThatIsLateCostsTheOthersNothing) {
  BusyWorld world;
  world.add_nodes(2, 4);
  world.start(4, MakePod("g", 1).in_gang("g", 5));
  world.run(30s);
  EXPECT_EQ(world.pod("g0").parked, Parked::by_weft);
  EXPECT_EQ(world.count_bound("g"), 0);
  world.add(MakePod("g4", 1).in_gang("g", 5, 4));
  world.run(500ms);
  EXPECT_EQ(world.count_bound("g"), 5);
}

TEST(Arrivals, APreferredRackIsFoundInAnyOrder) {
  std::array nodes = {1, 2, 3, 4, 5, 6};
  int first = 0;
  do {
    World world;
    for (const int i : nodes) {
      world.add(MakeNode("n" + std::to_string(i), 8).label("rack", std::to_string((i + 1) / 2)));
    }
    for (const std::string full : {"n4", "n6"}) world.add(MakePod("on-" + full, 8).on(full));
    first = 1 - first;
    for (const int rank : {first, 1 - first}) {
      MakePod member = MakePod("g" + std::to_string(rank), 8).in_gang("g", 2, rank);
      member.membership.layout = Layout{.preferred = {"rack"}};
      world.add(member);
    }
    world.run(300ms);
    ASSERT_EQ((std::set{world.pod("g0").node, world.pod("g1").node}),
              (std::set<std::string>{"n1", "n2"}));
  } while (std::ranges::next_permutation(nodes).found);
}

}  // namespace
}  // namespace weft
