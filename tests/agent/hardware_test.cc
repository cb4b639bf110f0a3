#include "agent/devices.h"
#include "agent/nvml_api.h"
#include "base/log.h"
#include "tests/support/checks.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {
namespace {

struct Machine : testing::Test, StandInGpus {
  Machine() { log::set_threshold(log::Level::error); }

  Topology scan() {
    hardware.scan();
    return hardware.inventory()->topology;
  }

  Hardware hardware{{library(), sysfs()}};
};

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
  EXPECT_EQ(topology.clique, "ab010203-0405-0607-0809-0a0b0c0d0e0f.7");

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
  EXPECT_TRUE(mentions(refusal_of([&] { Hardware({"libnone.so", sysfs()}).scan(); }),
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
    Hardware next({library(), sysfs()});
    next.remember(published);
    next.scan();
    EXPECT_EQ(next.inventory()->topology.healthy().size(), healthy);
    published.boot_id = "an earlier boot";
  }
}

TEST_F(Machine, OfAmdIsReadFromSysfsAlone) {
  const std::string nodes = "class/kfd/kfd/topology/nodes/";
  put(nodes + "0/properties", "cpu_cores_count 64\nsimd_count 0\n");
  // The first card is in two partitions.
  for (const auto& [node, location] :
       {std::pair(1, 0x0c00), {2, 0x0c01}, {3, 0x2200}, {10, 0x3800}}) {
    put(fmt::format("{}{}/properties", nodes, node),
        fmt::format("simd_count 8\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n", location,
                    127 + node));
    const std::string bus_id = fmt::format("0000:{:02x}:00.0", location >> 8);
    write_file(add_pci_device(bus_id, static_cast<std::size_t>(node / 3)) / "product_name",
               "AMD Instinct MI300X\n");
  }
  put(nodes + "1/io_links/0/properties", "type 2\nnode_to 0\n");
  put(nodes + "1/io_links/1/properties", "type 11\nnode_to 3\n");
  put("bus/pci/devices/0000:0c:00.0/drm/card1/dev", "226:1\n");
  const Topology topology = scan();
  EXPECT_EQ(topology.links[1][0].code() + topology.links[2][0].code(), "XGMISYS");
  EXPECT_EQ(topology.gpus.at(2).model, "AMD Instinct MI300X");
  EXPECT_EQ(hand_over(*hardware.inventory(), {}, "amd.com/gpu",
                      std::vector<std::string>{"0000:0c:00.0"}, {})
                .device_files,
            (std::vector<std::string>{"/dev/dri/card1", "/dev/dri/renderD128",
                                      "/dev/dri/renderD129", "/dev/kfd"}));
}

}  // namespace
}  // namespace weft
