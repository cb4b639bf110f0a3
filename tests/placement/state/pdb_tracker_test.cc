#include "placement/state/pdb_tracker.h"

#include "base/text.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using Operator = Requirement::Operator;

PdbSpec selecting(const std::string& name, std::vector<Requirement> selector, int allowed = 0) {
  return {name, "default", name, std::move(selector), allowed};
}

std::string covering(const PdbTracker& pdbs, const PodSpec& pod) {
  std::vector<std::string> names;
  for (const PdbSpec* each : pdbs.covering(pod)) names.push_back(each->name);
  return join(names, " ");
}

TEST(PdbTracker, FindsEveryKindOfSelectorAndFollowsEdits) {
  PdbTracker pdbs;
  pdbs.upsert(selecting("all", {}));
  pdbs.upsert(selecting("either", {{"app", Operator::in, {"a", "b", "a"}}}));
  pdbs.upsert(selecting("labelled", {{"app", Operator::exists}}));
  pdbs.upsert(selecting("two", {{"app", Operator::in, {"a"}}, {"tier", Operator::in, {"web"}}}));
  pdbs.upsert({"none", "default", "none"});
  const MakePod pod = MakePod("p", 1).label("app", "a");
  EXPECT_EQ(covering(pdbs, pod), "all either labelled");
  EXPECT_EQ(covering(pdbs, MakePod(pod).label("tier", "web")), "all either labelled two");
  EXPECT_EQ(covering(pdbs, MakePod(pod).in_namespace("other")), "");

  pdbs.upsert(selecting("either", {{"app", Operator::in, {"b"}}}));
  pdbs.remove("default", "all");
  EXPECT_EQ(covering(pdbs, pod), "labelled");
}

TEST(PdbTracker, SaysWhetherAnUpdateAllowsMore) {
  PdbTracker pdbs;
  EXPECT_TRUE(pdbs.upsert(selecting("b", {}, 1)));
  EXPECT_FALSE(pdbs.upsert(selecting("b", {}, 1)));
  EXPECT_FALSE(pdbs.upsert(selecting("b", {}, 0)));
  EXPECT_TRUE(pdbs.upsert(selecting("b", {}, 1)));
}

}  // namespace
}  // namespace weft
