// What an operator is shown of tenants who get round their queue, and of settings that miss.
#include "base/files.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using Operating = RealCluster;

TEST_F(Operating, EditedTermsBypassingPodsAndMisspeltSettingsAreAllReported) {
  create(Manifest::node("n1", 8).label("example.com/rack", "r1"));
  const Manifest teams = Manifest::settings("teams", R"(
levels: [{name: rack, label: example.com/rak}]
queues:
  - {name: team, namespaces: [default], limit: {gpu: 2}, maxRuntime: 1h}
  - {name: other, namespaces: [other]})");
  create(teams);
  create(Manifest::pod("first", 2));
  create(Manifest::pod("sneak", 3)
             .merge(R"({"spec":{"schedulerName":"default-scheduler","nodeName":"n1"}})"));
  start();
  placed("first");
  EXPECT_TRUE(
      mentions(event_on("teams", "IgnoredSettings"), R"(Did you mean "example.com/rack"?)"));

  plane().kill("weft");
  patch(pod_path("first"), R"({"metadata":{"annotations":{
      "weft.scheduler/bound-queue":"other","weft.scheduler/bound-runtime":null}}})");
  start_weft();
  plane().wait_for_weft();
  create(Manifest::pod("second", 1));
  waits("second", "OverQuota");
  event_on("first", "DecisionEdited");
  EXPECT_EQ(metric(R"(weft_bypassing_gpus{namespace="default",queue="team"})"), 3);
  EXPECT_TRUE(mentions(ask({"queues"}).output, "default/sneak"));
  EXPECT_TRUE(mentions(ask({"usage"}).output, "BYPASSING"));

  const TempDirectory folder;
  write_file(folder / "more.json", Manifest::settings("zones", "levels: [{label: zone}]").json());
  const CommandResult checked = ask({"check", folder / "more.json", "--direct"});
  EXPECT_TRUE(mentions(checked.errors, "it is replaced in ConfigMap zones"));
  EXPECT_TRUE(mentions(checked.errors, R"(ConfigMap zones: levels: no node has the label "zone")"));
}

}  // namespace
}  // namespace weft
