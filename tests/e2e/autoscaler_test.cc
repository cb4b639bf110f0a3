// weft beside a stand-in for Cluster Autoscaler, on the real control plane.
#include "tests/e2e/jobs_fixture.h"
#include "tests/e2e/stand_in_autoscaler.h"

namespace weft {
namespace {

class Autoscaling : public JobsFixture {
 protected:
  static constexpr std::string_view kDelay = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
  static constexpr std::string_view kClass =
      "autoscaler: {provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io}";

  std::string annotation(const Manifest& of, std::string_view key) {
    const JsonDocument document = get(of.path());
    return document.root()["metadata"]["annotations"][key].string();
  }
  // Three pods of 8 GPUs, each of which is created only when the one before is ready.
  void create_staged_gang() {
    plane().start_controller_manager();
    create_for_this_test(object(
        "apps/v1", "StatefulSet", "g",
        "replicas: 3, selector: {matchLabels: {app: g}}, template: {metadata: {labels: {app: g}, "
        "annotations: {weft.scheduler/gang: g}}, spec: {POD(8)}}"));
  }
  void await_request(const std::string& collection, std::size_t count = 1) {
    await([&](auto&) {
      const JsonDocument list = get(collection);
      return list.root()["items"].items().size() == count;
    });
  }
  // Returns how many nodes were added.
  int scale_until_bound(const std::string& prefix, int count) {
    await([&](auto&) { return autoscaler_.scan(), count_bound(prefix) == count; });
    return autoscaler_.scan();
  }

  StandInAutoscaler autoscaler_{plane().client()};
};

TEST_F(Autoscaling, APodOverItsQuotaAddsNoNodeUntilOneWouldHelp) {
  const std::string quotas = "queues: [{name: q, limit: {gpu: LIMIT}}]";
  create(Manifest::node("n1", 8));
  create(Manifest::settings("quotas", replaced(quotas, "LIMIT", "8")));
  start();
  create(Manifest::pod("p-running", 8).key("queue", "q"));
  placed("p-running");
  const std::vector hidden = {Manifest::pod("p-over", 8).key("queue", "q"),
                              Manifest::pod("invalid", 8).key("require-locality", "nvlnk"),
                              Manifest::pod("incomplete", 8).in_gang("g", 2)};
  for (const Manifest& pod : hidden) create(pod);
  create(Manifest::pod("p-gated", 8).key("queue", "q").gate());
  for (const Manifest& pod : hidden) await([&](auto&) { return !annotation(pod, kDelay).empty(); });
  waits("p-gated", "OverQuota");
  EXPECT_EQ(autoscaler_.scan(), 0);

  const Manifest raised = Manifest::settings("quotas", replaced(quotas, "LIMIT", "24"));
  patch(raised.path(), raised.json());
  EXPECT_EQ(scale_until_bound("p-", 3), 2);
}

TEST_F(Autoscaling, AProvisioningRequestCoversLaterStages) {
  const std::string requests = "/apis/autoscaling.x-k8s.io/v1/provisioningrequests";
  install("autoscaling.x-k8s.io", "v1", "ProvisioningRequest");
  create(Manifest::settings("cloud", kClass));
  start();
  create_staged_gang();
  await_request(requests);
  await([&](auto&) {
    return !annotation(Manifest::pod("g-0", 0), "autoscaling.x-k8s.io/consume-provisioning-request")
                .empty();
  });
  EXPECT_EQ(autoscaler_.scan(), 3);
  EXPECT_EQ(scale_until_bound("g-", 3), 3);
  await_request(requests, 0);
  await_request("/api/v1/namespaces/default/podtemplates", 0);
}

TEST_F(Autoscaling, AProvisioningRequestNamesTheRackThatAGangRequires) {
  install("autoscaling.x-k8s.io", "v1", "ProvisioningRequest");
  create(Manifest::settings("cloud", kClass));
  create_nodes({"r1", "r2", "r2"});
  start();
  for (const char* name : {"g-0", "g-1", "g-2"}) {
    create(Manifest::pod(name, 8).in_gang("g", 3).key("require-topology", "rack"));
  }
  EXPECT_EQ(scale_until_bound("g-", 3), 1);
  EXPECT_FALSE(mentions(nodes_of("g-", 3), "n1"));
}

TEST_F(Autoscaling, ACapacityBufferStandsForLaterStages) {
  const std::string buffers = "/apis/autoscaling.x-k8s.io/v1beta1/capacitybuffers";
  install("autoscaling.x-k8s.io", "v1beta1", "CapacityBuffer");
  start();
  create_staged_gang();
  await_request(buffers);
  EXPECT_EQ(scale_until_bound("g-", 3), 3);
  await_request(buffers, 0);
}

TEST_F(Autoscaling, AStagedGangStartsWithoutEitherApi) {
  start();
  create_staged_gang();
  EXPECT_EQ(scale_until_bound("g-", 3), 3);
}

TEST_F(Autoscaling, AKeptNodeIsProtectedFromBothAutoscalers) {
  const Manifest theirs = Manifest::node("n1", 8).annotate("karpenter.sh/do-not-disrupt", "true");
  const Manifest plain = Manifest::node("n2", 8);
  create(theirs);
  create(plain);
  start_weft();  // Without kube-scheduler, the holds stay.
  for (const char* name : {"a", "b"}) create(Manifest::pod(name, 8));
  const std::string_view scale_down = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
  await([&](auto&) {
    return annotation(plain, "karpenter.sh/do-not-disrupt") == "true" &&
           annotation(theirs, scale_down) == "true";
  });
  remove("/api/v1/namespaces/default/pods");
  await([&](auto&) {
    return annotation(plain, "karpenter.sh/do-not-disrupt").empty() &&
           annotation(theirs, scale_down).empty();
  });
  EXPECT_EQ(annotation(theirs, "karpenter.sh/do-not-disrupt"), "true");
}

}  // namespace
}  // namespace weft
