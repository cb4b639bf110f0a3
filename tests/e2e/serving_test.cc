// Services as charts ship them, under the real Deployment controller.
#include <set>

#include "tests/e2e/jobs_fixture.h"

namespace weft {
namespace {

class Serving : public JobsFixture {
 protected:
  void SetUp() override {
    start();
    plane().start_controller_manager();
  }

  static Manifest service(int replicas, int gpus, const std::string& annotations,
                          const std::string& pod_fields = "") {
    return object(
        "apps/v1", "Deployment", "serve",
        fmt::format("replicas: {}, selector: {{matchLabels: {{app: serve}}}}, "
                    "strategy: {{rollingUpdate: {{maxSurge: 1, maxUnavailable: 0}}}}, "
                    "template: {{metadata: {{labels: {{app: serve}}, annotations: {{{}}}}}, "
                    "spec: {{{} POD({})}}}}",
                    replicas, annotations, pod_fields, gpus));
  }

  void update_and_wait(const Manifest& deployment, int replicas) {
    const auto list = [](const sim::PodStatuses& pods) { return names_of(pods, "serve-"); };
    const std::vector<std::string> old = list(await([](auto&) { return true; }));
    patch(deployment.path(), R"({"spec":{"template":{"metadata":{"labels":{"version":"2"}}}}})");
    await([&](const sim::PodStatuses& pods) {
      return std::ranges::none_of(old, [&](const auto& name) { return pods.contains(name); });
    });
    await_field(deployment, "status.updatedReplicas", std::to_string(replicas));
    await_field(deployment, "status.availableReplicas", std::to_string(replicas));
  }

  static double evictions() {
    return metric(R"(weft_api_writes_total{kind="eviction",result="done"})");
  }
};

TEST_F(Serving, PreferredAntiAffinitySpreadsReplicas) {
  create_nodes({"r", "r", "r", "r"});
  create(service(4, 2, "",
                 "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
                 "[{weight: 100, "
                 "podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: "
                 "{matchLabels: {app: serve}}}}]}},"));
  const std::string nodes = nodes_of("serve-", 4);
  for (const char* node : {"n1", "n2", "n3", "n4"}) EXPECT_TRUE(mentions(nodes, node));
}

TEST_F(Serving, InferenceSpreadsEnoughAndLeavesWholeNodes) {
  create_nodes(std::vector<std::string>(16, "r"), 4);
  create(service(16, 1, "weft.scheduler/class: inference"));
  const std::string nodes = nodes_of("serve-", 16);
  const std::vector<std::string_view> each = split(nodes, ' ');
  const std::size_t used = std::set(each.begin(), each.end()).size();
  EXPECT_TRUE(used >= 4 && used <= 6) << nodes;
  create(Manifest::pod("large", 4).key("class", "inference"));
  placed("large");
}

TEST_F(Serving, ARollingUpdateReclaimsItsSurgeFromBorrowers) {
  create(Manifest::settings("settings", "queues: [{name: a, guaranteed: {gpu: 8}}, {name: b}]"));
  create_nodes({"r", "r"});
  const Manifest deployment =
      service(2, 4, "weft.scheduler/queue: a, weft.scheduler/preemptible: 'false'");
  create(deployment);
  nodes_of("serve-", 2);
  for (const char* name : {"b-1", "b-2"}) create(Manifest::pod(name, 4).key("queue", "b"));
  nodes_of("b-", 2);
  update_and_wait(deployment, 2);
  EXPECT_EQ(count_bound("b-"), 1);
  EXPECT_EQ(evictions(), 1);
}

TEST_F(Serving, ARollingUpdateOnAFullPoolTakesOneOldReplicaAtATime) {
  create_nodes({"r"});
  const Manifest deployment = service(2, 4, "");
  create(deployment);
  await_field(deployment, "status.availableReplicas", "2");
  update_and_wait(deployment, 2);
  EXPECT_EQ(evictions(), 2);
}

}  // namespace
}  // namespace weft
