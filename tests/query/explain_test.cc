#include "demo/hardware.h"
#include "query/privacy.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// The pod was bound at noon, and has a grace period of 30 s.
Manifest timed(const std::string& name, int gpus, const std::string& cards,
               const std::string& runtime) {
  return running(Manifest::pod(name, gpus), "n1", cards)
      .key("bound-queue", "default")
      .key("bound-at", format_time(OfflineService::kNow))
      .key("bound-runtime", runtime);
}

TEST(Explain, GivesTheQueuePositionTheBlockersAndTheStart) {
  const OfflineService queries = {Manifest::node("n1", 4),       timed("short", 2, "0,1", "1h"),
                                  timed("long", 2, "2,3", "3h"), Manifest::pod("giant", 16),
                                  Manifest::pod("first", 4),     Manifest::pod("second", 2)};
  const v1::Workload first = queries.explain("first");
  EXPECT_EQ(std::pair(first.place_in_line(), first.length_of_line()), std::pair(1, 2));
  EXPECT_EQ(time_of(first.expected_start()), OfflineService::kNow + 3h + 30s);
  EXPECT_EQ(first.blockers_size(), 2);

  const v1::Workload second = queries.explain("po/second");
  EXPECT_EQ(second.place_in_line(), 2);
  EXPECT_FALSE(second.has_expected_start());
  EXPECT_TRUE(mentions(second.outlook(),
                       "free by 2026-03-10T13:00:30Z (in 1h30s), but 1 workload ahead of it"));
  ASSERT_EQ(second.blockers_size(), 1);
  EXPECT_EQ(second.blockers(0).pod().name(), "short");

  EXPECT_EQ(queries.explain("giant").place_in_line(), 0);
  EXPECT_TRUE(mentions(queries.explain("giant").outlook(), "No start is expected"));
}

TEST(Explain, PutsWhoeverHoldsTheReservationFirst) {
  const OfflineService queries = {Manifest::node("n1", 8),
                                  running(Manifest::pod("unnamed", 4), "n1", ""),
                                  Manifest::pod("miswired", 2).key("require-locality", "nvlink"),
                                  Manifest::pod("big", 8), Manifest::pod("small", 2)};
  EXPECT_EQ(queries.explain("default/big").place_in_line(), 1);
  EXPECT_TRUE(
      mentions(queries.explain("small").outlook(), "capacity is free now, but is reserved"));
}

TEST(Explain, SaysWhyAStartIsNotKnownAndEstimatesIt) {
  const OfflineService queries = {Manifest::node("n1", 1),
                                  running(Manifest::pod("endless", 1), "n1", "0"),
                                  Manifest::pod("next", 1)};
  EXPECT_EQ(queries.explain("next").outlook(),
            "Its start is not known: it waits for 1 pod with no max-runtime. From predicted "
            "runtimes, the estimate is 2026-03-10T12:59:58Z (in about 1h).");
}

TEST(Explain, NamesTheRunnerUpAndWhatDecided) {
  const Manifest linked =
      Manifest::node("linked", 8).key("topology", sim::nvswitch_server()).label("pool", "a");
  const Manifest plain = Manifest::node("plain", 4).key("topology", sim::pcie_server());
  const Manifest pair = Manifest::pod("p", 2);
  struct Case {
    Manifest pod;
    std::string runner_up;
    std::string says;
  };
  const std::vector<Case> cases = {
      {running(pair, "linked", "0,1"), "plain", "linked has faster links"},
      {running(pair, "plain", "0,1"), "linked", "Now linked has faster links"},
      {running(pair, "linked", "0,1").select("pool", "a"), "", "No other node has capacity"},
      {running(pair, "linked", "0,1").key("require-locality", "nvlink"), "",
       "all joined by NVLink"}};
  for (const auto& [pod, runner_up, says] : cases) {
    const v1::Workload answer = OfflineService{linked, plain, pod}.explain("p");
    EXPECT_EQ(answer.runner_up().empty() ? "" : answer.runner_up(0), runner_up) << says;
    EXPECT_TRUE(mentions(answer.why_there() + answer.why_not_runner_up(), says));
  }
}

TEST(Explain, ComparesAGangWithTheNextBestDomain) {
  OfflineService queries = {};
  for (const auto& [node, rack] : {std::pair("a", "r1"), {"b", "r1"}, {"c", "r2"}, {"d", "r3"}}) {
    queries.add(Manifest::node(node, 8).label("network.topology.nvidia.com/leaf", rack));
  }
  for (const char* name : {"g-0", "g-1"}) queries.add(Manifest::pod(name, 8).in_gang("g", 2));
  const v1::Workload gang = queries.explain("gang/g");
  EXPECT_EQ(gang.why_there(), "Its members are on 2 nodes within rack r1.");
  EXPECT_EQ(gang.why_not_runner_up(), "That is 2 nodes in 2 racks, which is wider.");
}

