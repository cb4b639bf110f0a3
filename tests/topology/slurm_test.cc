#include <gtest/gtest.h>

#include "tests/support/checks.h"
#include "topology/slurm_network.h"

namespace weft {
namespace {

// "spine>rack: n1=s/a n2=s/b", and then the warnings.
std::string summarize_conf(const std::string& text) {
  EXPECT_TRUE(is_slurm_conf(text)) << text;
  const LabelledNetwork network = label_network(read_slurm_conf(text));
  std::string out;
  for (const Level& level : network.levels) out += level.name + '>';
  out.back() = ':';
  for (const auto& [node, labels] : network.nodes) {
    out += ' ' + node + '=';
    for (const Level& level : network.levels) out += labels.at(level.label) + '/';
    out.pop_back();
  }
  for (const std::string& warning : network.warnings) out += "; " + warning;
  return out;
}

TEST(SlurmConf, BecomesLevelsAndLabels) {
  const std::map<std::string, std::string> cases = {
      {"SwitchName=a Nodes=n[08-10],login\nSwitchName=b Nodes=r[1-2]n[1,3]x",
       "rack: login=a n08=a n09=a n10=a r1n1x=b r1n3x=b r2n1x=b r2n3x=b"},
      {"SwitchName=top Switches=s[0-1]\nSwitchName=s0 Nodes=n1\nSwitchName=s1 Nodes=n2 LinkSpeed=9",
       "spine>rack: n1=top/s0 n2=top/s1"},
      {"```\r\n# saved\r\n\r\n  switchname = a\tNODES=\"GPU1,\\\r\n  gpu2\" # two\r\n```\r\n",
       "rack: gpu1=a gpu2=a"},
      // One branch skips a tier, and another has no root.
      {"SwitchName=c Switches=s,b\nSwitchName=s Switches=a\nSwitchName=a Nodes=n1\n"
       "SwitchName=b Nodes=n2\nSwitchName=d Nodes=n3",
       "core>spine>rack: n1=c/s/a n2=c/b/b n3=d/d/d"},
      {"SwitchName=a Level=0 LinkSpeed=1 Nodes=n1\nSwitchName=s Level=1 Nodes=n1 Switches=a",
       "spine>rack: n1=s/a"},
      {"BlockName=a Nodes=n1\nBlockName=b Nodes=n2\nBlockName=c\nBlockName=d "
       "Nodes=n3\nBlockSizes=1,2",
       "block-2>block: n1=a/a n2=a/b n3=c/d"},
      {"SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[2-3]",
       "rack: n1=a n2=a n3=b; line 2: node n2 is under switch b, and also under a on line 1; it is "
       "labelled with a"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(summarize_conf(text), expected) << text;
}

TEST(SlurmConf, IsRefusedWithTheLine) {
  const std::map<std::string, std::string> second_lines = {
      {"SwitchName=b Node=n2", "line 2: \"Node\": unknown key; did you mean \"Nodes\"?"},
      {"SwitchName=b", "line 2: switch \"b\" needs Nodes or Switches"},
      {"SwitchName=b Nodes=", "line 2: switch \"b\" needs Nodes or Switches"},
      {"SwitchName= Nodes=n2", "line 2: SwitchName has no value"},
      {"Nodes=n2", "line 2: it needs just one of"},
      {"$ cat topology.conf", "line 2: \"$\" is not of the form Key=value"},
      {"Include more.conf", "line 2: weft does not follow Include"},
      {"SwitchName=a Nodes=n2", "line 2: \"a\" is defined twice, first on line 1"},
      {"SwitchName=b Nodes=n[2-4", "line 2: Nodes: its brackets do not match"},
      {"SwitchName=b Nodes=n[4-2]", "line 2: Nodes: \"4-2\" is not a number or a rising range"},
      {"SwitchName=b Nodes=n[0-999999999999]",
       "line 2: Nodes: there are more names than the limit"},
      {"SwitchName=b Nodes=n[0-999][0-999]", "more names than the limit"},
      {"SwitchName=b Nodes=n2;reboot", "line 2: Nodes: Kubernetes cannot take the name"},
      {"SwitchName=b Switches=c", "line 2: Switches: there is no switch \"c\""},
      {"SwitchName=b Switches=a,b", "line 2: switch \"b\" is under itself"},
      {"SwitchName=b Switches=a Nodes=n2", "line 2: switch \"b\" has both Switches and a node"},
      {"BlockName=b Nodes=n2", "line 2: a file describes switches or blocks"},
      {"BlockSizes=4,12", "line 2: BlockSizes: 12 is not 4 times a power of two"}};
  for (const auto& [line, message] : second_lines) {
    const std::string text = "SwitchName=a Nodes=n1\n" + line;
    EXPECT_TRUE(mentions(refusal_of([&] { summarize_conf(text); }), message));
  }
}

TEST(SlurmConf, IsRecognizedWithABadFirstLine) {
  for (const char* text : {"Include more.conf", "SwichName=a Nodes=n1", "Nodes=n1 SwitchName=a"}) {
    EXPECT_TRUE(is_slurm_conf(text)) << text;
  }
  EXPECT_FALSE(is_slurm_conf("$ srun --job-name=a --nodes=1 nvidia-smi topo -m\n\tGPU0\nGPU0\t X"));
}

}  // namespace
}  // namespace weft
