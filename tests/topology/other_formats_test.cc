// XML, AMD's tables, and the listings of MIG.

#include <algorithm>
#include "base/files.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"
#include "topology/formats.h"
#include "topology/mig_cards.h"

namespace weft {
namespace {

// Each GPU's NUMA node; then the first GPU's links, to the GPUs and to the NICs.
std::string outline(const Topology& topology) {
  std::string text;
  for (const Gpu& gpu : topology.gpus) text += gpu.numa ? std::to_string(*gpu.numa) : "?";
  for (const Link link : topology.links[0]) text += ' ' + link.code();
  if (topology.nics.empty()) return text;
  text += " /";
  for (const Link link : topology.nic_links[0]) text += ' ' + link.code();
  return text;
}

constexpr std::string_view kNccl = R"(<system version="1">
  <cpu numaid="1">
    <pci busid="0000:10:00.0" class="0x060400">
      <pci busid="0000:11:00.0" class="0x030200"><gpu dev="1"><nvlink target="0000:13:00.0" count="4"/></gpu></pci>
      <pci busid="0000:12:00.0" class="0x060400">
        <pci busid="0000:13:00.0" class="0x030200"><gpu dev="0"/></pci>
        <pci busid="0000:14:00.0" class="0x020700"><nic><net name="mlx5_3"/></nic></pci>
      </pci>
      <pci busid="0000:15:00.0" class="0x020000"/>
    </pci>
  </cpu>
  <cpu numaid="0"><pci busid="0000:01:00.0" class="0x030200"><gpu dev="2"/></pci></cpu>
</system>)";

constexpr std::string_view kHwloc = R"(<?xml version="1.0"?>
<topology version="2.0"><object type="Machine"><object type="NUMANode" os_index="0"/>
  <object type="Bridge" bridge_pci="0000:[00-03]">
    <object type="PCIDev" pci_busid="0000:00:01.0" pci_type="0300 [1a03:2000]"/>
    <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0302 [10de:20b0]"><object type="OSDev" gp_index="7" name="nvml1"/></object>
    <object type="PCIDev" pci_busid="0000:02:00.0" pci_type="0302 [10de:20b0]"><object type="OSDev" gp_index="8" name="nvml0"/></object>
    <object type="PCIDev" pci_busid="0000:03:00.0" pci_type="0207 [15b3:101b]"><object type="OSDev" name="mlx5_0" osdev_type="3"/></object>
  </object></object>
  <distances2 name="NVLinkBandwidth"><indexes>7 8 </indexes><u64values>9 300000 300000 9 </u64values></distances2>
</topology>)";

constexpr std::string_view kRocm = R"(====== Link Type between two GPUs ======
       GPU0   GPU1   GPU2
GPU0   0      XGMI   PCIE
GPU1   XGMI   0      PCIE
GPU2   PCIE   PCIE   0
GPU[0]		: (Topology) Numa Node: 1
GPU[1]		: (Topology) Numa Node: 1
GPU[2]		: (Topology) Numa Node: 0
)";

TEST(OtherFormats, AreReadAsTheyAreSaved) {
  for (const auto& [text, expected] : {std::pair(kNccl, "110 X NV4 SYS / PIX PXB"),
                                       {kHwloc, "00 X NV12 / PHB"},
                                       {kRocm, "110 X XGMI SYS"}}) {
    const Topology topology = read_topology("\uFEFF" + replaced(std::string(text), "\n", "\r\n"));
    EXPECT_EQ(outline(topology), expected);
    EXPECT_EQ(read_topology(write_topology_json(topology)), topology);
  }
}

TEST(OtherFormats, NameWhatIsWrong) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {replaced(std::string(kNccl), "</nic>", ""), "line 7: not valid XML"},
           {"<html/>", "neither hwloc's <topology> nor NCCL's <system>"},
           {"<system/>", "no GPUs are listed"},
           {replaced(std::string(kHwloc), " 9 <", " <"),
            "NVLinkBandwidth has 3 values for 2 objects"},
           {replaced(std::string(kRocm), "GPU1   XGMI", "GPU1"),
            "line 4: expected the row of \"GPU1\""},
           {"GPU 0 Profile ID 9 Placements: {0,4", "line 1: expected the likes of"}}) {
    EXPECT_TRUE(mentions(refusal_of([&text = text] { read_topology(text); }), message));
  }
}