TEST(Explain, FindsWorkloadsAsKubectlNamesThem) {
  const auto owned = [](const std::string& name, const std::string& kind,
                        const std::string& owner) {
    return Manifest::pod(name, 1).merge(fmt::format(
        R"({{"metadata":{{"ownerReferences":[{{"kind":"{}","name":"{}","controller":true}}]}}}})",
        kind, owner));
  };
  const OfflineService queries = {
      Manifest::node("n1", 8), owned("j", "Job", "train"),
      owned("d", "ReplicaSet", "web-5f").label("pod-template-hash", "5f"),
      owned("s", "Job", "llm-w-0").label("jobset.sigs.k8s.io/jobset-name", "llm"),
      Manifest::pod("failed", 1).merge(R"({"status":{"phase":"Failed"}})")};
  const std::map<std::string, std::string> names = {
      {"job/train", "j"},  {"Jobs.batch/train", "j"}, {"deploy/web", "d"},
      {"jobset/llm", "s"}, {"job/llm-w-0", "s"},      {"pods/failed", "failed"}};
  for (const auto& [name, pod] : names) {
    EXPECT_EQ(queries.explain(name).members(0).pod().name(), pod) << name;
  }
  EXPECT_THROW(queries.explain("job/web"), NotFound);
  EXPECT_THROW(queries.explain("j", "elsewhere"), NotFound);
  EXPECT_THROW(queries.explain("job/"), BadInput);
}

TEST(Privacy, NoAnswerNamesAnotherNamespacesObjects) {
  const Manifest node = Manifest::node("n1", 4);
  const auto theirs = [](const Manifest& pod) { return in_namespace(pod, "secret"); };
  const auto urgent = [](Manifest pod) { return pod.merge(R"({"spec":{"priority":9}})"); };
  const Manifest mine = Manifest::pod("mine", 1);
  const Manifest holder = theirs(running(Manifest::pod("secret-1", 3), "n1", "0,1,2"));
  const std::vector<OfflineService> services = {
      {node, holder, theirs(Manifest::pod("secret-2", 4)), mine},
      {node, holder, theirs(Manifest::pod("secret-2", 4).in_gang("top secret plan", 1)), mine},

      {node, holder, urgent(Manifest::pod("mine", 4))}};
  for (const OfflineService& queries : services) {
    v1::Workload answer = queries.explain("mine");
    EXPECT_FALSE(mentions(answer.message(), "secret")) << "which is its Event";
    ASSERT_TRUE(mentions(answer.DebugString(), "secret") ||
                mentions(answer.message(), "of another namespace"));
    hide_other_namespaces(answer, "default");
    EXPECT_FALSE(mentions(answer.DebugString(), "secret")) << answer.DebugString();
    EXPECT_EQ(answer.members(0).pod().name(), "mine");
  }
}

TEST(Explain, NamesAFailedGpuAndItsFault) {
  const OfflineService queries = {
      Manifest::node("n1", 2).key("topology", R"({"version":1,"links":[["X","SYS"],["SYS","X"]],
"gpus":[{"index":0},{"index":1,"healthy":false,"fault":"Xid 79"}]})"),
      Manifest::node("n2", 2).merge(R"({"status":{"allocatable":{"nvidia.com/gpu":"1"}}})"),
      running(Manifest::pod("g-0", 1).in_gang("g", 2), "n1", "0"),
      running(Manifest::pod("g-1", 1).in_gang("g", 2), "n1", "1"),
      running(Manifest::pod("no-agent", 2), "n2", "0,1")};
  const v1::Workload gang = queries.explain("g-0");
  EXPECT_EQ(gang.message(), "2 members running. g-1's GPU 1 on n1 has failed: Xid 79.");
  EXPECT_EQ(gang.members(0).note(), "");
  EXPECT_EQ(gang.members(1).note(), "Its GPU 1 on n1 has failed: Xid 79.");
  EXPECT_EQ(gang.members(1).failed_gpus(0).fault(), "Xid 79");
  EXPECT_TRUE(
      mentions(queries.explain("no-agent").members(0).note(), "n2 reports 1 of its 2 GPUs"));
}

TEST(Explain, GoesByTheApiServersTimeIfTheRecordedStartIsUnlikeIt) {
  for (const auto& [scheduled, believed] :
       {std::pair<Duration, Duration>(-5s, 0s), std::pair<Duration, Duration>(-30min, -30min)}) {
    const OfflineService queries = {
        Manifest::node("n1", 1), Manifest::pod("next", 1),
        timed("old", 1, "0", "1h")
            .merge(fmt::format(
                R"({{"status":{{"conditions":[{{"type":"PodScheduled","status":"True","lastTransitionTime":"{}"}}]}}}})",
                format_time(OfflineService::kNow + scheduled)))};
    EXPECT_EQ(time_of(queries.explain("next").expected_start()),
              OfflineService::kNow + believed + 1h + 30s);
  }
}

}  // namespace
}  // namespace weft
