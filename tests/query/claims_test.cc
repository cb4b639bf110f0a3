// Claims in `weft plan`, `weft explain` and snapshots.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "demo/dra_objects.h"
#include "demo/hardware.h"
#include "tests/query/offline_service.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

constexpr std::string_view kJobWithClaims = R"(
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    metadata: {annotations: {weft.scheduler/gang: train}}
    spec:
      schedulerName: weft
      containers: [{name: main}]
      resourceClaims: [{name: gpus, resourceClaimTemplateName: pair}]
)";
constexpr std::string_view kPairTemplate = R"(---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: pair}
spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}]}}}
)";

struct QueriedClaims : testing::Test, OfflineService {
  QueriedClaims()
      : OfflineService{sim::gpu_class(), sim::gpu_slice("dra", 8, "A40"),
                       Manifest::node("dra", 0).key("topology", sim::bridged_pairs_server())} {}
};

TEST_F(QueriedClaims, ArePlannedFromTheirTemplates) {
  const v1::PlanResponse planned = plan(std::string(kJobWithClaims) + std::string(kPairTemplate));
  EXPECT_TRUE(planned.starts());
  EXPECT_EQ(planned.notes_size(), 0);
  const v1::Member& first = planned.workloads(0).members(0);
  EXPECT_EQ(fmt::format("{}:{}", first.node(), fmt::join(first.gpus(), ",")), "dra:0,2");
  EXPECT_TRUE(
      mentions(refusal_of([&] { plan(std::string(kJobWithClaims)); }),
               "ResourceClaimTemplate \"pair\" is neither in the manifests nor in the cluster"));
}

TEST_F(QueriedClaims, AreExplainedFromASnapshot) {
  add(sim::gpu_claim("many", 9));
  add(Manifest::pod("many", 0).claim("many"));
  EXPECT_TRUE(mentions(explain("many").message(), "too few devices that request \"gpus\" selects"));
}

}  // namespace
}  // namespace weft
