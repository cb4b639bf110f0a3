#include "codec/settings/accepted_settings.h"
#include "codec/settings/settings_files.h"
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

SettingsSource source(const std::string& name, const std::string& text) {
  return {{"ns", name, "uid-" + name}, {{"settings.yaml", text}}};
}

Settings read(const std::string& text) {
  const SettingsPart part = read_settings(source("a", text));
  return merge_settings(std::array{&part});
}

TEST(Settings, TakeEveryFormOfAYamlTimestamp) {
  const auto until = [](const std::string& written) {
    const Settings settings =
        read("queues:\n- name: a\n  limit: {gpu: 1}\n  grants:\n  - gpu: 1\n    until: " + written);
    for (const Queue& queue : settings.queues->queues()) {
      if (queue.spec.name == "a") return format_seconds(queue.spec.grants.at(0).until);
    }
    return std::string();
  };
  for (const char* written :
       {"2027-01-31", "2027-01-31T00:00:00Z", "2027-01-31 00:00:00+00:00", "2027-01-31 00:00:00",
        "2027-01-31t01:00:00.25+01:00", "2027-01-31 5:30:00 +05:30", "2027-1-31T00:00:00"}) {
    EXPECT_EQ(until(written), "2027-01-31T00:00:00Z") << written;
  }
  for (const std::string written : {"27-01-31", "31-01-2027", "01/02/2027", "2027-02-30"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { until(written); }),
                         "line 6: until: \"" + written + "\" is not a time"));
  }
}

TEST(Settings, SayWhenGangsRestart) {
  EXPECT_TRUE(read("{}").restarts_broken_gangs);
  EXPECT_FALSE(read("brokenGangs: Keep").restarts_broken_gangs);
  EXPECT_EQ(read("startTimeout: 30m").start_timeout, 30min);
  EXPECT_EQ(read("startTimeout: 0").start_timeout, std::nullopt);
  EXPECT_TRUE(
      mentions(refusal_of([] { read("brokenGangs: restrat"); }), R"(did you mean "restart"?)"));
}

TEST(Settings, DescribeTheAutoscaler) {
  EXPECT_FALSE(read("{}").autoscaler.is_expected());
  EXPECT_TRUE(read("autoscaler: {enabled: true}").autoscaler.is_expected());
  EXPECT_EQ(read("autoscaler: {provisioningClassName: queued-provisioning.gke.io}").autoscaler,
            (AutoscalerSettings{.provisioning_class = "queued-provisioning.gke.io"}));
  EXPECT_TRUE(mentions(refusal_of([] { read("autoscaler: {provisioningClasName: a}"); }),
                       R"(did you mean "provisioningClassName"?)"));
  EXPECT_TRUE(mentions(refusal_of([] { read("autoscaler: {provisioningClassName: A b}"); }),
                       "line 1: provisioningClassName: expected a name"));
}

TEST(Settings, ReadAsTheyAreSaved) {
  const std::string good(kGood);
  for (const std::string& text :
       {good, "\uFEFF" + replaced(good, "\n", "\r\n"),
        "---\n" + replaced(good, "profiles:", "---\nprofiles:") + "---\n"}) {
    const Settings settings = read(text);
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
    EXPECT_TRUE(
        mentions(refusal_of([&] { read(replaced(std::string(kGood), from, to)); }), message));
  }
}

constexpr std::string_view kQuotas = R"(unmatched: refuse
queues:
  - name: research
    guaranteed: {gpu: 32, gpu/H100: 16}
    limit: {gpu: 64, cpu: 2000, memory: 16Ti}
  - name: vision
    parent: research
    namespaces: [vision, vision-*]
    guaranteed: {gpu: 16}
    limit: {gpu: 48.5}
    costCenter: cv-412
    weight: 2
    minRuntime: 10m
    maxRuntime: 3d
    grants: [{gpu: 16, until: 2027-01-31T00:00:00Z, note: paper deadline}]
power: [{level: rack, watts: 40000, domain: r7}]
models: [{match: H100, watts: 700, costPerHour: 2.5}]
usageHalfLife: 2h
reservationTimeout: 5m
maxWait: 3h
reservationHorizon: 1d
)";

