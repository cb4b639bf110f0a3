// Which devices a claim gets.
#include "tests/placement/claims_fixture.h"
#include "tests/support/topologies.h"

namespace weft {
namespace {

using NodeDevices = ClaimsFixture;

constexpr const char* kRoot = "resource.kubernetes.io/pcieRoot";

std::vector<dra::Device> make_dynamic_mig(int cards) {
  std::vector<dra::Device> devices;
  for (int card = 0; card < cards; ++card) {
    devices.push_back(
        MakeDevice::gpu(card).with("uuid", fmt::format("GPU-{}", card)).covers(card, 0, 8));
    for (const int start : {0, 4}) devices.push_back(MakeDevice::mig(card, 3, start, 4));
    for (int start = 0; start < 7; ++start) devices.push_back(MakeDevice::mig(card, 1, start, 1));
  }
  return devices;
}

TEST_F(NodeDevices, AreJoinedByUuidOrElseByBusId) {
  Topology pairs = nvlink_islands(4, {{0, 1}, {2, 3}});
  std::vector<dra::Device> gpus;
  for (int minor = 0; const int index : {0, 2, 3, 1}) {
    gpus.push_back(
        MakeDevice::gpu(minor++)
            .with("uuid", fmt::format("GPU-{}", index))
            .with("resource.kubernetes.io/pciBusID", fmt::format("0000:{}a:00.0", index)));
  }
  add_node(MakeNode("n1", 0).wired(pairs), gpus);
  EXPECT_EQ(start(MakeClaim("by-bus-id", 2)), "n1:gpu-0,gpu-3");
  EXPECT_EQ(where("by-bus-id"), "n1:0,1");

  for (std::size_t i = 0; const char* uuid : {"GPU-0", "GPU-2", "GPU-1", "GPU-3"}) {
    pairs.gpus[i++].uuid = uuid;
  }
  add_node(MakeNode("n2", 0).wired(pairs).label("agent", ""), gpus);
  submit(2, MakePod("by-uuid", 0).select("agent", ""));
  run(2s);
  EXPECT_EQ(devices_of("by-uuid"), "n2:gpu-0,gpu-1");
}

TEST_F(NodeDevices, FollowPcieRootsAndNumaNodesWithoutATopology) {
  add_node("n1", {MakeDevice::gpu(0).under_root(1, 0), MakeDevice::gpu(1).under_root(3, 1),
                  MakeDevice::gpu(2).under_root(2, 0), MakeDevice::gpu(3).under_root(3, 1)});
  EXPECT_EQ(start(MakeClaim("first", 2)), "n1:gpu-1,gpu-3");
  submit(2, MakePod("nvlink", 0).needs({.nvlink = true}));
  submit(2, MakePod("numa", 0).needs({.numa = true}));
  run(2s);
  EXPECT_EQ(devices_of("nvlink"), "Topology");
  EXPECT_EQ(devices_of("numa"), "n1:gpu-0,gpu-2");
}

TEST_F(NodeDevices, PairEachGpuWithAFreeNicBesideIt) {
  std::vector<dra::Device> gpus;
  std::vector<dra::Device> nics;
  for (int i = 0; i < 4; ++i) {
    gpus.push_back(MakeDevice::gpu(i).under_root(i));
    nics.push_back(MakeDevice::nic(i).under_root(3 - i));
  }
  nics.back() = MakeDevice::nic(3).under_root(0).tainted("down");
  add_node("n1", gpus);
  claims().add(make_slice("n1", nics));
  claims().add(make_class("nic", "device.driver == 'dra.net'"));
  EXPECT_EQ(start(MakeClaim("two", 2).asks({MakeRequest(2, "nic")})), "n1:gpu-1,gpu-2,nic-1,nic-2");
  EXPECT_EQ(start(MakeClaim("matched", 1).asks({MakeRequest(1, "nic")}).constrained({kRoot})),
            "n1:gpu-3,nic-0");
}

TEST_F(NodeDevices, MeetOneConstraintForEachOfEightPairs) {
  std::vector<dra::Device> gpus;
  std::vector<dra::Device> nics;
  MakeClaim claim("pairs");
  for (int i = 0; i < 8; ++i) {
    gpus.push_back(MakeDevice::gpu(i).under_root(i / 2));
    nics.push_back(MakeDevice::nic(i).under_root(3 - i / 2));
    claim.asks({MakeRequest(1)}).asks({MakeRequest(1, "nic")});
    claim.constrained({kRoot, {fmt::format("r{}", 2 * i), fmt::format("r{}", 2 * i + 1)}});
  }
  add_node("n1", gpus);
  claims().add(make_slice("n1", nics));
  claims().add(make_class("nic", "device.driver == 'dra.net'"));
  EXPECT_TRUE(mentions(start(claim), "n1:gpu-0,"));
}

TEST_F(NodeDevices, PackMigPartitionsAndKeepOtherCardsWhole) {
  claims().add(make_gpu_class("mig", "mig"));
  add_node("n1", make_dynamic_mig(2));
  const auto mig = [](const std::string& name, const std::string& profile) {
    return MakeClaim(name).asks({MakeRequest(1, "mig").whose("profile", profile)});
  };
  EXPECT_EQ(start(mig("small", "1g")), "n1:gpu-0-mig-1g-0-0");
  EXPECT_EQ(start(mig("large", "3g")), "n1:gpu-0-mig-3g-0-4");
  EXPECT_EQ(start(MakeClaim("whole", 1)), "n1:gpu-1");
  EXPECT_EQ(start(mig("late", "3g")), "NoRoom");
  EXPECT_NEAR(scheduler().stats().queues[0].resources[0].used, 1 + 4.0 / 7, 1e-6);
  remove("small");
  pass(5s);
  EXPECT_EQ(devices_of("late"), "n1:gpu-0-mig-3g-0-0");
}

TEST_F(NodeDevices, CountASharedCardOnce) {
  const dra::Capacity memory{.value = 80, .by_default = 10, .min = 10, .step = 10};
  add_node("n1", {MakeDevice::gpu(0).shared(memory), MakeDevice::gpu(1).shared(memory)});
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(start(MakeClaim(fmt::format("p{}", i)).asks({MakeRequest(1).memory(15)})),
              "n1:gpu-0");
  }
  EXPECT_EQ(claims().all().at("p0").devices[0].consumed.at("memory"), 20);
  EXPECT_EQ(start(MakeClaim("rest").asks({MakeRequest(1).memory(80)})), "n1:gpu-1");
  EXPECT_EQ(start(MakeClaim("late", 1)), "NoRoom");
  EXPECT_EQ(scheduler().stats().queues[0].resources[0].used, 2);
}

TEST_F(NodeDevices, PreferTheNodeOfTheEarlierAlternative) {
  add_node(MakeNode("n1", 0).wired(nvlink_islands(2, {{0, 1}})), make_gpus(2, "small"));
  add_node("n2", make_gpus(1, "large"));
  const auto either = [](const std::string& name) {
    return MakeClaim(name).asks({MakeRequest(1).whose("productName", "large"),
                                 MakeRequest(2).whose("productName", "small")});
  };
  EXPECT_EQ(start(either("first")), "n2:gpu-0");
  EXPECT_EQ(start(either("second")), "n1:gpu-0,gpu-1");
  EXPECT_EQ(claims().all().at("second").devices[0].request, "r0/a1");
}

TEST_F(NodeDevices, AreToldApartByIdentifiersThoughTheirNodesAreAlike) {
  for (const std::string node : {"n1", "n2", "n3"}) {
    add_node(node, {MakeDevice::gpu(0).with("uuid", "GPU-" + node)});
  }
  EXPECT_EQ(start(MakeClaim("p").asks({MakeRequest(1).whose("uuid", "GPU-n3")})), "n3:gpu-0");
}

TEST_F(NodeDevices, SayWhyAClaimNeverFits) {
  add_node("n1", {MakeDevice::gpu(0), MakeDevice::gpu(1).tainted("xid")});
  const std::vector<std::pair<MakeClaim, std::string>> cases = {
      {MakeClaim("model").asks({MakeRequest(1).whose("productName", "B200")}),
       "1 node with no device that request \"r0\" selects"},
      {MakeClaim("many", 3), "too few devices that request"},
      {MakeClaim("all").asks({MakeRequest(1).all()}),
       "devices whose taints request \"r0\" does not tolerate"},
      {MakeClaim("typo").asks({MakeRequest(1).whose("prodcut", "H100")}),
       "fails: the device has no attribute \"gpu.nvidia.com/prodcut\""},
      {MakeClaim("matched", 1).constrained({kRoot}),
       "meet all its requests and constraints together"},
  };
  for (const auto& [claim, text] : cases) {
    EXPECT_EQ(start(claim), "NeverFits") << claim.name;
    EXPECT_TRUE(mentions(why(claim.name), text));
  }
  EXPECT_EQ(start(MakeClaim("classless").asks({MakeRequest(1, "gpus")})), "GangIncomplete");
  EXPECT_TRUE(mentions(why("classless"), "Waits for DeviceClass \"gpus\""));
  add(MakePod("plain", 1));
  run();
  EXPECT_TRUE(mentions(why("plain"), "GPUs that only ResourceClaims can get"));
}

TEST_F(NodeDevices, GiveAGangOneChannelOnEachNodeOfOneNvlinkDomain) {
  claims().add(make_class("channel", "device.driver == 'compute-domain.nvidia.com'"));
  for (const auto& [node, clique] : {std::pair("n1", "a"), {"n2", "b"}, {"n3", "b"}}) {
    add_node(MakeNode(node, 0).label("nvidia.com/gpu.clique", clique), make_gpus(4));
    claims().add(make_slice(node, {MakeDevice(dra::kComputeDomainDriver, "channel-0")}));
  }
  for (const std::string name : {"g0", "g1"}) {
    submit(MakeClaim(name, 1).asks({MakeRequest(1, "channel")}), MakePod(name, 0).in_gang("g", 2));
  }
  run(2s);
  EXPECT_EQ(devices_of("g0") + ' ' + devices_of("g1"), "n2:channel-0,gpu-0 n3:channel-0,gpu-0");
}

}  // namespace
}  // namespace weft
