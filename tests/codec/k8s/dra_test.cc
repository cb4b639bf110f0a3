#include "codec/k8s/dra.h"

#include <gtest/gtest.h>

#include "codec/k8s/claim_writes.h"
#include "codec/k8s/scale_up.h"
#include "codec/yaml/to_json.h"
#include "tests/support/checks.h"
#include "tests/support/dra_builders.h"

namespace weft {
namespace {

template <class Object>
Object decode_dra(std::string_view kind, const std::string& yaml) {
  const auto objects = read_manifest_objects(yaml);
  return std::get<Object>(DraDecoder("weft").decode(kind, objects.at(0).json.root()));
}

TEST(DraObjects, SayWhyAClaimIsLeftToKubeScheduler) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"requests: [{name: r, exactly: {deviceClassName: c, allocationMode: ExactCount, count: 2}}]",
       ""},
      {"requests: []", "it requests no device"},
      {"requests: [{name: r, exactly: {adminAccess: true}}]", "it asks for admin access"},
      {"requests: [{name: r, exactly: {derived: [1]}}]",
       "weft does not know the field \"derived\""},
      {"requests: [{name: r, exactly: {allocationMode: Most}}]",
       "weft does not know the allocationMode \"Most\""},
      {"requests: [{name: r, exactly: {count: 1}}], constraints: [{cel: x}]",
       "weft does not know the field \"cel\""},
      {"requests: [{name: r, firstAvailable: [{name: a, selectors: [{cel: {expression: "
       "'size(1)'}}]}]}]",
       "selector 1 of request \"r/a\": weft does not evaluate the function size(), at character 6"},
  };
  for (const auto& [devices, why] : cases) {
    EXPECT_EQ(decode_dra<ResourceClaim>("ResourceClaim", "spec: {devices: {" + devices + "}}")
                  .spec->delegation,
              why);
  }
}

TEST(DraObjects, NoteWhatASliceHasThatWeftDoesNotKnow) {
  const auto slice = decode_dra<dra::ResourceSlice>("ResourceSlice", R"(
spec:
  driver: gpu.nvidia.com
  perDeviceNodeSelection: true
  devices:
    - {name: a, nodeName: n1, attributes: {uuid: {string: u}, cuda: {version: 12.4.0}}}
    - {name: b, allNodes: true, attributes: {numaNode: {ints: [0, 1]}}}
    - {name: c, nodeName: n1, skipNodeOperations: [all]})");
  EXPECT_EQ(slice.devices[0].text("uuid"), "u");
  EXPECT_EQ(slice.devices[0].device->unknown_field, "");
  EXPECT_EQ(slice.devices[1].node, "");
  EXPECT_EQ(slice.devices[1].device->unknown_field, "attributes.numaNode");
  EXPECT_EQ(slice.devices[2].device->unknown_field, "skipNodeOperations");
}

TEST(DraObjects, AreNamedOnceByAPod) {
  const JsonDocument pod(R"({"spec": {"resourceClaims": [
      {"name": "a", "resourceClaimName": "x"}, {"name": "b", "resourceClaimName": "x"},
      {"name": "c", "resourceClaimTemplateName": "t"}, {"name": "d", "resourceClaimTemplateName": "t"},
      {"name": "e", "resourceClaimTemplateName": "t"}]},
    "status": {"resourceClaimStatuses": [{"name": "c", "resourceClaimName": "y"}, {"name": "d"}]}})");
  EXPECT_EQ(decode_claim_refs(pod.root()), (std::vector<ClaimRef>{{"x"}, {"y", "t"}, {"", "t"}}));
}

TEST(ClaimWrites, CopyWhatTheDriverAndTheKubeletRead) {
  MakeDevice device = MakeDevice::gpu(0);
  device.binding_conditions = {"Attached"};
  device.binding_failure_conditions = {"Failed"};
  const ClaimWrite::Allocate allocation{
      {"pod-uid", "default", "p"},
      "n1",
      {{{{kGpuClass, "n1", "gpu-0"}, "r/a", true, {{"memory", 1000LL << 31}, {"rate", 1500}}},
        std::make_shared<dra::Device>(device),
        R"([{"key":"xid"}])"}},
      {{{"r/a"}, R"({"driver":"d"})", true}}};
  const JsonDocument patch(encode_claim_allocation(
      {{"uid"}, 7, allocation}, allocation, [] { return "share"; }, Time(1h)));
  const Json written = patch.root()["status"]["allocation"];
  EXPECT_EQ(patch.root()["metadata"]["resourceVersion"].text(), "7");
  EXPECT_EQ(written["allocationTimestamp"].text(), "1970-01-01T01:00:00Z");
  EXPECT_EQ(
      written["devices"].dump(),
      R"({"results":[{"request":"r/a","driver":"gpu.nvidia.com","pool":"n1","device":"gpu-0",)"
      R"("shareID":"share","consumedCapacity":{"memory":"2Gi","rate":"1500m"},"tolerations":[{"key":"xid"}],)"
      R"("bindingConditions":["Attached"],"bindingFailureConditions":["Failed"]}],)"
      R"("config":[{"source":"FromClass","opaque":{"driver":"d"},"requests":["r/a"]}]})");
}

TEST(ScaleUpMarks, GiveAPodItsOwnDelayBack) {
  const auto after = [](const ScaleUpMark& mark) {
    const JsonDocument patch(encode_scale_up_mark({}, mark));
    return decode_scale_up_mark(patch.root()["metadata"]["annotations"]);
  };
  for (const ScaleUpMark& mark :
       {ScaleUpMark{}, {true}, {true, "5m"}, {false, "5m", "weft-g", "c"}}) {
    EXPECT_EQ(after(mark), mark);
  }
}

}  // namespace
}  // namespace weft