TEST(Settings, OfQuotas) {
  const Settings settings = read(std::string(kQuotas));
  const QueueTree& tree = *settings.queues;
  const Queue& vision = tree[tree.resolve("vision-2", {})];
  EXPECT_EQ(vision.limit[kGpu], 97 * kWholeGpu / 2);
  EXPECT_EQ(tree[vision.parent].limit[kMemory], 16LL << 40);
  EXPECT_EQ(tree[vision.parent].limit[kCpu], 2'000'000);
  EXPECT_EQ(tree[vision.parent].guarantee[kFirstModel], 16 * kWholeGpu);
  EXPECT_EQ(vision.spec.grants.at(0).until, parse_time("2027-01-31T00:00:00Z"));
  EXPECT_EQ(std::tie(vision.spec.weight, vision.spec.cost_center), std::tuple(2, "cv-412"));
  EXPECT_EQ(std::tie(vision.spec.min_runtime, vision.spec.max_runtime), std::tuple(10min, 72h));
  EXPECT_EQ(settings.power.at(0).domain, "r7");
  EXPECT_EQ(settings.models.at(0).cost_per_hour, 2.5);
  EXPECT_EQ(std::tie(settings.usage_half_life, settings.reservation_timeout), std::tuple(2h, 5min));
  EXPECT_EQ(std::tie(settings.max_wait, settings.reservation_horizon), std::tuple(3h, 24h));
  EXPECT_TRUE(mentions(refusal_of([&] { tree.resolve("other", {}); }), "no queue takes"));
}

TEST(Settings, OfQuotasNameTheConfigMapTheKeyAndTheLine) {
  struct Case {
    std::string_view from, to, message;
  };
  for (
      const auto& [from, to, message] : std::initializer_list<Case>{
          {"weight", "wieght", R"(line 12: wieght: unknown key; did you mean "weight"?)"},
          {"{gpu: 16}", "{gpus: 16}", R"(line 9: gpus: unknown key; did you mean "gpu"?)"},
          {"{gpu: 16}", "{nvidia.com/gpu: 16}",
           R"(line 9: nvidia.com/gpu: unknown key; did you mean "gpu"?)"},
          {"{gpu: 16}", "16", "line 9: guaranteed: expected amounts"},
          {"{gpu: 16}", "{gpu: -1}", R"(line 9: gpu: "-1" is negative)"},
          {"{gpu: 16}", "{gpu: .nan}", R"(line 9: gpu: ".nan" is not a plain number)"},
          {"16Ti", "512m", "line 5: memory: m is thousandths of a byte"},
          {"weight: 2", "<<: {wieght: 2}", "line 12: wieght: unknown key"},
          {"16Ti", "-16Ti", R"(line 5: memory: "-16Ti" is negative)"},
          {"{gpu: 16}", "{gpu: 33}",
           R"(line 9: queue "vision": guaranteed: the children of "research" are guaranteed 33 GPUs, and it has only 32 GPUs)"},
          {"{gpu: 16}", "{gpu/h100: 17}",
           R"(line 9: queue "vision": guaranteed: the children of "research" are guaranteed 17 H100 GPUs)"},
          {"parent: research", "parent: reserch",
           R"(line 7: queue "vision": parent: there is no queue "reserch"; did you mean "research"?)"},
          {"- name: research", "- name: research\n    parent: vision",
           R"(line 4: queue "research": parent: the parents form a cycle: research -> vision -> research)"},
          {"name: vision", "name: research", R"(line 6: queue "research": defined twice)"},
          {"vision-*", "Vision", R"(line 8: namespaces: "Vision" can match no namespace)"},
          {"until", "untill", R"(line 15: untill: unknown key; did you mean "until"?)"},
          {"refuse", "reject", R"(line 1: unmatched: "reject" is not understood)"},
          {"watts: 40000, ", "", "line 16: power: a budget needs a level and watts"}}) {
    EXPECT_TRUE(mentions(refusal_of([&] { read(replaced(std::string(kQuotas), from, to)); }),
                         R"(ConfigMap a: key "settings.yaml": )" + std::string(message)));
  }
}

std::string queues_of(AcceptedSettings& book) {
  std::string names;
  const Settings settings = book.settle().settings;
  for (const Queue& queue : settings.queues->queues()) names += queue.key + ' ';
  return names;
}

TEST(AcceptedSettings, ChecksTheConfigMapsTogether) {
  AcceptedSettings book("ns");
  book.upsert(source("a", "queues: [{name: child, parent: top, guaranteed: {gpu: 4}}]"));
  book.upsert(source("z", "queues: [{name: top, guaranteed: {gpu: 4}}]"));
  book.upsert(source("bad", "queues: [{name: orphan, parent: none}]"));
  EXPECT_EQ(queues_of(book), "child top default top/ ");

  // Each of these is wrong alone.
  book.upsert(source("a", "queues: [{name: top}]"));
  book.upsert(source("z", "queues: [{name: child, parent: top}]"));
  EXPECT_EQ(queues_of(book), "top child default top/ ");

  book.remove("a", "uid-a");
  const AcceptedSettings::Outcome outcome = book.settle();
  EXPECT_TRUE(mentions(outcome.events.at(0).text, "was deleted, but stays in effect"));
  EXPECT_TRUE(outcome.settings.queues->find("top"));
  book.remove("z", "uid-z");
  EXPECT_EQ(queues_of(book), "default ");
}

