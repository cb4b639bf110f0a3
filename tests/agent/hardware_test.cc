#include "agent/devices.h"
#include "agent/nvml_api.h"
#include "tests/agent/machine.h"

namespace weft {
namespace {

TEST_F(Machine, IsReadFromNvmlAndSysfs) {
  install({"paired", "paired", "switched", "switched", "mig 3g.40gb 1g.10gb+me", "mig"});
  const Topology topology = scan();
  std::string links;
  for (const Link link : topology.links[1]) links += link.code() + ' ';
  EXPECT_EQ(links + topology.links[2][3].code() + ' ' + topology.links[4][5].code(),
            "NV4 X NODE NODE SYS SYS NV18 PIX");
  EXPECT_EQ(topology.gpus[2], (Gpu{0, "GPU-2", "NVIDIA H100 80GB HBM3", 81'559, 700, true}));
  EXPECT_EQ(topology.gpus[4].mig,
            (std::vector<MigInstance>{{"3g.40gb", "MIG-4-0"}, {"1g.10gb+me", "MIG-4-1"}}));
  EXPECT_EQ(topology.gpus[5].fault, "MIG is on, and it has no instances");
  EXPECT_EQ(topology.nics_for({2, 4}), (std::vector<std::string>{"mlx5_1", "mlx5_2"}));
  EXPECT_EQ(topology.clique, "");

  std::map<std::string, std::size_t> counts;
  for (const auto& [resource, devices] : list_offers(*hardware.inventory())) {
    counts[resource] = devices.size();
  }
  EXPECT_EQ(counts, (decltype(counts){{"nvidia.com/gpu", 5},
                                      {"nvidia.com/mig-1g.10gb.me", 1},
                                      {"nvidia.com/mig-3g.40gb", 1},
                                      {"weft.scheduler/gpu-memory-gib", 395},
                                      {"weft.scheduler/gpu-percent", 500}}));
}

TEST_F(Machine, WithNoDriverSaysSoAndIsFoundLater) {
  EXPECT_TRUE(mentions(refusal_of([&] { Hardware({{"libnone.so"}, sysfs()}).scan(); }),
                       "no NVIDIA driver: libnone.so"));
  EXPECT_TRUE(mentions(refusal_of([&] { scan(); }), "the driver is not loaded"));
  install({"paired", "paired"});
  const Topology found = scan();
  remove_the_driver();
  EXPECT_TRUE(mentions(refusal_of([&] { scan(); }), "the driver is not loaded"));
  EXPECT_EQ(hardware.inventory()->topology.gpus.at(1).fault, "the driver does not answer");
  install({"paired", "paired"});
  EXPECT_EQ(scan(), found);
}

TEST_F(Machine, KeepsALostGpuInItsPlace) {
  install({"switched", "switched", "switched"});
  scan();
  const auto first = hardware.inventory();
  scan();
  EXPECT_EQ(hardware.inventory(), first);
  for (const std::string state : {"lost", ""}) {
    install({"switched", state, "switched"});
    const Topology topology = scan();
    EXPECT_EQ(topology.healthy(), (GpuSet{0, 2}));
    EXPECT_EQ(topology.gpus.at(1).uuid + topology.gpus.at(2).uuid, "GPU-1GPU-2");
  }
  install({"switched", "switched", "switched"});
  EXPECT_EQ(scan(), first->topology);
}

TEST_F(Machine, AFaultLastsUntilAReboot) {
  install({"switched", "switched", "switched"});
  scan();
  raise(0, nvml::kXidEvent, 43);
  raise(1, nvml::kXidEvent, 79);
  raise(2, nvml::kDoubleBitEccEvent);
  for (int i = 0; i < 3; ++i) hardware.watch_health(1ms);
  Topology published = scan();
  EXPECT_EQ(published.healthy(), GpuSet{0});
  EXPECT_EQ(published.gpus[1].fault, "XID 79");

  for (const int healthy : {1, 3}) {
    Hardware next(options());
    next.remember(published);
    next.scan();
    EXPECT_EQ(next.inventory()->topology.healthy().size(), healthy);
    published.boot_id = "an earlier boot";
  }
}

TEST_F(Machine, AFaultEndsWithTheRecoveryThatTheDriverAsksFor) {
  install({"switched"});
  scan();
  raise(0, nvml::kXidEvent, 48);
  hardware.watch_health(1ms);
  for (const auto& [action, fault] : {std::pair("0", "XID 48"),
                                      {"1", "the driver asks for a GPU reset"},
                                      {"2", "the driver asks for a reboot"},
                                      {"0", ""}}) {
    set(0, "recovery", action);
    EXPECT_EQ(scan().gpus[0].fault, fault);
  }
}

TEST_F(Machine, NeedsARestartOnlyIfRetriesCannotHelp) {
  const auto fails_for_good = [](Hardware& machine) {
    for (int i = 0; i < 6; ++i) {
      EXPECT_FALSE(machine.needs_a_restart());
      EXPECT_THROW(machine.scan(), BadInput);
    }
    return machine.needs_a_restart();
  };
  EXPECT_FALSE(fails_for_good(hardware));  // The driver has yet to be installed.
  install({"paired", "paired"});
  scan();
  remove_the_driver();
  EXPECT_TRUE(fails_for_good(hardware));
  mismatch_the_driver();
  Hardware next(options());
  EXPECT_TRUE(fails_for_good(next));
}

TEST_F(Machine, FollowsItsNicsAndItsCliqueWhileAGpuIsLost) {
  install({"switched", "switched", "switched"});
  EXPECT_EQ(scan().clique, "ab010203-0405-0607-0809-0a0b0c0d0e0f.7");
  install({"paired", "lost", "paired"});
  put("class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  const Topology topology = scan();
  EXPECT_NO_THROW(topology.validate());
  EXPECT_EQ(topology.nics, std::vector<std::string>{"mlx5_1"});
  EXPECT_EQ(topology.nic_links[2][0].code() + topology.clique, "PIX");
}

TEST_F(Machine, TakesALinkToAnUnknownDeviceForOneToASwitch) {
  install({"switched", "switched"});
  for (const int gpu : {0, 1}) set(gpu, "link-end", "255");
  EXPECT_EQ(scan().links[0][1].code(), "NV18");
}

TEST_F(Machine, OfAmdIsReadFromSysfsAlone) {
  install_amd();
  const Topology topology = scan();
  EXPECT_EQ(topology.links[1][0].code() + topology.links[2][0].code(), "XGMISYS");
  EXPECT_EQ(topology.gpus.at(2).model, "AMD Instinct MI300X");
  EXPECT_EQ(outline(hand_over(*hardware.inventory(), "amd.com/gpu",
                              std::vector<std::string>{"0000:0c:00.0"}, {})
                        .device_files),
            "/dev/dri/card1 /dev/dri/renderD128 /dev/dri/renderD129 /dev/kfd");
}

}  // namespace
}  // namespace weft
