// Which MIG layouts are asked for, and what follows when one fails.

#include "tests/support/busy_world.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

MakePod slice(const std::string& profile) { return MakePod("p", 0).asks(mig_resource(profile), 1); }

std::string layout_asked_of(const NodeSpec& node, const std::string& profile) {
  BusyWorld world;
  world.configure({.mig_pools = {{}}});
  world.add(node);
  world.start(1, slice(profile));
  world.run(5s);
  return world.recuts.empty() ? "" : world.recuts.front().layout;
}

TEST(MigLayouts, AreOnlyThoseOfTheCardItself) {
  const auto cut_to = [](const std::string& product, const std::string& profile) {
    return MakeNode("n1", 0).model(product).offers(mig_resource(profile), 4);
  };
  Topology mixed = Topology::alike(2);
  mixed.gpus = {{.model = "NVIDIA A100-SXM4-40GB"}, {.model = "NVIDIA A30"}};
  for (const auto& [node, profile, layout] :
       std::initializer_list<std::tuple<NodeSpec, std::string, std::string>>{
           {MakeNode("n1", 2).model("NVIDIA-H100-80GB-HBM3"), "3g.40gb+me", ""},
           {MakeNode("n1", 2).model("NVIDIA-H100-80GB-HBM3"), "1g.10gb+me", "all-1g.10gb.me"},
           {cut_to("NVIDIA-GB200", "1g.23gb"), "3g.90gb", ""},
           {cut_to("NVIDIA-GB200", "1g.23gb"), "3g.93gb", "all-3g.93gb"},
           {cut_to("NVIDIA-GB300", "1g.35gb"), "3g.71gb", ""},
           {cut_to("NVIDIA-RTX-PRO-6000", "1g.24gb"), "3g.47gb", ""},
           {cut_to("NVIDIA-RTX-PRO-6000", "1g.24gb"), "2g.48gb+gfx", "all-2g.48gb.gfx"},
           {cut_to("NVIDIA-R100", "1g.35gb"), "3g.71gb", ""},
           {MakeNode("n1", 2).wired(mixed), "1g.5gb", ""}}) {
    EXPECT_EQ(layout_asked_of(node, profile), layout) << profile;
  }
}

TEST(MigLayouts, OfAnUnknownCardAreThoseThatItsAgentReports) {
  Topology topology = Topology::alike(2);
  topology.mig_profiles = {{.name = "1g.36gb", .most = 8}, {.name = "8g.288gb", .most = 1}};
  const MakeNode node = MakeNode("n1", 2).model("NVIDIA-R100").wired(topology);
  EXPECT_EQ(layout_asked_of(node, "1g.36gb"), "all-1g.36gb");
  EXPECT_EQ(layout_asked_of(node, "1g.35gb"), "");
}

struct FailedLayout : testing::Test, BusyWorld {
  FailedLayout() {
    configure({.mig_pools = {{}}});
    for (const std::string name : {"n1", "n2", "n3"}) add(whole(name));
  }

  static MakeNode whole(const std::string& name) {
    return MakeNode(name, 2).model("A100-SXM4-40GB").label("nvidia.com/mig.config", "all-disabled");
  }

  // As the API server and the MIG manager would.
  void end_last_change(const std::string& state) {
    MakeNode node = whole(recuts.back().node);
    node.label("nvidia.com/mig.config", recuts.back().layout)
        .label("nvidia.com/mig.config.state", state);
    node.reconfigured_at = recuts.back().at;
    node.mig_change = recuts.back().change;
    add(node);
    run(3s);
  }

  std::string asked() const {
    std::string text;
    for (const MigReconfigure& each : recuts) text += each.node + ' ' + each.layout + "; ";
    return text;
  }
};

TEST_F(FailedLayout, IsUndoneAndNotTriedOnItsLikeForADay) {
  start(1, slice("3g.20gb"));
  run(5s);
  end_last_change("failed");
  EXPECT_TRUE(mentions(why("n1"), "failed to apply the layout all-3g.20gb"));
  start(3, MakePod("whole", 2).for_at_most(1h));
  EXPECT_EQ(count_bound("whole"), 2);
  end_last_change("success");
  EXPECT_EQ(count_bound("whole"), 3);
  restart();
  pass(23h);
  EXPECT_EQ(asked(), "n1 all-3g.20gb; n1 all-disabled; ");
  pass(2h);
  EXPECT_GT(recuts.size(), 2U);
}

TEST_F(FailedLayout, IsNotUndoneLongAfterwards) {
  start(1, slice("3g.20gb"));
  run(5s);
  remove("p0");
  pass(2h);
  end_last_change("failed");
  EXPECT_EQ(asked(), "n1 all-3g.20gb; ");
}

TEST_F(FailedLayout, IsUndoneOnlyOnce) {
  start(1, slice("3g.20gb"));
  run(5s);
  end_last_change("failed");
  end_last_change("failed");
  pass(2h);
  EXPECT_EQ(asked(), "n1 all-3g.20gb; n1 all-disabled; ");
}

TEST_F(FailedLayout, IsStillTriedElsewhereIfAnotherNodeHasIt) {
  add(MakeNode("n3", 0)
          .model("A100-SXM4-40GB")
          .offers("nvidia.com/mig-3g.20gb", 1)
          .label("nvidia.com/mig.config", "all-3g.20gb")
          .label("nvidia.com/mig.config.state", "success"));
  start(2, slice("3g.20gb"));
  run(5s);
  end_last_change("failed");
  EXPECT_EQ(asked(), "n1 all-3g.20gb; n1 all-disabled; n2 all-3g.20gb; ");
}

}  // namespace
}  // namespace weft
