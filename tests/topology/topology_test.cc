#include "base/files.h"
#include "base/json.h"
#include "tests/support/checks.h"
#include "tests/support/topologies.h"
#include "topology/formats.h"

namespace weft {
namespace {

TEST(TopologyJson, SurvivesARoundTrip) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    Topology topology = random_topology(random, static_cast<std::size_t>(pick(random, 1, 16)));
    topology.mode = AgentMode::discover;
    topology.gpus[0] = {.uuid = "GPU-1",
                        .model = "a \"model\"",
                        .memory_mib = 81'559,
                        .watts = 700,
                        .healthy = false};
    EXPECT_EQ(read_topology(write_topology_json(topology)), topology);
  }
}

TEST(TopologyJson, FollowsTheIndicesNotTheOrder) {
  const Topology topology =
      read_topology(R"({"gpus": [{"index": 2, "numa": 1}, {"index": 0}, {"index": 1, "numa": -1}],
      "links": [["X", "nv2", "SYS"], ["NV2", "X", "SYS"], ["SYS", "SYS", "X"]], "later": true})");
  EXPECT_EQ(topology.gpus[2].numa, 1);
  EXPECT_EQ(topology.gpus[1].numa, std::nullopt);
  EXPECT_EQ(topology.links[0][2].code(), "NV2");
}

TEST(TopologyJson, NamesWhatIsWrong) {
  const std::string good =
      R"({"version": 1, "mode": "allocate", "gpus": [{"index": 0}, {"index": 1}],
      "nics": [{"name": "a"}], "links": [["X", "PIX"], ["PIX", "X"]], "nicLinks": [["SYS"], ["PHB"]]})";
  struct Case {
    std::string_view from, to, message;
  };
  for (const auto& [from, to, message] : std::initializer_list<Case>{
           {R"("version": 1)", R"("version": 2)", "this weft reads version 1"},
           {"allocate", "auto", R"("mode": "auto")"},
           {R"({"index": 1})", "{}", R"(gpus[1]: "index" is missing)"},
           {R"("index": 1)", R"("index": 0)", "each once"},
           {R"("index": 1)", R"("index": "1")", R"("index": expected a whole number)"},
           {R"("links")", R"("lynx")", R"("links" is missing)"},
           {R"(["PIX", "X"])", R"(["PIX"])", R"("links", row GPU1: 1 link for 2 GPUs)"},
           {R"(["PHB"])", R"(["FAST"])", R"("nicLinks", row GPU1: "FAST" is not a link)"},
           {R"("name": "a")", R"("name": "a,b")", "is not a NIC's name"},
           {R"("nics")", "nics", "line 2"}}) {
    EXPECT_TRUE(mentions(refusal_of([&] { read_topology(replaced(good, from, to)); }), message));
  }
}

TEST(Topology, SpreadsGpusOverEquallyNearNics) {
  const Topology topology = read_topology(
      "GPU0 GPU1 GPU2 a b c CPU Affinity\n"
      "GPU0 X PIX SYS PXB PXB SYS\nGPU1 PIX X SYS PXB PXB SYS\nGPU2 SYS SYS X SYS SYS NODE");
  using Names = std::vector<std::string>;
  EXPECT_EQ(topology.nics_for({0}), Names{"a"});
  EXPECT_EQ(topology.nics_for({1}), Names{"b"});
  EXPECT_EQ(topology.nics_for({0, 1, 2}), (Names{"a", "b", "c"}));
}

TEST(Topology, DividesAllTheEquallyNearNics) {
  const Topology topology = read_topology(
      "GPU0 GPU1 GPU2 a b c d e f g far CPU Affinity\n"
      "GPU0 X PIX SYS PXB PXB PXB PXB SYS SYS SYS SYS\nGPU1 PIX X SYS PXB PXB PXB PXB SYS SYS SYS "
      "SYS\n"
      "GPU2 SYS SYS X SYS SYS SYS SYS PIX PIX PIX NODE");
  using Names = std::vector<std::string>;
  EXPECT_EQ(topology.nics_for({0}), (Names{"a", "c"}));
  EXPECT_EQ(topology.nics_for({1}), (Names{"b", "d"}));
  EXPECT_EQ(topology.nics_for({2}), (Names{"e", "f", "g"}));
}

TEST(Topology, DrawsItsIslands) {
  const std::string drawing = draw_topology(nvlink_islands(6, {{0, 2}, {1, 3, 4}}));
  EXPECT_TRUE(mentions(drawing, "GPUs 0,2     by NV12"));
  EXPECT_TRUE(mentions(drawing, "GPUs 1,3,4   every pair by NV12"));
}

TEST(PublicCaptures, MatchTheirLabels) {
  if (!std::filesystem::exists(public_topologies())) GTEST_SKIP() << "no public captures here";
  const JsonDocument labels(read_file(public_topologies() / "expected.json"));
  ASSERT_EQ(labels.root().members().size(), text_files_in(public_topologies()).size());
  for (const auto& [name, expected] : labels.root().members()) {
    SCOPED_TRACE(name);
    const JsonDocument document(
        write_topology_json(read_topology(read_file(public_topologies() / name))));
    const Json read = document.root();
    ASSERT_EQ(std::ssize(read["gpus"].items()), expected["gpus"].integer());
    EXPECT_EQ(std::ssize(read["nics"].items()), expected["nics"].integer());
    EXPECT_EQ(read["links"].dump(), expected["links"].dump());
    if (read["nics"]) {
      EXPECT_EQ(read["nicLinks"].dump(), expected["nic_links"].dump());
    }
    for (std::size_t gpu = 0; gpu < read["gpus"].items().size(); ++gpu) {
      EXPECT_EQ(read["gpus"].items()[gpu]["numa"].dump(), expected["numa"].items().at(gpu).dump());
    }
  }
}

TEST(PublicCaptures, DamagedOnesAreRefusedByRow) {
  if (!std::filesystem::exists(public_topologies())) GTEST_SKIP() << "no public captures here";
  for (const auto& file : text_files_in(public_topologies() / "damaged")) {
    EXPECT_TRUE(mentions(refusal_of([&] { read_topology(read_file(file)); }), "row GPU")) << file;
  }
}

}  // namespace
}  // namespace weft
