#include <fmt/format.h>

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr const char* kShared = "nvidia.com/gpu.shared";
constexpr const char* kSmall = "nvidia.com/mig-1g.5gb";
constexpr const char* kLarge = "nvidia.com/mig-7g.40gb";

MakePod part(const std::string& name, std::string_view resource, int count) {
  return MakePod(name, 0).asks(resource, count);
}

MakeNode with_shares(int gpus, std::int64_t mib = 16'384) {
  return MakeNode("n1", gpus)
      .offers(kGpuPercent, gpus * 100LL)
      .offers(kGpuMemoryGib, gpus * (mib / 1024))
      .label("nvidia.com/gpu.memory", std::to_string(mib));
}

MakeNode cut(const std::string& name, const std::string& resource, int count) {
  return MakeNode(name, 0).model("A100-SXM4-40GB").offers(resource, count);
}

struct Shared : testing::Test, BusyWorld {};

TEST(Offers, AreReadAsTheOperatorsSetNodesUp) {
  struct Case {
    std::string name;
    NodeSpec node;
    std::string pools;  // Each as: isolation, how many make a card, and the count on each card.
    int whole = 0;
  };
  const auto replicated = [](MakeNode node, const std::string& strategy) {
    return node.label("nvidia.com/gpu.replicas", "4")
        .label("nvidia.com/gpu.sharing-strategy", strategy);
  };
  Topology stated = Topology::alike(3);
  stated.gpus[0].mig = {{"1g.5gb"}, {"1g.5gb"}};
  Topology of_the_agent = Topology::alike(2);
  of_the_agent.mode = AgentMode::allocate;
  MakeNode of_amd = MakeNode("n", 16).label("amd.com/compute-memory-partition", "cpx_nps4");
  of_amd.vendor = GpuVendor::amd;
  const auto amd_node = [](int units) {
    MakeNode node("n", units);
    node.vendor = GpuVendor::amd;
    return node;
  };
  Topology discovered = Topology::alike(2);
  discovered.mode = AgentMode::discover;
  const auto of_gke = [](int units, const Labels& labels) {
    MakeNode node("n", units);
    for (const auto& [key, value] : labels) node.label("cloud.google.com/gke-" + key, value);
    return node;
  };
  for (const Case& each : std::initializer_list<Case>{
           {"whole", MakeNode("n", 8).label("nvidia.com/gpu.replicas", "1"), "", 8},
           {"time slices", replicated(MakeNode("n", 8), "time-slicing"), "0 4 4,4 "},
           {"MPS, renamed", replicated(MakeNode("n", 0).offers(kShared, 8), "mps"), "1 4 4,4 "},
           {"some renamed", replicated(MakeNode("n", 1).offers(kShared, 4), "time-slicing"),
            "0 4 0,4 ", 1},
           {"MIG single", MakeNode("n", 14).model("A100-SXM4-40GB-MIG-1g.5gb"), "2 7 7,7 "},
           {"MIG mixed", MakeNode("n", 1).offers(kSmall, 4).offers("nvidia.com/mig-3g.20gb", 1),
            "2 7 0,4 2 2.33 0,1 ", 1},
           {"MIG by the topology", MakeNode("n", 2).offers(kSmall, 2).wired(stated), "2 7 2,0,0 ",
            2},
           {"MIG on an A30", MakeNode("n", 0).offers("nvidia.com/mig-1g.6gb", 8), "2 4 4,4 "},
           {"MIG, time-sliced",
            MakeNode("n", 0)
                .offers("nvidia.com/mig-1g.5gb.shared", 14)
                .label("nvidia.com/mig-1g.5gb.replicas", "2"),
            "0 14 14 "},
           {"the agent, under old labels",
            replicated(MakeNode("n", 2), "time-slicing").wired(of_the_agent), "", 2},
           {"AMD partitions", of_amd, "2 8 8,8 "},
           {"AMD's labeller",
            amd_node(16).label("amd.com/gpu.compute-memory-partition", "cpx_nps4"), "2 8 8,8 "},
           {"AMD, whole", amd_node(2).label("amd.com/gpu.compute-memory-partition", "spx_nps1"), "",
            2},
           {"AMD by the agent", amd_node(12).wired(discovered), "2 6 6,6 "},
           {"GKE, time-shared",
            of_gke(4,
                   {{"gpu-sharing-strategy", "time-sharing"}, {"max-shared-clients-per-gpu", "4"}}),
            "0 4 4 "},
           {"GKE, MPS",
            of_gke(4, {{"gpu-sharing-strategy", "mps"}, {"max-shared-clients-per-gpu", "2"}}),
            "1 2 2,2 "},
           {"GKE, MIG",
            of_gke(4, {{"accelerator", "nvidia-tesla-a100"}, {"gpu-partition-size", "3g.20gb"}}),
            "2 2.33 2,2 "},
           {"GKE, both",
            of_gke(14, {{"gpu-partition-size", "1g.5gb"},
                        {"gpu-sharing-strategy", "time-sharing"},
                        {"max-shared-clients-per-gpu", "2"}}),
            "0 14 14 "},
           {"RTX PRO 6000",
            MakeNode("n", 0)
                .model("NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition")
                .offers("nvidia.com/mig-1g.24gb", 8),
            "2 4 4,4 "},
           {"GB300", MakeNode("n", 0).model("NVIDIA-GB300").offers("nvidia.com/mig-1g.35gb", 14),
            "2 7 7,7 "},
           {"AMD by name", MakeNode("n", 0).offers("amd.com/dpx_nps1", 4), "2 2 2,2 "},
           {"passthrough",
            MakeNode("n", 2)
                .label("nvidia.com/gpu.workload.config", "vm-passthrough")
                .offers("nvidia.com/GA102GL_A10", 2),
            "3 1 1,1 "},
           {"vGPU",
            MakeNode("n", 0)
                .label("nvidia.com/gpu.workload.config", "vm-vgpu")
                .offers("nvidia.com/NVIDIA_A10-12Q", 2),
            "0 2 2 "}}) {
    Cluster cluster;
    const Node& node = cluster[cluster.upsert_node(each.node)];
    std::string pools;
    for (const Pool& pool : node.sharing.pools) {
      pools += fmt::format("{} {:.3g} {} ", static_cast<int>(pool.isolation),
                           1 / to_gpus(pool.parts_each), fmt::join(pool.on_card, ","));
    }
    EXPECT_EQ(pools, each.pools) << each.name;
    EXPECT_EQ(node.healthy.size(), each.whole) << each.name;
    EXPECT_EQ(node.topology_problem, "") << each.name;
  }

  // On NVIDIA, an agent that misses cards is no sign of time slices.
  Cluster cluster;
  const Node& node = cluster[cluster.upsert_node(MakeNode("n", 8).wired(discovered))];
  EXPECT_EQ(node.healthy.size(), 8U);
  EXPECT_TRUE(mentions(node.topology_problem, "describes 2 GPUs and the node has 8"));
}

