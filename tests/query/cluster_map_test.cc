#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

v1::ClusterMap detailed_map(const OfflineService& queries) {
  v1::GetClusterMapRequest request;
  request.set_detailed(true);
  return queries.ask<v1::ClusterMap>("GetClusterMap", request);
}

v1::NodeDetail get_node(const OfflineService& queries, const std::string& name) {
  v1::GetNodeRequest request;
  request.set_name(name);
  return queries.ask<v1::NodeDetail>("GetNode", request);
}

TEST(DetailedMap, GivesEachGpuAState) {
  struct Case {
    std::string_view name;
    Manifest node;
    std::string_view states;
  };
  const auto node = [](std::string_view patch) { return Manifest::node("n1", 3).merge(patch); };
  for (const Case& each : std::vector<Case>{
           {"sound", node("{}"), "FREE ALLOCATED FREE "},
           {"cordoned", node(R"({"spec":{"unschedulable":true}})"), "STRANDED ALLOCATED STRANDED "},
           {"one has failed, and no agent says which",
            node(R"({"status":{"allocatable":{"nvidia.com/gpu":"2"}}})"),
            "FREE ALLOCATED FAILED? "}}) {
    const v1::ClusterMap map = detailed_map({each.node, running(Manifest::pod("p", 1), "n1", "1")});
    std::string states;
    for (const auto& gpu : map.nodes(0).gpus()) {
      states += v1::GpuDetail::State_Name(gpu.detail().state());
      states += gpu.detail().is_guess() ? "? " : " ";
    }
    EXPECT_EQ(states, each.states) << each.name;
  }
}

TEST(DetailedMap, CallsAGpuMeasuredOnlyWhileItsAgentReports) {
  for (const auto& [as_of, uses] : {std::pair("11:30", "IDLE NOT_IDLE USE_UNSPECIFIED "),
                                    {"09:30", "NOT_MEASURED NOT_MEASURED USE_UNSPECIFIED "}}) {
    const std::string report = fmt::format(
        R"({{"version":1,"asOf":"2026-03-10T{}:00Z","pods":{{"nb":{{"idleSince":"2026-03-10T09:00:00Z"}}}}}})",
        as_of);
    const v1::ClusterMap map = detailed_map({Manifest::node("n1", 3).key("utilization", report),
                                             running(Manifest::pod("nb", 1), "n1", "0"),
                                             running(Manifest::pod("train", 1), "n1", "1")});
    std::string found;
    for (const auto& gpu : map.nodes(0).gpus()) {
      found += v1::GpuDetail::Use_Name(gpu.detail().use()) + ' ';
    }
    EXPECT_EQ(found, uses);
  }
}

TEST(DetailedMap, NamesReservationsOnlyIfAsked) {
  const OfflineService queries = {
      Manifest::node("n1", 2), Manifest::node("small", 1),
      running(Manifest::pod("first", 1), "n1", "0"),
      in_namespace(Manifest::pod("big-0", 2).in_gang("big", 1), "team")};
  const v1::ClusterMap map = detailed_map(queries);
  ASSERT_EQ(map.reservations_size(), 1);
  EXPECT_EQ(map.reservations(0).ShortDebugString(),
            R"(kind: QUEUE_HEAD workload { namespace: "team" name: "big" } is_gang: true )"
            R"(queue: "default" gpus: 2 places { node: "n1" gpus: 0 gpus: 1 })");
  EXPECT_EQ(map.nodes(0).gpus(0).detail().ShortDebugString(),
            R"(state: ALLOCATED use: NOT_MEASURED queues: "default" reserved: true)");
  EXPECT_EQ(get_node(queries, "n1").map().reservations_size(), 1);
  EXPECT_EQ(get_node(queries, "small").map().reservations_size(), 0);

  const auto plain = queries.ask<v1::ClusterMap>("GetClusterMap", v1::GetClusterMapRequest());
  EXPECT_TRUE(plain.nodes(0).reserved());
  EXPECT_FALSE(plain.nodes(0).gpus(0).has_detail());
  EXPECT_EQ(plain.reservations_size(), 0);
}

TEST(DetailedMap, MarksTheGpusUnderMaintenance) {
  for (const auto& [window, reserved] : {std::pair("from: 2026-03-10, queue: default, gpus: 2", 0),
                                         {"from: 2026-03-10, nodeSelector: {rack: r3}", 4},
                                         {"from: 2026-03-11, nodeSelector: {rack: r3}", 0}}) {
    const v1::ClusterMap map = detailed_map(
        {Manifest::node("n1", 4).label("rack", "r3"),
         Manifest::settings("s",
                            fmt::format("windows: [{{name: w, until: 2026-03-12, {}}}]", window))});
    const auto is_reserved = [](const auto& gpu) { return gpu.detail().reserved(); };
    EXPECT_EQ(std::ranges::count_if(map.nodes(0).gpus(), is_reserved), reserved) << window;
  }
}

TEST(GetNode, HasTheWiringAndThePodsWithGpus) {
  const OfflineService queries = {Manifest::node("wired", 2)
                                      .key("topology",
                                           "\tGPU0\tGPU1\tmlx5_0\tCPU Affinity\tNUMA Affinity\n"
                                           "GPU0\tX\tNV4\tPIX\t0-7\t0\n"
                                           "GPU1\tNV4\tX\tSYS\t8-15\t1\n"
                                           "mlx5_0\tPIX\tSYS\tX\n"),
                                  Manifest::node("plain", 2), Manifest::node("no-gpus", 0),
                                  running(Manifest::pod("train", 1), "wired", "1"),
                                  running(Manifest::pod("daemon", 0), "wired", "")};
  const v1::NodeDetail wired = get_node(queries, "wired");
  EXPECT_TRUE(wired.is_wiring_known());
  EXPECT_EQ(wired.gpus(0).ShortDebugString(),
            R"(numa: 0 links: "X" links: "NV4" nic_links: "PIX" nvlink_peers: 1 )"
            R"(nearest_nics: "mlx5_0")");
  ASSERT_EQ(wired.pods_size(), 1);
  EXPECT_EQ(wired.pods(0).indices(0), 1);
  EXPECT_FALSE(get_node(queries, "plain").is_wiring_known());
  EXPECT_THROW(get_node(queries, "no-gpus"), NotFound);
  EXPECT_THROW(get_node(queries, "gone"), NotFound);
}

}  // namespace
}  // namespace weft
