#include "codec/k8s/node.h"
#include "codec/k8s/pod.h"
#include "codec/k8s/writes.h"
#include "demo/hardware.h"
#include "demo/manifest.h"
#include "tests/support/checks.h"

namespace weft {
namespace {

using sim::Manifest;

PodSpec pod_from(const Manifest& manifest) {
  const JsonDocument document(manifest.json());
  return decode_pod(document.root(), "weft");
}

NodeSpec node_from(const Manifest& manifest) {
  const JsonDocument document(manifest.json());
  return decode_node(document.root());
}

// "C(2)" is a container that asks for 2 CPUs and as many GPUs, and "S(2)" such a sidecar.
std::string expand(std::string text) {
  for (const char digit : std::string_view("123456789")) {
    const std::string asks = fmt::format(
        R"("name":"c","resources":{{"requests":{{"cpu":"{0}","nvidia.com/gpu":"{0}"}}}})", digit);
    text = replaced(text, fmt::format("C({})", digit), '{' + asks + '}');
    text =
        replaced(text, fmt::format("S({})", digit), R"({"restartPolicy":"Always",)" + asks + '}');
  }
  return text;
}

TEST(PodCodec, CountsTheEffectiveRequest) {
  struct Case {
    std::string patch;
    std::int64_t cpu_milli, gpus;
  };
  const std::string resized =
      R"("containerStatuses":[{"name":"c","resources":{"requests":{"cpu":"3"}},"allocatedResources":{"cpu":"4"}}])";
  for (
      const auto& [patch, cpu_milli, gpus] : std::initializer_list<Case>{
          {R"j({"spec":{"containers":[C(1),C(2)]}})j", 3000, 3},
          {R"j({"spec":{"initContainers":[C(2),C(2),C(2)],"containers":[C(2)]}})j", 2000, 2},
          {R"j({"spec":{"initContainers":[C(5)],"containers":[C(1),C(2)]}})j", 5000, 5},
          {R"j({"spec":{"initContainers":[S(1),C(5),S(2)],"containers":[C(1)]}})j", 6000, 6},
          {R"j({"spec":{"initContainers":[C(2),S(2)],"containers":[C(1)]}})j", 3000, 3},
          {R"j({"spec":{"containers":[C(1)],"overhead":{"cpu":"250m"},"resources":{"requests":{"cpu":"8"}}}})j",
           8250, 1},
          {R"j({"spec":{"containers":[{"resources":{"limits":{"cpu":2,"nvidia.com/gpu":"1000m"}}}]}})j",
           2000, 1},
          {R"j({"spec":{"containers":[{"resources":{"limits":{"cpu":"2"},"requests":{"cpu":"0"}}}]}})j",
           0, 0},
          {R"j({"spec":{"containers":[C(1)]},"status":{)j" + resized + "}}", 4000, 1},
          {R"j({"spec":{"containers":[C(9)]},"status":{"conditions":[{"type":"PodResizePending","reason":"Infeasible"}],)j" +
               resized + "}}",
           4000, 9}}) {
    const Resources resources =
        pod_from(Manifest::pod("p", 0).merge(expand(patch))).request.resources;
    EXPECT_EQ(std::tie(resources.cpu_milli, resources.gpus, resources.pods),
              std::tuple(cpu_milli, gpus, 1))
        << patch;
  }
}

TEST(PodCodec, ReadsLocalityFromAnnotationsThenLabels) {
  const std::string key = "weft.scheduler/require-locality";
  const auto locality = [](const Manifest& pod) {
    return pod_from(pod).request.locality.to_string();
  };
  EXPECT_EQ(locality(Manifest::pod("p", 2).annotate(key, " NIC, NVLink\n")), "nvlink,nic");
  EXPECT_EQ(locality(Manifest::pod("p", 2).label(key, "nvlink.numa")), "nvlink,numa");
  EXPECT_EQ(locality(Manifest::pod("p", 2).label(key, "nic").annotate(key, "numa")), "numa");
  EXPECT_EQ(pod_from(Manifest::pod("p", 2).annotate(key, "nvlnk")).invalid,
            key + R"(: "nvlnk" is not understood; did you mean "nvlink"?)");
}

TEST(PodCodec, TellsItsOwnSchedulingGateFromOthersAndFromTypos) {
  const auto with_gate = [](const std::string& name) {
    return pod_from(Manifest::pod("p", 1).merge(R"({"spec": {"schedulingGates": [{"name": ")" +
                                                name + "\"}]}}"));
  };
  EXPECT_TRUE(with_gate("weft.scheduler/admission").awaits_admission);
  EXPECT_TRUE(with_gate("kueue.x-k8s.io/admission").gated);
  EXPECT_TRUE(mentions(with_gate("weft.scheduler/admision").invalid,
                       "did you mean weft.scheduler/admission?"));
}

TEST(PodCodec, KnowsTheVendor) {
  const PodSpec amd =
      pod_from(Manifest::pod("p", 0).request("amd.com/gpu", "2").request("rdma/hca", "1"));
  EXPECT_EQ(amd.request.vendor, GpuVendor::amd);
  EXPECT_EQ(amd.request.resources, (Resources{.gpus = 2, .pods = 1, .others = {{"rdma/hca", 1}}}));
  EXPECT_TRUE(
      mentions(pod_from(Manifest::pod("p", 1).request("amd.com/gpu", "1")).invalid, "both"));
}

TEST(PodCodec, ReadsNodeAffinityAsKubernetesDoes) {
  const Labels labels = {{"zone", "a"}, {"size", "8"}};
  const std::map<std::string, bool> terms = {
      {R"({"matchExpressions":[{"key":"zone","operator":"In","values":["a","b"]}]})", true},
      {R"({"matchExpressions":[{"key":"none","operator":"NotIn","values":["a"]}]})", true},
      {R"({"matchExpressions":[{"key":"zone","operator":"Exists"},{"key":"size","operator":"DoesNotExist"}]})",
       false},
      {R"({"matchExpressions":[{"key":"size","operator":"Gt","values":["7"]}]})", true},
      {R"({"matchExpressions":[{"key":"zone","operator":"Lt","values":["7"]}]})", false},
      {R"({"matchFields":[{"key":"metadata.name","operator":"NotIn","values":["n1"]}]})", false},
      {R"({},{"matchFields":[{"key":"metadata.name","operator":"In","values":["n1"]}]})", true},
      {"{}", false}};
  for (const auto& [term, selects] : terms) {
    const std::string patch =
        R"({"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[)" +
        term + "]}}}}}";
    EXPECT_EQ(pod_from(Manifest::pod("p", 1).merge(patch)).request.rules.selects("n1", labels),
              selects)
        << term;
  }
}

TEST(PodCodec, ReadsTolerationsAsKubernetesDoes) {
  const std::map<std::string, bool> tolerations = {
      {R"({"operator":"Exists"})", true},
      {R"({"key":"k","value":"v"})", true},
      {R"({"key":"k"})", false},
      {R"({"key":"k","operator":"Exists","effect":"NoExecute"})", false},
      {R"({"key":"j","operator":"Exists"})", false}};
  for (const auto& [toleration, tolerates] : tolerations) {
    const PodSpec pod =
        pod_from(Manifest::pod("p", 1).merge(R"({"spec":{"tolerations":[)" + toleration + "]}}"));
    EXPECT_EQ(pod.request.rules.tolerates({"k", "v", "NoSchedule"}), tolerates) << toleration;
  }
}

TEST(NodeCodec, KeepsANodeWhoseTopologyIsUnreadable) {
  const NodeSpec node = node_from(
      Manifest::node("n1", 8).key("topology", "{").merge(R"({"spec":{"unschedulable":true}})"));
  EXPECT_EQ(node.allocatable.gpus, 8);
  EXPECT_EQ(node.taints.at(0).key, kCordonTaint);
  EXPECT_TRUE(mentions(node.topology_error, "annotation weft.scheduler/topology: not valid JSON"));
  EXPECT_TRUE(node_from(Manifest::node("n1", 8).key("topology", sim::nvswitch_server())).topology);
}

TEST(WriteCodec, ABindingCarriesTheDecisionAndBlanksCopiedAnswers) {
  const auto annotations = [](const Decision& decision) {
    const JsonDocument binding(encode_binding({"u", "ns", "p"}, decision, "7"));
    return binding.root()["metadata"]["annotations"].dump();
  };
  EXPECT_EQ(
      annotations({.node = "n1", .gpus = {0, 2}, .numa_nodes = {1}}),
      R"({"weft.scheduler/gpus":"0,2","weft.scheduler/numa":"1","weft.scheduler/format":"1"})");
  EXPECT_TRUE(mentions(annotations({.node = "n1", .gpus = {0}, .overwrite = true}),
                       R"("weft.scheduler/nics":"")"));
}

}  // namespace
}  // namespace weft
