#include <csignal>

#include "base/json_writer.h"
#include "base/text.h"
#include "demo/hardware.h"
#include "tests/e2e/cluster.h"
#include "tests/support/certificates.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

using Service = RealCluster;

std::string with_settings(const std::string& yaml) {
  return to_text({{"data", {{"weft.yaml", yaml}}}});
}

TEST_F(Service, SettingsApplyLiveAndABadEditChangesNothingEvenAcrossARestart) {
  const Manifest settings =
      Manifest(
          R"({"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"pool","namespace":"default"}})")
          .label("weft.scheduler/config", "")
          .merge(with_settings("nodeSelector: {pool: none}"));
  create(settings);
  create(Manifest::node("a-outside", 8));
  create(Manifest::node("inside", 8).label("pool", "gpu"));
  start();
  create(Manifest::pod("first", 2));
  EXPECT_TRUE(mentions(waits("first", "NeverFits"), "outside weft's nodeSelector"));

  patch(settings.path(), with_settings("nodeSelector: {pool: gpu}\nprofiles:\n- topology: '" +
                                       sim::bridged_pairs_server() + "'"));
  EXPECT_EQ(placed("first"), "inside:0,2");
  await([&](auto&) {
    const JsonDocument copy = get("/api/v1/namespaces/default/configmaps/weft-accepted-settings");
    return copy.root()["data"].dump().find("profiles") != std::string::npos;
  });

  patch(settings.path(), with_settings("# oops\nnodeSelecter: {}"));
  EXPECT_TRUE(
      mentions(event_on("pool", "InvalidSettings"), R"(key "weft.yaml": line 2: nodeSelecter)"));
  start_weft();
  create(Manifest::pod("second", 2));
  EXPECT_EQ(placed("second"), "inside:1,3");
  create(Manifest::pod("large", 8));
  waits("large", "NoRoom");
  EXPECT_EQ(metric("weft_settings_valid"), 0);

  remove(settings.path());
  EXPECT_TRUE(placed("large").starts_with("a-outside:"));
}

TEST_F(Service, MalformedRequestsAreRefusedAndHarmNothing) {
  start();
  const std::vector<std::string> bodies = {
      "nonsense",
      "null",
      "[]",
      "{}",
      R"({"Pod":7})",
      R"({"Pod":{"metadata":{"uid":[]}},"NodeNames":[],"NodeNameToVictims":3})",
      R"({"Pod":{"metadata":{}},"NodeNames":[1],"NodeNameToMetaVictims":{"n":{"Pods":[null]}}})",
      R"({"PodName":"a","PodNamespace":"default","PodUID":"","Node":"n1"})",
      std::string(200'000, '[')};
  for (const std::string verb : {"filter", "prioritize", "bind", "preempt"}) {
    for (const std::string& body : bodies) {
      const kube::Reply reply = call_verb(verb, body);
      EXPECT_EQ(reply.status, 400) << verb << ' ' << clip(body, 80);
      EXPECT_TRUE(mentions(reply.body, R"({"Error":"weft: )"));
    }
  }
  EXPECT_TRUE(mentions(
      call_verb("bind",
                R"({"PodName":"../../x","PodNamespace":"default","PodUID":"u","Node":"n1"})")
          .body,
      R"("Error":"weft: )"));
  create(Manifest::node("n1", 1));
  create(Manifest::pod("a", 1));
  EXPECT_EQ(placed("a"), "n1:0");
}

TEST_F(Service, PrioritizeScoresByWiringAndBindNeedsFilter) {
  create(Manifest::node("plain", 8));
  create(Manifest::node("wired", 8).key("topology", sim::nvswitch_server()));
  create(Manifest::pod("a", 8));
  start_weft();
  plane().wait_for_weft();
  const JsonDocument pod = get(pod_path("a"));
  EXPECT_EQ(
      call_verb("prioritize", fmt::format(R"({{"Pod":{},"NodeNames":["plain","wired","none"]}})",
                                          pod.root().dump()))
          .body,
      R"([{"Host":"plain","Score":1},{"Host":"wired","Score":10},{"Host":"none","Score":0}])");
  const std::string bind = to_text({{"PodName", "a"},
                                    {"PodNamespace", "default"},
                                    {"PodUID", pod.root()["metadata"]["uid"].text()},
                                    {"Node", "wired"}});
  EXPECT_TRUE(mentions(call_verb("bind", bind).body, "filter has not passed"));
  EXPECT_EQ(status("a").node, "");
}

TEST_F(Service, BindsOverMutualTlsLogsJsonAndStopsCleanly) {
  const Certificate server(plane().directory(), "extender");
  const Certificate client(plane().directory(), "scheduler");
  start_weft({"--tls-cert", server.file, "--tls-key", server.key_file, "--client-ca", client.file});
  plane().wait_for_weft();
  plane().start_scheduler({.extender_url = replaced(plane().weft_url(), "http:", "https:"),
                           .ca_file = server.file,
                           .cert_file = client.file,
                           .key_file = client.key_file});
  create(Manifest::node("n1", 1));
  create(Manifest::pod("a", 1));
  EXPECT_EQ(placed("a"), "n1:0");

  plane().process("weft").signal(SIGTERM);
  EXPECT_EQ(plane().process("weft").wait(60s), 0);
  const std::string log = plane().log("weft");
  EXPECT_TRUE(mentions(log, R"("msg":"bound","pod":"default/a","node":"n1","gpus":"0")"));
  for (const std::string_view line : split(trim(log), '\n')) {
    EXPECT_TRUE(JsonValue::accept(line)) << line;
  }
}

TEST_F(Service, TheDemoRunsKubeSchedulerAndCleansUp) {
  const TempDirectory scratch;
  const CommandResult demo =
      run_command({{weft_program(), "demo"}, {{"TMPDIR", scratch / ""}}}, 5min);
  EXPECT_EQ(demo.status, 0) << demo.errors;
  for (const std::string_view part :
       {"a100-1  1,3", "NoRoom", "NeverFits", "Topology", "Invalid", "in one rack; the best",
        "h100-3, GPUs 0-7", "max-runtime 30m  b200-1", "Reserved",
        "gpu-memory-gib: 24  shared-1  0\n", "a10-1, GPU 1", "ran an unmodified kube-scheduler"}) {
    EXPECT_TRUE(mentions(demo.output, part));
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch / ""));
}

}  // namespace
}  // namespace weft