TEST_F(Shared, AWholeGpuIsNeverASliceUnasked) {
  add(MakeNode("sliced", 8).label("nvidia.com/gpu.replicas", "4"));
  add(MakeNode("whole", 1));
  start(1, MakePod("modest", 1).accepts(Isolation::time_slice));
  start(1, MakePod("picky", 1).accepts(Isolation::mps));
  start(1, MakePod("plain", 1));
  EXPECT_EQ(where("modest0") + ' ' + where("picky0"), "sliced:0 whole:0");
  EXPECT_TRUE(mentions(why("plain0"), "1 node with shared GPUs, which give less isolation"));
}

TEST_F(Shared, SharesArePackedAndTheirCardIsNotGivenWhole) {
  add(with_shares(3));
  start(1, part("a", kGpuPercent, 50));
  start(1, part("b", kGpuPercent, 75));
  start(1, part("c", kGpuMemoryGib, 4));
  start(1, part("d", kGpuMemoryGib, 8).asks(kGpuPercent, 10));
  restart();
  start(2, MakePod("whole", 1));
  start(1, part("huge", kGpuMemoryGib, 17));
  EXPECT_EQ(where("a0") + where("b0") + where("c0") + where("d0") + where("whole0"),
            "n1:0n1:1n1:1n1:0n1:2");
  EXPECT_EQ(where("whole1") + ' ' + where("huge0"), "NoRoom NeverFits");
  remove("b0");
  remove("c0");
  run();
  EXPECT_EQ(where("whole1"), "n1:1");
}

