#include <regex>

#include "base/text.h"
#include "tests/support/checks.h"
#include "topology/formats.h"

namespace weft {
namespace {

std::string capture() {
  return "\t\x1b[4mGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m\n"
         "GPU0\t X \tNV4\tSYS\tPIX\tSYS\t0-15,32-47\t0\t\tN/A\n"
         "GPU1\tNV4\t X \tSYS\tPXB\tSYS\t0-15,32-47\t0\t\tN/A\n"
         "GPU2\tSYS\tSYS\t X \tSYS\tPHB\t16-31,48-63\t11\t\tN/A\n"
         "NIC0\tPIX\tPXB\tSYS\t X \tSYS\t\t\t\t\n"
         "NIC1\tSYS\tSYS\tPHB\tSYS\t X \t\t\t\t\n"
         "\nLegend:\n\n  X    = Self\n  NV#  = Some NVLinks\n\nNIC Legend:\n\n  NIC0: mlx5_4\n  "
         "NIC1: mlx5_7\n";
}

constexpr std::string_view kMeaning =
    R"({"version":1,"gpus":[{"index":0,"numa":0},{"index":1,"numa":0},{"index":2,"numa":11}],)"
    R"("nics":[{"name":"mlx5_4"},{"name":"mlx5_7"}],"links":[["X","NV4","SYS"],["NV4","X","SYS"],["SYS","SYS","X"]],)"
    R"("nicLinks":[["PIX","SYS"],["PXB","SYS"],["SYS","PHB"]]})";

std::string plain() { return replaced(replaced(capture(), "\x1b[4m", ""), "\x1b[0m", ""); }

std::string with_spaces(std::string_view text) {
  std::string out;
  for (const char c : text) {
    out += c == '\t' ? std::string(8 - (out.size() - (out.rfind('\n') + 1)) % 8, ' ')
                     : std::string(1, c);
  }
  return out;
}

std::string squeezed(const std::string& text) {
  return std::regex_replace(text, std::regex("[ \t]+"), " ");
}
std::string prefixed(const std::string& text, const std::string& prefix) {
  return prefix + replaced(text, "\n", '\n' + prefix);
}

TEST(SmiMatrix, ReadsAsPeoplePasteIt) {
  const std::string no_cpus = replaced(plain(), "16-31,48-63", "");
  const std::string p2p = "\tGPU0\tGPU1\tGPU2\nGPU0\tX\tOK\tNS\nGPU1\tOK\tX\tNS\nGPU2\tNS\tNS\tX\n";
  const std::map<std::string, std::string> pastes = {
      {"raw", capture()},
      {"escape lost", replaced(capture(), "\x1b", "")},
      {"escape spelled out", replaced(capture(), "\x1b", "^[")},
      {"escape replaced", replaced(capture(), "\x1b", "\uFFFD")},
      {"spaces", with_spaces(plain())},
      {"no-break spaces", replaced(with_spaces(plain()), " ", "\u00A0")},
      {"single spaces", squeezed(plain())},
      {"doubled tabs", replaced(plain(), "\t", "\t\t")},
      {"CRLF and a byte order mark", "\uFEFF" + replaced(capture(), "\n", "\r\n")},
      {"lower case", to_lower(plain())},
      {"blank lines", replaced(plain(), "\n", "\n\n")},
      {"trimmed", std::string(trim(plain()))},
      {"indented", prefixed(with_spaces(plain()), "    ")},
      {"quoted", prefixed(plain(), "> ")},
      {"from pdsh", prefixed(plain(), "node7: ")},
      {"fenced", "```text\n" + plain() + "```\n"},
      {"a Markdown table", replaced(replaced(plain(), "\t", " | "), "ID\n", "ID |\n|---|:--|\n")},
      {"prompts", "[me@box ~]$ nvidia-smi topo -m\n" + capture() + "[me@box ~]$ "},
      {"other output", "GPU 0: Some GPU \nGPU0 and GPU1 are slow\n" + p2p + capture() + p2p},
      {"twice", capture() + capture()},
      {"no NIC rows", std::regex_replace(plain(), std::regex("\nNIC[01]\t[^\n]*"), "")},
      {"old NIC columns",
       replaced(replaced(plain().substr(0, plain().find("Legend")), "NIC0", "mlx5_4"), "NIC1",
                "mlx5_7")},
      {"blank CPUs", no_cpus},
      {"blank CPUs, spaces", with_spaces(no_cpus)},
      {"blank CPUs, single spaces", squeezed(no_cpus)},
      {"GPUs that are NUMA nodes", replaced(plain(), "\t11\t\tN/A", "\t11,12-19\t\t12")},
  };
  for (const auto& [name, paste] : pastes) {
    std::string read;
    EXPECT_EQ(refusal_of([&] { read = write_topology_json(read_topology(paste)); }), "(accepted)")
        << name;
    EXPECT_EQ(read, kMeaning) << name;
  }
}

TEST(SmiMatrix, LeavesNumaOutUnlessItIsStated) {
  for (const std::string_view cells : {"16-31\tN/A\t\tN/A", "16-31\t\t\tN/A", "16-31\t0-1\t\tN/A",
                                       "\t\t\tN/A", "16-31\t\t\t2", ""}) {
    const std::string paste = replaced(plain(), "16-31,48-63\t11\t\tN/A", cells);
    EXPECT_EQ(read_topology(paste).gpus.at(2).numa, std::nullopt) << cells;
    EXPECT_EQ(read_topology(with_spaces(paste)).gpus.at(2).numa, std::nullopt) << cells;
  }
}

TEST(SmiMatrix, ReadsOldAndTinyOnes) {
  const Topology old =
      read_topology("\tGPU0\tGPU1\tCPU Affinity\nGPU0\t X \tSOC\t0-3\nGPU1\tSOC\t X \t4-7\n");
  EXPECT_EQ(old.links[0][1].code(), "SOC");
  EXPECT_EQ(old.links[0][1].bandwidth(), Link{Link::Kind::sys}.bandwidth());
  EXPECT_EQ(
      read_topology("\tGPU0\tCPU Affinity\tNUMA Affinity\nGPU0\t X \t0-3\t1\n").gpus.at(0).numa, 1);
}

TEST(SmiMatrix, RefusesDamageAndNamesTheRow) {
  struct Case {
    std::string_view from, to, message;
  };
  for (const auto& [from, to, message] : std::initializer_list<Case>{
           {"\tPXB\tSYS\t0", "\tPXB\t0",
            "line 3, row GPU1: \"0-15,32-47\" under \"NIC1\" is not a link"},
           {"\tPXB\tSYS\t0", "\tPXBSYS\t0", "row GPU1: \"PXBSYS\" under \"NIC0\""},
           {"\tPXB\tSYS\t0", "\tPXB\tSYS\tSYS\t0", "row GPU1: 6 links for the header's 5 devices"},
           {"\tPXB\tSYS\t0", "\tPXB\nSYS\t0", "row GPU1: 4 links"},
           {"NIC0\tNIC1", "NIC0NIC1", "\"NIC0NIC1\" in the header is two cells run together"},
           {"GPU1\tGPU2", "GPU1GPU2", "header row: unexpected \"GPU1GPU2\""},
           {"GPU1\tNV4", "GPU1\tNV2", "row GPU1: its link to GPU0 is NV2, but row GPU0 says NV4"},
           {"NIC1\tSYS\tSYS\tPHB", "NIC1\tSYS\tSYS\tPIX", "row NIC1: its link to GPU2 is PIX"},
           {"GPU1\tNV4\t X ", "GPU1\tNV4\tPIX", "row GPU1: its link to GPU1 is PIX"},
           {"GPU1\tNV4", "...\nGPU1\tNV4", "row GPU1 is missing after line 2"},
           {"  NIC1: mlx5_7", "", "legend has no row for \"NIC1\""},
           {"\tGPU0\tGPU1\tGPU2\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID", "",
            "row GPU0: no header row"},
           {"\n", " ", "line breaks"}}) {
    EXPECT_TRUE(mentions(refusal_of([&] { read_topology(replaced(plain(), from, to)); }), message));
  }
  EXPECT_TRUE(mentions(refusal_of([] { read_topology(plain() + replaced(plain(), "NV4", "NV2")); }),
                       "a second, different matrix"));
  EXPECT_TRUE(
      mentions(refusal_of([] { read_topology("NVIDIA-SMI has failed"); }), "found neither"));
  EXPECT_TRUE(mentions(refusal_of([] { read_topology(std::string(kMaxTopologyBytes + 1, 'x')); }),
                       "limit of 4 MiB"));
}

TEST(SmiMatrix, NeverMisreadsACut) {
  const Topology whole = read_topology(capture());
  for (const std::string& paste : {capture(), with_spaces(plain())}) {
    for (std::size_t length = 0; length < paste.size(); ++length) {
      Topology cut = whole;
      refusal_of([&] { cut = read_topology(paste.substr(0, length)); });
      EXPECT_EQ(std::tie(cut.gpus, cut.links, cut.nic_links),
                std::tie(whole.gpus, whole.links, whole.nic_links))
          << paste.substr(0, length);
    }
  }
}

}  // namespace
}  // namespace weft
