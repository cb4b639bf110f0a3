// The chart's dashboards and alerts, held to what a real Prometheus scrapes from the demo.
#include "tests/e2e/prometheus.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "tests/e2e/cluster.h"
#include "tests/e2e/demo_replay.h"
#include "tests/support/certificates.h"
#include "tests/support/checks.h"
#include "tests/support/paths.h"

namespace weft {
namespace {

std::string alerts_file() { return source_directory() / "helm/weft/alerts.yaml"; }
std::string alert_tests_file() { return source_directory() / "tests/alerts/alerts_test.yaml"; }

std::vector<YAML::Node> alerts() {
  std::vector<YAML::Node> all;
  for (const YAML::Node& group : YAML::LoadFile(alerts_file())["groups"]) {
    for (const YAML::Node& rule : group["rules"]) all.push_back(rule);
  }
  return all;
}

// By the file's name, without its extension.
std::map<std::string, JsonDocument> dashboards() {
  std::map<std::string, JsonDocument> all;
  for (const auto& file :
       std::filesystem::directory_iterator(source_directory() / "helm/weft/dashboards")) {
    all.emplace(file.path().stem(), read_file(file));
  }
  return all;
}

// As Grafana would, for all queues and the demo's one level.
std::string fill_in(std::string query, std::string_view range) {
  const std::vector<std::pair<std::string_view, std::string_view>> variables = {
      {"$level", "rack"},         {"$queue", ".+"},
      {"$namespace", "default"},  {"$owner", "pod/vision-.|gang/llm"},
      {"$__range_s", "600"},      {"$__rate_interval", range},
      {"$__interval_ms", "1000"}, {"$__interval", "1s"},
      {"$__range", range}};
  for (const auto& [name, value] : variables) query = replaced(std::move(query), name, value);
  return query;
}

// By "dashboard/title/refId". The default range takes in the whole test.
std::map<std::string, std::string> panel_queries(std::string_view range = "10m") {
  std::map<std::string, std::string> queries;
  for (const auto& [name, dashboard] : dashboards()) {
    for (const Json panel : dashboard.root()["panels"].items()) {
      for (const Json target : panel["targets"].items()) {
        const std::string key =
            fmt::format("{}/{}/{}", name, panel["title"].text(), target["refId"].text());
        EXPECT_TRUE(queries.emplace(key, fill_in(target["expr"].string(), range)).second) << key;
      }
    }
  }
  return queries;
}

// Each use of a metric in an alert or a panel, with its label matchers.
std::set<std::string> selectors() {
  std::string text;
  for (const YAML::Node& alert : alerts()) text += alert["expr"].Scalar() + ' ';
  for (const auto& [key, query] : panel_queries()) text += query + ' ';
  std::set<std::string> found;
  for (std::size_t at = 0, end = 0; (at = text.find("weft_", end)) != std::string::npos;) {
    end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at);
    if (text[end] == '{') end = text.find('}', end) + 1;
    found.insert(text.substr(at, end - at));
  }
  return found;
}

testing::AssertionResult succeeds(std::vector<std::string> arguments) {
  const CommandResult result = run_command({std::move(arguments)}, 120s);
  if (result.status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.output << result.errors;
}

TEST(Alerts, PassPromtool) {
  EXPECT_TRUE(succeeds({"promtool", "check", "rules", "--lint-fatal", alerts_file()}));
  EXPECT_TRUE(succeeds({"promtool", "test", "rules", alert_tests_file()}));
}

TEST(Alerts, AreEachTestedFiringAndNot) {
  std::map<std::string, std::set<bool>> outcomes;
  for (const YAML::Node& test : YAML::LoadFile(alert_tests_file())["tests"]) {
    for (const YAML::Node& check : test["alert_rule_test"]) {
      outcomes[check["alertname"].Scalar()].insert(check["exp_alerts"].IsDefined());
    }
  }
  for (const YAML::Node& alert : alerts()) {
    EXPECT_EQ(outcomes[alert["alert"].Scalar()].size(), 2U) << alert["alert"];
  }
  // promtool is content that an alert which does not exist does not fire.
  EXPECT_EQ(outcomes.size(), alerts().size());
}

TEST(Alerts, EachHaveAnEntryInTheRunbook) {
  const std::string runbook = read_file(source_directory() / "docs/runbook.md");
  ASSERT_FALSE(alerts().empty());
  for (const YAML::Node& alert : alerts()) {
    const std::string name = alert["alert"].Scalar();
    EXPECT_EQ(alert["annotations"]["runbook"].Scalar(), "docs/runbook.md#" + to_lower(name));
    EXPECT_EQ(alert["annotations"]["runbook_url"].Scalar(),
              "{{ $externalURL }}/alerts?search=" + name);
    EXPECT_NE(runbook.find("\n## " + name + '\n'), std::string::npos) << name;
  }
}

TEST(Dashboards, FillTheirGridWithDescribedPanels) {
  constexpr std::int64_t kColumns = 24;
  ASSERT_FALSE(dashboards().empty());
  for (const auto& [name, dashboard] : dashboards()) {
    EXPECT_EQ(dashboard.root()["uid"].text(), "weft-" + name);
    std::set<std::int64_t> ids;
    std::int64_t x = 0;
    std::int64_t y = 0;
    for (const Json panel : dashboard.root()["panels"].items()) {
      SCOPED_TRACE(name + '/' + panel["title"].string());
      EXPECT_TRUE(ids.insert(panel["id"].integer()).second);
      const Json place = panel["gridPos"];
      EXPECT_EQ(std::pair(place["x"].integer(), place["y"].integer()), std::pair(x, y));
      x = (x + place["w"].integer()) % kColumns;
      if (x == 0) y += place["h"].integer();
      if (panel["type"].text() == "row") continue;
      EXPECT_NE(panel["description"].text(), "");
      EXPECT_EQ(panel["datasource"]["uid"].text(), "${datasource}");
    }
    EXPECT_EQ(x, 0) << name;
  }
}

class Monitoring : public RealCluster {
 protected:
  // What the demo lacks: a queue under a parent, a refused Binding, a pod that bypasses weft,
  // broken watches and a question.
  void play_mishaps() {
    create(Manifest::settings("nested", "queues: [{name: lab}, {name: bench, parent: lab}]"));
    await(
        [](const auto&) { return metric(R"(weft_queue_info{queue="bench",parent="lab"})") == 1; });
    proxy().set_fault([](const kube::Call& call) {
      return call.path.ends_with("/binding") ? std::optional(403) : std::nullopt;
    });
    create(Manifest::pod("nested", 1).select("nvidia.com/gpu.product", "L4").key("queue", "bench"));
    waits("nested", "BindFailed");
    proxy().set_fault(nullptr);
    placed("nested");
    create(Manifest::pod("bypassing", 1)
               .label("weft.scheduler/queue", "bench")
               .merge(R"({"spec": {"schedulerName": "other", "nodeName": "l4-1"}})"));
    proxy().cut_watches();
    EXPECT_TRUE(succeeds({weft_program(), "queues", "--kubeconfig", plane().kubeconfig(),
                          "--weft-namespace", "default"}));
  }

  // Scrapes lag, so `find_faults` has a while to come back with none.
  static void expect_soon(const std::function<std::vector<std::string>()>& find_faults) {
    std::vector<std::string> faults;
    EXPECT_TRUE(sim::wait_until([&] { return (faults = find_faults()).empty(); }, 30s))
        << join(faults, "\n");
  }

  std::vector<std::string> find_empty_panels() {
    std::vector<std::string> faults;
    for (const auto& [key, query] : panel_queries()) {
      const Prometheus::Samples samples = prometheus_.query(query);
      if (samples.empty()) faults.push_back(key + " has no data: " + query);
      for (const auto& [labels, value] : samples) {
        if (!std::isfinite(value)) faults.push_back(fmt::format("{}{} is {}", key, labels, value));
      }
    }
    return faults;
  }

  std::vector<std::string> find_wrong_totals(const std::map<std::string, double>& expected) {
    const std::map<std::string, std::string> queries = panel_queries();
    std::vector<std::string> faults;
    for (const auto& [key, total] : expected) {
      double shown = 0;
      for (const auto& [labels, value] : prometheus_.query(queries.at(key))) shown += value;
      if (std::abs(shown - total) > 0.01) {
        faults.push_back(fmt::format("{} shows {}, not {}", key, shown, total));
      }
    }
    return faults;
  }

  // Counters are each replica's own, and do add up; so do the replicas themselves.
  std::vector<std::string> find_double_counts() {
    std::vector<std::string> faults;
    for (const auto& [key, query] : panel_queries("3s")) {
      if (mentions(query, "rate(") || mentions(query, "increase(") ||
          key == "decisions/Leaders/A" || key == "decisions/Ready replicas/A") {
        continue;
      }
      // The two scrape at different instants, and waits grow meanwhile.
      const auto is_near = [](const auto& a, const auto& b) {
        return a.first == b.first && std::abs(a.second - b.second) <= std::abs(a.second) / 4;
      };
      const Prometheus::Samples once = prometheus_.query(query);
      if (once.empty() || !std::ranges::equal(once, during_a_handover_.query(query), is_near)) {
        faults.push_back(key + " changes with a second leader: " + query);
      }
    }
    return faults;
  }

  std::vector<std::string> find_unknown_series() {
    std::vector<std::string> faults;
    for (const std::string& selector : selectors()) {
      if (!prometheus_.has_series(selector)) faults.push_back("nothing matches " + selector);
    }
    return faults;
  }

  void expect_choices_for_each_variable() {
    std::map<std::string, std::vector<std::string>> choices;
    for (const auto& [name, dashboard] : dashboards()) {
      for (const Json variable : dashboard.root()["templating"]["list"].items()) {
        if (variable["type"].text() != "query") continue;
        // label_values(METRIC, LABEL)
        const auto call = split(split(variable["query"].text(), ')').at(0), '(');
        const auto arguments = split(call.at(1), ',');
        choices[variable["name"].string()] = prometheus_.label_values(
            fill_in(std::string(arguments.at(0)), ""), std::string(trim(arguments.at(1))));
      }
    }
    EXPECT_EQ(join(choices["level"], " "), "cluster rack");
    EXPECT_EQ(join(choices["queue"], " "), "bench default lab speech vision");
    EXPECT_EQ(join(choices["namespace"], " "), "default");
    EXPECT_TRUE(mentions(join(choices["owner"], " "), "gang/llm pod/chat"));
  }

  Prometheus prometheus_{plane().weft_metrics_url(), {"a"}};
  // Until its next scrape of an old leader, Prometheus has the gauges of both.
  Prometheus during_a_handover_{plane().weft_metrics_url(), {"old", "new"}};
};

TEST_F(Monitoring, ShowsTheDemoInEveryPanel) {
  proxy();
  start();
  // A rate needs a sample from before the first pod.
  prometheus_.wait_for_first_scrape();
  during_a_handover_.wait_for_first_scrape();
  shares_cards_ = true;
  play_demo_and_check_its_replay(plane());
  play_mishaps();

  const std::string scrape = plane().directory() / "scrape";
  write_file(scrape, probe("/metrics").body);
  EXPECT_TRUE(succeeds({"sh", "-c", R"(test -s "$0" && promtool check metrics <"$0")", scrape}));

  expect_soon([&] { return find_empty_panels(); });
  expect_soon([&] {
    return find_wrong_totals({{"cluster/Healthy GPUs/A", 72},
                              {"cluster/GPUs by state/A", 72},
                              {"queues/GPUs guaranteed/A", 8},
                              {"workloads/Evicted in this range/A", 2},
                              {"decisions/Leaders/A", 1}});
  });
  expect_soon([&] { return find_double_counts(); });
  expect_choices_for_each_variable();
  for (const YAML::Node& alert : alerts()) {
    EXPECT_NO_THROW(during_a_handover_.query(alert["expr"].Scalar())) << alert["alert"];
  }

  // Only with TLS is there a certificate to report on.
  const Certificate certificate(plane().directory(), "monitored");
  start_weft({"--tls-cert", certificate.file, "--tls-key", certificate.key_file});
  plane().wait_for_weft();
  expect_soon([&] { return find_unknown_series(); });
}

}  // namespace
}  // namespace weft