TEST_F(Shared, InferenceKeepsOffTrainingsCards) {
  add(with_shares(2));
  MakePod serving = part("serving", kGpuPercent, 10);
  serving.request.serves = true;
  start(1, part("training", kGpuPercent, 10));
  start(2, serving);
  EXPECT_EQ(where("training0") + where("serving0") + where("serving1"), "n1:0n1:1n1:1");
}

TEST_F(Shared, AreNotOnOfferBesideTheStockPlugin) {
  Topology topology = Topology::alike(1);
  topology.mode = AgentMode::discover;
  add(with_shares(1).wired(topology));
  start(1, part("p", kGpuPercent, 10));
  EXPECT_EQ(where("p0"), "NeverFits");
}

TEST_F(Shared, SlicesCountTowardQuotasExactly) {
  configure(with_queues({MakeQueue("default").limited(1)}));
  add(cut("n1", kSmall, 14));
  start(8, part("p", kSmall, 1));
  EXPECT_EQ(count_bound("p"), 7);
  EXPECT_TRUE(mentions(
      why("p7"), "Asks for 0.142857 GPUs; queue default has a limit of 1 GPU, and uses 1 GPU."));
  for (const auto& [uid, pod] : pods()) EXPECT_FALSE(pod.gpus.has(1)) << uid;
}

TEST_F(Shared, AWholeGpuPreemptsTheSharesOfOneCardAndAShareOnlyWhatItNeeds) {
  stops_in = [](const PodSpec& pod) { return pod.ref.name.ends_with('0') ? 3s : 0s; };
  add(with_shares(2));
  start(8, part("low", kGpuPercent, 25));
  start(1, MakePod("whole", 1).with_priority(1));
  start(1, part("thief", kGpuPercent, 25));
  run(3s);
  EXPECT_EQ(std::tuple(count_bound("whole"), count_bound("low"), count_bound("thief")),
            std::tuple(1, 4, 0));
  start(1, part("half", kGpuPercent, 50).with_priority(1));
  EXPECT_EQ(std::tuple(count_bound("half"), count_bound("low")), std::tuple(1, 2));
}

TEST_F(Shared, AGangOfSharesStartsWhole) {
  add(with_shares(2));
  start(5, part("five", kGpuPercent, 40).in_gang("five", 5));
  start(4, part("four", kGpuPercent, 40).in_gang("four", 4));
  EXPECT_EQ(where("five0"), "NeverFits");
  EXPECT_EQ(count_bound("four"), 4);
}

TEST_F(Shared, TheAgentsReportWinsAndAFailedGpuIsToldToItsPod) {
  MakeNode node = MakeNode("n1", 3).wired(Topology::alike(3));
  add(node);
  start(1, MakePod("first", 1));
  node.holdings["first0"] = {{2}};
  node.topology->gpus[2] = {.healthy = false, .fault = "XID 79"};
  add(node);
  run();
  EXPECT_TRUE(mentions(why("first0"), "This pod's GPU 2 on n1 has failed: XID 79"));
  EXPECT_EQ(scheduler().cluster().nodes()[0].free_gpus(), (GpuSet{0, 1}));
}

TEST_F(Shared, AShareOfUnknownPlaceTakesACard) {
  add(with_shares(2));
  add(part("foreign", kGpuPercent, 50).foreign().on("n1"));
  start(2, MakePod("whole", 1));
  EXPECT_EQ(count_bound("whole"), 1);
}

