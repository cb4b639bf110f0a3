// A move under the real ReplicaSet controller.
#include "base/files.h"
#include "tests/e2e/jobs_fixture.h"

namespace weft {
namespace {

using Consolidation = JobsFixture;

TEST_F(Consolidation, MovesOneReplicaOfAReplicaSet) {
  start();
  plane().start_controller_manager();
  create_nodes({"r1", "r1"});
  const Manifest web = object(
      "apps/v1", "ReplicaSet", "web",
      "replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}, "
      "annotations: {weft.scheduler/class: inference, weft.scheduler/movable: 'true'}}, spec: "
      "{POD(1)}}");
  create_for_this_test(web);
  await_field(web, "status.readyReplicas", "2");

  const TempDirectory folder;
  const Manifest big = Manifest::pod("big", 8);
  write_file(folder / "big.json", big.json());
  EXPECT_TRUE(mentions(ask({"plan", "-f", folder / "big.json"}).output, "Would move:"));

  create(big);
  const std::string cleared = placed("big").substr(0, 2);
  await([&](const sim::PodStatuses& pods) {
    return std::ranges::count_if(names_of(pods, "web-"), [&](const std::string& name) {
             return pods.at(name).phase == "Running" && pods.at(name).node != cleared;
           }) == 2;
  });
  EXPECT_TRUE(mentions(event_on("web", "Moved"), "for pod default/big"));
  EXPECT_EQ(metric(R"(weft_evictions_total{reason="Moved"})"), 1);
}

}  // namespace
}  // namespace weft
