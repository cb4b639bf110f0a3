// The settings `windows`, `paused`, `budget`, `idle` and `expedited`.

#include "codec/settings/expedited.h"
#include "codec/settings/settings.h"
#include "codec/stored/memory.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

// Each text is one ConfigMap, named a, b and so on.
Settings read_levers(const std::vector<std::string>& texts) {
  std::vector<SettingsPart> parts;
  parts.reserve(texts.size());
  std::vector<const SettingsPart*> pointers;
  for (const std::string& text : texts) {
    const std::string name(1, static_cast<char>('a' + parts.size()));
    pointers.push_back(&parts.emplace_back(read_settings({{"ns", name, name}, {{"k", text}}})));
  }
  return merge_settings(pointers);
}

TEST(LeverSettings, MergeAcrossConfigMaps) {
  const Settings settings = read_levers(
      {"windows:\n- {name: w, nodeSelector: {rack: 3}, from: 2027-01-12, until: 2027-01-13}",
       "windows:\n- {name: x, queue: q, gpus: 128, topology: rack, from: 2027-01-15T08:00:00Z, "
       "until: 2027-01-18T08:00:00Z}",
       "queues: [{name: q, paused: true, budget: {gpuHours: 2.5, per: Week}}]"});
  ASSERT_EQ(settings.windows.size(), 2U);
  EXPECT_EQ(settings.windows[0].selector, (Labels{{"rack", "3"}}));
  const Window& booking = settings.windows[1];
  EXPECT_EQ(std::tuple(booking.queue, booking.gpus, booking.topology, booking.source.name),
            std::tuple("q", 128, "rack", "b"));
  const QueueSpec& queue = (*settings.queues)[0].spec;
  EXPECT_TRUE(queue.paused);
  EXPECT_EQ(queue.budget, (Budget{2.5, Budget::Period::week}));
}

TEST(LeverSettings, IdleIsInheritedAndChecked) {
  const Settings settings = read_levers(
      {"queues: [{name: a, idle: {after: 2h, action: Evict-First}}, {name: b, parent: a}]"});
  const QueueTree& tree = *settings.queues;
  EXPECT_EQ(tree[*tree.find("b")].spec.idle, (IdlePolicy{2h, IdlePolicy::Action::evict_first}));
  for (const auto& [idle, message] : {std::pair("2h", "such as `{after: 2h"),
                                      {"{action: evict}", "such as `{after: 2h"},
                                      {"{after: 0}", "longer than 0"},
                                      {"{after: 1h, action: kill}", "evict-first"},
                                      {"{afer: 1h}", "after"}}) {
    const std::string text = std::string("queues: [{name: a, idle: ") + idle + "}]";
    EXPECT_TRUE(mentions(refusal_of([&] { read_levers({text}); }), message));
  }
}

TEST(LeverSettings, TakeTimesAsPeopleWriteThem) {
  for (const std::string written : {"2027-01-12T02:00:00Z", "2027-01-12 02:00", "2027-01-12T02:00Z",
                                    "'2027-01-12 03:00 +01:00'", "2027-01-12 02:00 UTC",
                                    "2027-01-12 2:00:00", "2027-01-11T21:00:00-05"}) {
    const Settings settings =
        read_levers({"windows:\n- name: w\n  until: 2028-01-01\n  from: " + written});
    EXPECT_EQ(format_seconds(settings.windows.at(0).from), "2027-01-12T02:00:00Z") << written;
  }
}

TEST(LeverSettings, AreRefusedWithTheirLines) {
  const std::string window = "windows:\n- name: w\n  from: 2027-01-12\n  until: 2027-01-13\n";
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{replaced(window, "01-13", "01-11")},
       R"(line 4: until: window "w" must end after it starts)"},
      {{replaced(window, "01-13", "01-12")}, "must end after it starts"},
      {{replaced(window, "2027-01-12", "Tuesday")}, R"(line 3: from: "Tuesday" is not a time)"},
      {{"windows: [{name: w, from: 2027-01-12}]"}, "needs `from` and `until`"},
      {{window + "  gpus: 8"}, "line 2: windows: a booking needs both"},
      {{window + "  queue: default\n  gpus: 1.5"}, "line 6: gpus: expected a whole number"},
      {{window + "  topology: rack"}, "only a booking takes `topology`"},
      {{window + "  nodeselector: {a: b}"}, R"(did you mean "nodeSelector"?)"},
      {{window + "  queue: trian\n  gpus: 8", "queues: [{name: train}]"},
       R"(line 2: window "w": queue: there is no queue "trian"; did you mean "train"?)"},
      {{window, window}, "defined twice, first in ConfigMap a"},
      {{"queues: [{name: q, budget: 5000}]"}, "line 1: budget: expected a budget"},
      {{"queues: [{name: q, budget: {gpuHours: 5}}]"}, "expected a budget"},
      {{"queues: [{name: q, budget: {gpuHours: -5, per: day}}]"}, "is negative"},
      {{"queues: [{name: q, budget: {gpuHours: 5, per: year}}]"}, R"("year" is not understood)"},
      {{"queues: [{name: q, paused: maybe}]"}, "expected true or false"},
      {{"expedited: [{namespace: a, pod: b, gang: c, until: 2027-01-01}]"},
       "either `gang` or `pod`"},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(mentions(refusal_of([&] { read_levers(each.first); }), each.second));
  }
}

TEST(LeverSettings, ExpeditedNamesStayText) {
  const std::vector<Expedited> workloads = {
      {"ml", "a: \"b\"\nevictions: false #", true, Time(1500ms), Time(24h)},
      {"ml", "null", false, kNever, Time(48h)}};
  const std::string text = encode_expedited(workloads);
  EXPECT_EQ(decode_expedited(text), workloads);
  EXPECT_EQ(read_levers({text}).expedited, workloads);
  EXPECT_TRUE(mentions(refusal_of([] { decode_expedited("maxWait: 1h"); }), "unknown key"));
}

TEST(LeverSettings, ASnapshotKeepsWhatBudgetsHaveUsed) {
  const Memory memory{.daily_use = {{std::chrono::sys_days(std::chrono::days(9)), {{"q", 2.5}}}}};
  const JsonDocument saved(encode_memory(memory));
  EXPECT_EQ(decode_memory(saved.root()).daily_use, memory.daily_use);
}

}  // namespace
}  // namespace weft
