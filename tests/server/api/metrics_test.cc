#include "server/api/metrics.h"

#include "tests/support/checks.h"

namespace weft {
namespace {

TEST(Metrics, KeepNamesAsText) {
  const std::string name = "a\"} 1\nforged{b=\"\\";
  const std::string quoted = R"("a\"} 1\nforged{b=\"\\")";
  ClusterStats stats;
  stats.models[name].free = 1;
  stats.domains.push_back({.level = name, .name = name});
  stats.queues.push_back({.name = name, .resources = {{.name = name}}});
  stats.bypassing_gpus[{name, "q"}] = 2;

  const std::string page = Metrics().scrape({.stats = std::make_shared<ClusterStats>(stats)});

  for (const std::string label : {"model=", "level=", "domain=", "queue=", "resource="}) {
    EXPECT_TRUE(mentions(page, label + quoted));
  }
  EXPECT_TRUE(mentions(page, "weft_bypassing_gpus{namespace=" + quoted + R"(,queue="q"} 2)"));
  EXPECT_FALSE(mentions(page, "\nforged"));
}

}  // namespace
}  // namespace weft
