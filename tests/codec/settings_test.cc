#include "codec/settings_book.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr std::string_view kGood = R"(# GPU pool
nodeSelector: {pool: gpu, spot: false}
profiles:
  - nodeSelector: {type: pair}
    topology: |
      $ nvidia-smi topo -m
              GPU0    GPU1    CPU Affinity
      GPU0     X      NV4     0-7
      GPU1    NV4      X      0-7
)";

TEST(Settings, ReadAsTheyAreSaved) {
  const std::string good(kGood);
  for (const std::string& text :
       {good, "\uFEFF" + replaced(good, "\n", "\r\n"),
        "---\n" + replaced(good, "profiles:", "---\nprofiles:") + "---\n"}) {
    Settings settings;
    EXPECT_TRUE(merge_settings(text, settings).empty());
    EXPECT_EQ(settings.node_selector, (Labels{{"pool", "gpu"}, {"spot", "false"}}));
    EXPECT_EQ(settings.profiles.at(0).topology->links[0][1].code(), "NV4");
  }
}

TEST(Settings, NameTheLineAndTheKey) {
  struct Case {
    std::string_view from, to, message;
  };
  for (const auto& [from, to, message] : std::initializer_list<Case>{
           {"profiles", "Profile", R"(line 3: Profile: unknown key; did you mean "profiles"?)"},
           {"profiles", "nodeSelector", "line 3: nodeSelector: given twice"},
           {"{pool: gpu, spot: false}", "[gpu]", "line 2: nodeSelector: expected keys with values"},
           {"{type: pair}", "{matchLabels: {a: b}}",
            "line 4: matchLabels: give the labels directly"},
           {"GPU1    NV4      X      0-7", "GPU1    NV4",
            "line 5: topology: in its text, line 4, row GPU1"},
           {"      $ nvidia-smi topo -m\n", "", "a pasted matrix needs a first line"},
           {"    topology", "\ttopology", "not tabs"},
           {"# GPU pool", "restartHold: 90", "line 1: restartHold: \"90\" is not a duration"},
           {"# GPU pool", "levels: [{name: rack}]", "line 1: levels: a level needs a label"},
           {"# GPU pool", "version: 2", "line 1: version: this weft reads version 1"}}) {
    Settings settings;
    EXPECT_TRUE(mentions(
        refusal_of([&] { merge_settings(replaced(std::string(kGood), from, to), settings); }),
        message));
  }
}

SettingsSource source(const std::string& name, const std::string& text) {
  return {name, "uid-" + name, {{"settings.yaml", text}}};
}

TEST(SettingsBook, MergesInOrderOfName) {
  SettingsBook book("ns");
  book.upsert(source("b", "nodeSelector: {x: b}"));
  book.upsert(source("a", "nodeSelector: {x: a, y: a}"));
  EXPECT_EQ(book.settle().settings.node_selector, (Labels{{"x", "b"}, {"y", "a"}}));
  EXPECT_FALSE(book.remove("b", "an older uid"));
  EXPECT_TRUE(book.remove("b", "uid-b"));
  EXPECT_EQ(book.settle().settings.node_selector, (Labels{{"x", "a"}, {"y", "a"}}));
}

TEST(SettingsBook, ABadEditChangesNothingAndStopsNoOther) {
  SettingsBook first_run("ns");
  first_run.upsert(source("a", "nodeSelector: {x: good}"));
  first_run.settle();
  const JsonDocument saved(first_run.save("copy"));

  SettingsBook book("ns");
  book.restore(saved.root());
  book.upsert(source("a", "nodeSelector: {x: half}\nnonsense: 1"));
  book.upsert(source("b", "nodeSelector: {y: good}"));
  const SettingsBook::Outcome outcome = book.settle();
  EXPECT_EQ(outcome.settings.node_selector, (Labels{{"x", "good"}, {"y", "good"}}));
  EXPECT_FALSE(outcome.all_valid);
  ASSERT_EQ(outcome.notices.size(), 1U);
  EXPECT_TRUE(mentions(outcome.notices[0].text, R"(key "settings.yaml": line 2: nonsense)"));
  EXPECT_TRUE(book.settle().notices.empty());
}

}  // namespace
}  // namespace weft
