#include "tests/e2e/demo_replay.h"

#include <gtest/gtest.h>

#include <set>

#include "base/files.h"
#include "base/text.h"
#include "demo/demo.h"
#include "demo/live_cluster.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

// Remembers each placement that the API server showed, since an evicted pod is gone by the end.
class WatchedDemoCluster : public sim::DemoCluster {
 public:
  explicit WatchedDemoCluster(kube::Client& client) : live_(client) {}

  void create(const sim::Manifest& object) override { live_.create(object); }
  bool serves_dra() override { return live_.serves_dra(); }

  sim::PodStatuses await(const std::function<bool(const sim::PodStatuses&)>& done) override {
    sim::PodStatuses pods = live_.await(done);
    for (const auto& [name, pod] : pods) {
      if (pod.node.empty()) continue;
      // The simulator names a gang's pods after the gang.
      const std::string job = name.starts_with("llm-") ? "llm" : name;
      placements_.insert(job + ',' + pod.node + ',' + replaced(pod.gpus, ",", ";"));
    }
    return pods;
  }

  const std::set<std::string>& placements() const { return placements_; }

 private:
  sim::LiveCluster live_;
  std::set<std::string> placements_;
};

}  // namespace

void play_demo_and_check_its_replay(sim::ControlPlane& plane) {
  WatchedDemoCluster cluster(plane.client());
  sim::play_demo(cluster, [](std::string_view) {});

  const TempDirectory folder;
  const CommandResult replay = run_command(
      {{"sh", "-c",
        R"(cd "$FOLDER" && "$WEFT" snapshot --weft-namespace default >snapshot.json &&
           "$WEFT" history --weft-namespace default -o trace | tee trace.csv |
           "$WEFT" simulate --nodes snapshot.json --jobs - --placements placed.csv -o json)"},
       {{"FOLDER", folder / ""}, {"WEFT", weft_program()}, {"KUBECONFIG", plane.kubeconfig()}}},
      2min);
  ASSERT_EQ(replay.status, 0) << replay.errors;
  SCOPED_TRACE(read_file(folder / "trace.csv") + replay.errors);

  const std::string placed = read_file(folder / "placed.csv");
  const std::vector<std::string_view> rows = split(trim(placed), '\n');
  std::multiset<std::string> replayed;
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::vector<std::string_view> cells = split(row, ',');
    replayed.insert(fmt::format("{},{},{}", cells.at(0), cells.at(1), cells.at(2)));
  }
  EXPECT_EQ(replayed, std::multiset(cluster.placements().begin(), cluster.placements().end()));
  EXPECT_EQ(replayed.size(), cluster.serves_dra() ? 26U : 23U);

  const JsonDocument summary(replay.output);
  EXPECT_EQ(summary.root()["evictedPods"].integer(), 2);
  std::string unplaced;
  for (const Json job : summary.root()["unplacedJobs"].items()) {
    unplaced += job["job"].string() + ' ';
  }
  EXPECT_EQ(unplaced, "sweep serve-3 giant typo speech-big speech-long ");
}

}  // namespace weft