TEST(OtherFormats, NcclHasAmdsLinksAndNoWirelessNics) {
  EXPECT_EQ(outline(read_topology(replaced(std::string(kNccl), "<nvlink", "<xgmi"))),
            "110 X XGMI SYS / PIX PXB");
  const std::string wireless =
      R"(<pci busid="0000:15:00.0" class="0x028000" vendor="0x14c3"><nic><net name="wlP9s9"/></nic></pci>)";
  EXPECT_EQ(read_topology(replaced(std::string(kNccl),
                                   R"(<pci busid="0000:15:00.0" class="0x020000"/>)", wireless))
                .nics,
            std::vector<std::string>{"mlx5_3"});
}

TEST(OtherFormats, NcclWarnsOfALinkThatEndsAtItsOwnGpu) {
  std::string warnings;
  const auto warn = [&](const std::string& what) { warnings += what; };
  read_topology(kNccl, warn);
  EXPECT_EQ(warnings, "");
  read_topology(replaced(std::string(kNccl), R"(target="0000:13)", R"(target="0000:11)"), warn);
  EXPECT_EQ(warnings, "a link of GPU 1 ends at that GPU itself, so weft leaves it out");
}

TEST(OtherFormats, OfPublishedMachines) {
  const std::filesystem::path data = source_directory() / "../shared/data";
  if (!std::filesystem::exists(data / "hwloc")) {
    GTEST_SKIP() << "the published files are not at hand";
  }
  const auto read = [&](const std::string& name) { return read_topology(read_file(data / name)); };
  for (const auto& [name, expected] : std::map<std::string, std::string>{
           {"amd/amd-smi-topology-8gpu-xgmi.txt", "???????? X XGMI XGMI XGMI XGMI XGMI XGMI XGMI"},
           {"amd/rocm-smi-showtopo-mi300a-4gpu.txt", "0123 X XGMI XGMI XGMI"},
           {"hwloc/nvidiaDGX2.xml",
            "0000000011111111 X" + replaced(std::string(15, '#'), "#", " NV6")},
           {"nccl-xml/gb10-nccl-dump.xml", "? X"},
           {"hwloc/power8gpudistances.xml", "0011 X NV2 SYS SYS"},
           {"nccl-xml/aws-p4d-24xl-topo.xml",
            "00001111 X PIX NODE NODE SYS SYS SYS SYS / PIX NODE SYS SYS"},
           {"nccl-xml/azure-ndv4-topo.xml",
            "11003322 X PIX SYS SYS SYS SYS SYS SYS / PIX PIX SYS SYS SYS SYS SYS SYS"},
           {"nccl-xml/azure-ndv5-topo.xml",
            "00001111 X NODE NODE NODE SYS SYS SYS SYS / PIX NODE NODE NODE SYS SYS SYS SYS"}}) {
    EXPECT_EQ(outline(read(name)), expected) << name;
  }

  const Gpu card = read("mig/h100-pcie-L.txt").gpus.at(0);
  std::vector<std::string> profiles;
  profiles.reserve(card.mig.size());
  for (const MigInstance& instance : card.mig) profiles.push_back(instance.profile);
  EXPECT_EQ(profiles, (std::vector<std::string>{"3g.40gb", "1g.10gb", "1g.10gb", "1g.10gb"}));
  const SharedGeometry geometry = find_mig_geometry(card.model, 0, profiles);
  ASSERT_NE(geometry, nullptr);
  const std::vector<MigPlacement> published =
      read("mig/h100-pcie-lgipp.txt").gpus.at(0).mig_placements;
  for (const std::string_view profile :
       {"1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb"}) {
    EXPECT_EQ(std::ranges::count(published, geometry->find(profile)->placement), 1) << profile;
  }
}

}  // namespace
}  // namespace weft