TEST(Recutting, IsNotTriedWhereItCouldNotHelp) {
  MakePod of_amd("p", 1);
  of_amd.request.vendor = GpuVendor::amd;
  const auto node = [] { return cut("n1", kLarge, 2); };
  for (const auto& [spec, pod, cuts] :
       std::initializer_list<std::tuple<NodeSpec, PodSpec, std::size_t>>{
           {node(), part("p", kSmall, 1), 1},
           {node(), MakePod("p", 2), 1},
           {node(), part("p", kSmall, 15), 0},
           {node(), part("p", "nvidia.com/mig-1g.18gb", 1), 0},
           {node(), of_amd, 0},
           {node(), MakePod("p", 2).needs({.nvlink = true}), 0},
           {node().label("nvidia.com/mig.strategy", "none"), part("p", kSmall, 1), 0},
           {node().label("nvidia.com/mig.config.state", "failed"), part("p", kSmall, 1), 0},
           {node().label("nvidia.com/gpu.workload.config", "vm-passthrough"), part("p", kSmall, 1),
            0}}) {
    BusyWorld world;
    world.configure({.mig_pools = {{}}});
    world.add(spec);
    world.start(1, pod);
    world.run(5s);
    EXPECT_EQ(world.recuts.size(), cuts) << world.why("p0");
  }
}

TEST_F(Shared, ANodeInMaintenanceIsReconfiguredOnlyAfterIt) {
  configure({.mig_pools = {{}}, .windows = {{.name = "w", .from = now(), .until = now() + 1min}}});
  add(cut("n1", kLarge, 2));
  start(1, part("p", kSmall, 1));
  pass(50s);
  EXPECT_EQ(recuts.size(), 0U);
  pass(20s);
  EXPECT_EQ(recuts.size(), 1U);
}

TEST_F(Shared, ANodeStaysClosedWhileItOffersPartOfItsOldLayout) {
  configure({.mig_pools = {{}}});
  add(cut("n1", kSmall, 2).offers("nvidia.com/mig-3g.20gb", 1));
  start(1, part("three", kSmall, 3));
  run(5s);
  start(1, part("other", "nvidia.com/mig-3g.20gb", 1));
  EXPECT_TRUE(mentions(why("other0"), "a MIG reconfiguration in progress"));
}

TEST(Recutting, IsNotPresumedOfANodeThatWasListedFirst) {
  const Time now = Time() + 24h;
  Scheduler scheduler;
  scheduler.upsert_node(
      cut("n1", kSmall, 2).offers(kLarge, 1).label("nvidia.com/mig.config", "all-balanced"));
  scheduler.upsert_pod(part("small", kSmall, 1), now);
  scheduler.start(now);
  scheduler.advance(now);
  EXPECT_EQ(scheduler.pods().begin()->second.phase, Phase::held);
}

TEST_F(Shared, IdleNodesAreRecutNoMoreThanNeededAndNotBackAtOnce) {
  configure({.mig_pools = {{{{"pool", "mig"}}}}});
  for (const std::string name : {"n1", "n2", "n3"}) add(cut(name, kLarge, 1).label("pool", "mig"));
  add(cut("outside", kLarge, 1));
  start(9, part("small", kSmall, 1));
  run(5s);
  ASSERT_EQ(recuts.size(), 2U);
  EXPECT_EQ(recuts[0].node + recuts[1].node + recuts[1].layout, "n1n2all-1g.5gb");
  start(3, part("large", kLarge, 1));
  EXPECT_EQ(pod("large0").node + pod("large1").node + pod("large2").node, "n3outside");

  for (const MigReconfigure& mig_pools : recuts) {
    MakeNode done = cut(mig_pools.node, kSmall, 7)
                        .label("pool", "mig")
                        .label("nvidia.com/mig.config", mig_pools.layout);
    done.reconfigured_at = mig_pools.at;
    add(done);
  }
  run();
  EXPECT_EQ(count_bound("small"), 9);
  for (int i = 0; i < 9; ++i) remove("small" + std::to_string(i));
  restart();
  pass(9min);
  EXPECT_EQ(recuts.size(), 2U);
  pass(2min);
  ASSERT_EQ(recuts.size(), 3U);
  EXPECT_EQ(recuts[2].layout, "all-7g.40gb");
}

}  // namespace
}  // namespace weft
