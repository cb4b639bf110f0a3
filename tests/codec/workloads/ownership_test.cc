#include <fmt/format.h>
#include <gtest/gtest.h>

#include "codec/k8s/pod.h"
#include "codec/workloads/membership.h"
#include "demo/manifest.h"

namespace weft {
namespace {

struct OwnerCase {
  std::string api_version;
  std::string kind;
  std::string fields;  // Of the owner, besides its kind and its name.
  bool recreates_pods;
};

bool is_recreated(const OwnerCase& each) {
  const std::string type =
      fmt::format(R"("apiVersion": "{}", "kind": "{}")", each.api_version, each.kind);
  const JsonDocument object(
      fmt::format(R"({{{}, "metadata": {{"name": "x", "uid": "u"}}, {}}})", type, each.fields));
  const JsonDocument pod(
      sim::Manifest::pod("pod", 1)
          .merge(fmt::format(
              R"({{"metadata": {{"ownerReferences": [{{{}, "name": "x", "uid": "u", "controller": true}}]}}}})",
              type))
          .json());
  PodSpec spec = decode_pod(pod.root(), "weft");
  Owner owner;
  resolve_membership(spec, decode_hints(pod.root()), [&](const Kind& kind, const std::string&) {
    if (!kind.is(each.api_version, each.kind)) return Lookup{Lookup::missing};
    owner = decode_owner(object.root(), kind);
    return Lookup{Lookup::found, &owner};
  });
  return spec.membership.owner->recreates_pods;
}

TEST(Ownership, SaysWhetherAnEvictedPodWouldBeReplacedOnAnyNode) {
  const std::vector<OwnerCase> cases = {
      {"apps/v1", "ReplicaSet", R"("spec": {"replicas": 2})", true},
      {"apps/v1", "ReplicaSet", R"("spec": {"replicas": 0})", false},
      {"apps/v1", "ReplicaSet", R"("spec": {"template": {"spec": {"nodeName": "n1"}}})", false},
      {"apps/v1", "DaemonSet", R"("spec": {})", false},
      {"apps/v1", "StatefulSet", R"("spec": {"replicas": 2}, "status": {"readyReplicas": 2})",
       true},
      {"apps/v1", "StatefulSet", R"("spec": {"replicas": 2}, "status": {"readyReplicas": 1})",
       false},
      {"apps/v1", "StatefulSet", R"("spec": {"replicas": 2, "podManagementPolicy": "Parallel"})",
       true},
      {"batch/v1", "Job", R"("spec": {"parallelism": 2, "completions": 9})", true},
      {"batch/v1", "Job", R"("spec": {"parallelism": 1})", true},
      {"batch/v1", "Job", R"("spec": {"parallelism": 2})", false},
      {"batch/v1", "Job", R"("spec": {"suspend": true})", false},
      {"example.com/v1", "Job", R"("spec": {})", false}};
  for (const OwnerCase& each : cases) {
    EXPECT_EQ(is_recreated(each), each.recreates_pods) << each.kind << ' ' << each.fields;
  }
}

}  // namespace
}  // namespace weft
