#include "codec/k8s/pod.h"
#include "demo/manifest.h"
#include "tests/support/builders.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

PodRules decode_rules_of(const std::string& spec, const std::string& metadata = "{}") {
  const JsonDocument document(sim::Manifest::pod("p", 1)
                                  .label("rev", "7")
                                  .merge(R"({"spec":)" + spec + R"(,"metadata":)" + metadata + '}')
                                  .json());
  return *decode_pod(document.root(), "another-scheduler").pod_rules;
}

std::string required_affinity(const std::string& term) {
  return R"({"affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"zone",)" +
         term + "}]}}}";
}

TEST(PodRulesCodec, ReadsTheSelectorOfATerm) {
  using enum Requirement::Operator;
  const LabelSelector all;
  const std::vector<std::pair<std::string, PodSelector>> cases = {
      {R"("labelSelector":{"matchLabels":{"app":"db"}})", pods_with("app", "db")},
      {R"("labelSelector":{})", {all, {"default"}}},
      {R"("matchLabelKeys":["rev"])", {std::nullopt, {"default"}}},
      {R"("labelSelector":{},"namespaces":["a"])", {all, {"a"}}},
      {R"("labelSelector":{},"namespaceSelector":{})", {all, {}, all}},
      {R"("labelSelector":{},"matchLabelKeys":["rev","absent"])", pods_with("rev", "7")},
      {R"("labelSelector":{},"mismatchLabelKeys":["rev"])",
       {LabelSelector{{"rev", not_in, {"7"}}}, {"default"}}},
  };
  for (const auto& [term, pods] : cases) {
    EXPECT_TRUE(decode_rules_of(required_affinity(term)) ==
                *MakePod("p", 1).near(pods, "zone").pod_rules)
        << term;
  }
}

TEST(PodRulesCodec, LeavesTheLabelKeysOfAStoredPodToTheApiServer) {
  const std::string term =
      R"("labelSelector":{"matchLabels":{"rev":"6"}},"matchLabelKeys":["rev"])";
  EXPECT_TRUE(
      decode_rules_of(required_affinity(term), R"({"resourceVersion":"1"})").affinity.at(0).pods ==
      pods_with("rev", "6"));
}

TEST(PodRulesCodec, ReadsPreferredTermsAndSpreadConstraints) {
  const PodRules rules = decode_rules_of(R"({
    "affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[
      {"weight":5,"podAffinityTerm":{"topologyKey":"rack","labelSelector":{"matchLabels":{"a":"b"}}}}]}},
    "topologySpreadConstraints":[
      {"topologyKey":"zone","maxSkew":2,"minDomains":3,"whenUnsatisfiable":"DoNotSchedule","labelSelector":{},
       "matchLabelKeys":["rev"],"nodeAffinityPolicy":"Ignore","nodeTaintsPolicy":"Honor"},
      {"topologyKey":"rack","maxSkew":-1,"whenUnsatisfiable":"ScheduleAnyway"}]})");
  const PodSpec expected =
      MakePod("p", 1)
          .rather_apart_from(pods_with("a", "b"), "rack", 5)
          .spread({.pods = pods_with("rev", "7"),
                   .topology_key = "zone",
                   .max_skew = 2,
                   .min_domains = 3,
                   .honors_node_affinity = false,
                   .honors_taints = true})
          .spread(
              {.pods = {std::nullopt, {"default"}}, .topology_key = "rack", .is_required = false});
  EXPECT_TRUE(rules == *expected.pod_rules);
}

}  // namespace
}  // namespace weft
