#include "placement/explain/window_problems.h"

#include "tests/placement/actions/windows_fixture.h"

namespace weft {
namespace {

TEST(WindowProblems, NameTheWindowAndItsLine) {
  WindowWorld world;
  MakeQueue small = MakeQueue("small").limited(4);
  small.grants.push_back({{{"gpu", 4 * kWholeGpu}}, world.now() + 5h});
  world.configure(with_queues({MakeQueue("a"), MakeQueue("b"), small}));
  world.add_nodes(4, 8, 2);
  world.run();
  const auto book = [&](const std::string& queue, int gpus, Labels selector = {},
                        const std::string& topology = "") {
    Window window = world.booking(queue, gpus, 1h, 3h);
    window.selector = std::move(selector);
    window.topology = topology;
    return window;
  };
  const Labels rack = {{"rack", "r0"}};
  const std::vector<std::pair<std::vector<Window>, std::string>> cases = {
      {{world.maintenance(rack, 1h, 2h), book("a", 16)}, ""},
      {{world.maintenance({{"rack", "r9"}}, -2h, -1h)}, ""},
      {{book("a", 32), world.booking("b", 32, 3h, 4h)}, ""},
      {{book("small", 8)}, ""},
      {{world.maintenance({{"rack", "r9"}}, 1h, 2h)},
       R"(line 2: window "firmware": it matches no node that weft may use)"},
      {{book("nobody", 1)}, R"(there is no queue "nobody")"},
      {{book("a", 33)}, "it books 33 GPUs, and its nodes have only 32"},
      {{book("a", 17, {}, "rack")}, "have only 16 in one rack"},
      {{book("a", 1, {}, "rak")}, R"(topology: "rak" is neither a level nor a label)"},
      {{book("a", 16, rack), book("b", 17)},
       R"(it overlaps "for-b", so that 33 GPUs are booked where the open nodes have 32)"},
      {{book("a", 17), world.maintenance(rack, 2h, 4h)}, R"(it overlaps "firmware")"},
      {{world.booking("small", 8, 6h, 7h)},
       R"(beyond the limit of queue "small", which is 4 GPUs)"},
  };
  for (const auto& [windows, expected] : cases) {
    Settings settings = world.settings;
    settings.windows = windows;
    const auto problems = find_window_problems(settings, world.scheduler().cluster(), world.now());
    ASSERT_EQ(problems.empty(), expected.empty()) << expected;
    if (problems.empty()) continue;
    EXPECT_TRUE(mentions(problems.front().text, expected));
    EXPECT_EQ(problems.front().source.name, "windows");
  }
}

}  // namespace
}  // namespace weft