TEST(AcceptedSettings, KeepsWhatWasAcceptedBeforeThereWereQuotas) {
  const std::string old = "nodeSelector: {pool: gpu}\nqueues: anything";
  const JsonDocument saved(
      R"({"data":{"accepted.json":"{\"version\":1,\"configMaps\":{\"a\":{\"settings.yaml\":\"nodeSelector: {pool: gpu}\\nqueues: anything\"}}}"}})");
  AcceptedSettings book("ns");
  book.restore(saved.root());
  book.upsert(source("a", old));
  const AcceptedSettings::Outcome outcome = book.settle();
  EXPECT_EQ(outcome.settings.node_selector, (Labels{{"pool", "gpu"}}));
  EXPECT_TRUE(mentions(outcome.events.at(0).text, "line 2: queues: expected a list"));
}

TEST(SettingsFiles, TakeBareSettingsAndConfigMapsTogether) {
  SettingsFiles files;
  files.add("bare.yaml", "queues: [{name: top, limit: {gpu: 1}, guaranteed: {gpu: 2}}]");
  files.add("all.yaml", R"(kind: Namespace
---
kind: List
items:
  - kind: ConfigMap
    metadata: {name: team, labels: {weft.scheduler/config: ""}}
    data: {q: "queues: [{name: child, parent: top}]"}
  - kind: ConfigMap
    metadata: {name: nginx}
    data: {conf: "listen: 80"}
)");
  const SettingsFiles::Report report = files.check();
  EXPECT_EQ(report.errors, std::vector<std::string>());
  EXPECT_TRUE(report.settings->queues->find("child"));
  EXPECT_TRUE(mentions(report.warnings.at(1), "ConfigMap nginx lacks the label"));
  EXPECT_TRUE(
      mentions(report.warnings.at(2), R"(guaranteed 2 GPUs, but the limit of "top" is lower)"));
}

TEST(SettingsFiles, RefuseAMisspeltLabel) {
  SettingsFiles files;
  files.add("team.yaml", R"(kind: ConfigMap
metadata: {name: team, labels: {weft.scheduler/confg: ""}}
data: {q: "queues: [{name: team}]"}
)");
  EXPECT_TRUE(mentions(files.check().errors.at(0),
                       "line 2: weft.scheduler/confg: weft will not read this; did you mean"));
}

TEST(AcceptedSettings, MergesInOrderOfName) {
  AcceptedSettings book("ns");
  book.upsert(source("b", "nodeSelector: {x: b}"));
  book.upsert(source("a", "nodeSelector: {x: a, y: a}"));
  EXPECT_EQ(book.settle().settings.node_selector, (Labels{{"x", "b"}, {"y", "a"}}));
  EXPECT_FALSE(book.remove("b", "an older uid"));
  EXPECT_TRUE(book.remove("b", "uid-b"));
  EXPECT_EQ(book.settle().settings.node_selector, (Labels{{"x", "a"}, {"y", "a"}}));
}

TEST(AcceptedSettings, ABadEditChangesNothingAndStopsNoOther) {
  AcceptedSettings first_run("ns");
  first_run.upsert(source("a", "nodeSelector: {x: good}"));
  first_run.settle();
  const JsonDocument saved(first_run.save("copy"));

  AcceptedSettings book("ns");
  book.restore(saved.root());
  book.upsert(source("a", "nodeSelector: {x: half}\nnonsense: 1"));
  book.upsert(source("b", "nodeSelector: {y: good}"));
  const AcceptedSettings::Outcome outcome = book.settle();
  EXPECT_EQ(outcome.settings.node_selector, (Labels{{"x", "good"}, {"y", "good"}}));
  EXPECT_FALSE(outcome.all_valid);
  ASSERT_EQ(outcome.events.size(), 1U);
  EXPECT_TRUE(mentions(outcome.events[0].text, R"(key "settings.yaml": line 2: nonsense)"));
  EXPECT_TRUE(book.settle().events.empty());
}

}  // namespace
}  // namespace weft
