#include "base/files.h"
#include "codec/settings/accepted_settings.h"
#include "codec/settings/settings_files.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

// Each line is a ConfigMap's name and the text of its Event.
std::string events_after(const std::map<std::string, Documents>& config_maps) {
  AcceptedSettings accepted("ns");
  for (const auto& [name, documents] : config_maps) {
    accepted.upsert({{"ns", name, name}, documents});
  }
  std::string lines;
  for (const Event& event : accepted.settle().events) {
    EXPECT_EQ(event.reason, "IgnoredSettings");
    lines += fmt::format("{} {}\n", event.name, event.text);
  }
  EXPECT_TRUE(accepted.settle().events.empty());
  return lines;
}

TEST(Merging, BothConfigMapsAreToldOfAReplacedValue) {
  const std::string text =
      R"(ConfigMap a: key "x": line 2: levels: this has no effect, because it is replaced in )"
      R"(ConfigMap b: key "y": line 1)"
      "\n";
  EXPECT_EQ(events_after({{"a", {{"x", "evictions: true\nlevels: [{label: rack}]"}}},
                          {"b", {{"y", "levels: [{label: zone}]"}}}}),
            "a " + text + "b " + text);
}

TEST(Merging, OnlyADifferentSingleValueIsReplaced) {
  for (const auto& [first, second, key] : std::vector<std::array<std::string, 3>>{
           {"levels: [{label: rack}]", "levels: []", "levels"},
           {"evictions: false", "evictions: true", "evictions"},
           {"maxWait: 1h", "maxWait: 2h", "maxWait"},
           {"nodeSelector: {a: x, b: y}", "nodeSelector: {b: z}", R"(nodeSelector: "b")"},
           {"levels: [{name: r, label: l}]", "levels:\n- label: l\n  name: 'r'", ""},
           {"nodeSelector: {a: x}", "nodeSelector: {b: y}", ""},
           {"version: 1\nqueues: [{name: a}]", "version: 1\nqueues: [{name: b}]", ""}}) {
    for (const std::string& events : {events_after({{"a", {{"k", first}}}, {"b", {{"k", second}}}}),
                                      events_after({{"a", {{"k1", first}, {"k2", second}}}}),
                                      events_after({{"a", {{"k", first + "\n---\n" + second}}}})}) {
      EXPECT_TRUE(key.empty() ? testing::AssertionResult(events.empty()) << events
                              : mentions(events, key + ": this has no effect"));
    }
  }
}

TEST(Merging, WindowsAndExpeditedWorkAreAppendedAndSurviveABadEditAndARestart) {
  const auto levers = [](const std::string& name) {
    return SettingsSource{
        {"ns", name, name},
        {{"k", fmt::format("windows: [{{name: {0}, nodeSelector: {{a: b}}, from: 2020-01-01, "
                           "until: 2020-01-02}}]\n"
                           "expedited: [{{namespace: n, pod: {0}, until: 2020-01-01}}]",
                           name)}}};
  };
  AcceptedSettings first_run("ns");
  for (const char* name : {"a", "b"}) first_run.upsert(levers(name));
  EXPECT_TRUE(first_run.settle().events.empty());
  const JsonDocument saved(first_run.save("copy"));

  AcceptedSettings next_run("ns");
  next_run.restore(saved.root());
  next_run.upsert(levers("a"));
  next_run.upsert({{"ns", "b", "b"}, {{"k", "windows: 1"}}});
  const Settings settings = next_run.settle().settings;
  EXPECT_EQ(settings.windows.size(), 2);
  EXPECT_EQ(settings.expedited.size(), 2);
}

TEST(Merging, AnOpenQueueAboveAClosedOneGetsAWarning) {
  const std::string below =
      "queues: [{name: mid, parent: top}, {name: kid, parent: mid, namespaces: [a]}]";
  const std::string events =
      events_after({{"a", {{"k", "queues: [{name: top}]"}}}, {"b", {{"k", below}}}});
  EXPECT_TRUE(
      mentions(events, R"(a ConfigMap a: key "k": line 1: queue "top": it has no `namespaces`)"));
  EXPECT_TRUE(mentions(events, R"(queue "mid": it has no `namespaces`)"));
  EXPECT_EQ(events_after({{"a", {{"k", "queues: [{name: top, namespaces: [a, b]}]"}}},
                          {"b", {{"k", below}}}}),
            "");
}

SettingsFiles::Report check_values(const std::vector<std::string>& texts) {
  SettingsFiles files;
  for (const std::string& text : texts) files.add("values.yaml", text);
  return files.check();
}

TEST(HelmValues, AreMergedAsHelmMergesThem) {
  const SettingsFiles::Report report = check_values(
      {read_file(source_directory() / "helm/weft/values.yaml"),
       "settings: {queues: [{name: a}], nodeSelector: {x: y}, maxWait: 1h}", "logLevel: debug",
       "settings: {queues: [{name: a}, {name: b}], nodeSelector: {z: y}, maxWait: null}"});
  ASSERT_EQ(report.errors, std::vector<std::string>());
  EXPECT_EQ(report.warnings, std::vector<std::string>());
  EXPECT_TRUE(report.settings->queues->find("b"));
  EXPECT_EQ(report.settings->node_selector.size(), 2);
  EXPECT_EQ(report.settings->max_wait, Settings().max_wait);
}

TEST(HelmValues, AreRefusedByTheirOwnLines) {
  const std::map<std::string, std::string> cases = {
      {"image: {tag: x}\nsettings:\n  queues:\n  - name: a\n  - name: a",
       R"(values.yaml: line 5: queue "a": defined twice)"},
      {"image: {tag: x}\nqueues: []", "line 2: queues: in the chart's values, this goes under"},
      {"image: {tag: x}\nsetings: {}", R"(line 2: setings: unknown key; did you mean "settings"?)"},
      {"settings:\n  qeues: []", "line 2: qeues: unknown key"},
      {"settings: text", "line 1: settings: expected keys with values"}};
  for (const auto& [text, error] : cases) {
    EXPECT_TRUE(mentions(check_values({text}).errors.at(0), error));
  }
}

}  // namespace
}  // namespace weft
