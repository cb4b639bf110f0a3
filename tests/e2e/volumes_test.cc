// Volumes that bind at first use. The test stands in for the provisioner and the volume controller.
#include <thread>

#include "tests/e2e/jobs_fixture.h"

namespace weft {
namespace {

class Volumes : public JobsFixture {
 protected:
  static Manifest claim(const std::string& name) {
    return object("v1", "PersistentVolumeClaim", name,
                  "storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: "
                  "{storage: 1Gi}}");
  }

  // As a provisioner does, it makes the volume for the node that kube-scheduler has selected.
  std::string provision(const std::string& name) {
    std::string node;
    await([&](auto&) {
      const JsonDocument current = get(claim(name).path());
      node = current.root()["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].text();
      return !node.empty();
    });
    create_for_this_test(
        from_yaml(fmt::format("{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: {0}}}, "
                              "spec: {{capacity: {{storage: 1Gi}}, "
                              "accessModes: [ReadWriteOnce], storageClassName: slow, csi: "
                              "{{driver: test, volumeHandle: {0}}}, "
                              "claimRef: {{namespace: default, name: {0}}}, nodeAffinity: "
                              "{{required: {{nodeSelectorTerms: "
                              "[{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, "
                              "values: [{1}]}}]}}]}}}}}}}}",
                              name, node)));
    patch(claim(name).path(), fmt::format(R"({{"spec":{{"volumeName":"{}"}}}})", name));
    patch(claim(name).path(),
          R"({"metadata":{"annotations":{"pv.kubernetes.io/bind-completed":"yes"}}})");
    return node;
  }
};

TEST_F(Volumes, AGangKeepsItsNodesWhileAVolumeTakesLongerThanAHold) {
  start();
  create_nodes({"r", "r"});
  create_for_this_test(
      from_yaml("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: slow}, "
                "provisioner: test, "
                "volumeBindingMode: WaitForFirstConsumer}"));
  for (const std::string name : {"g-0", "g-1"}) {
    create_for_this_test(claim(name));
    create(Manifest::pod(name, 8).in_gang("g", 2).merge(fmt::format(
        R"({{"spec":{{"volumes":[{{"name":"v","persistentVolumeClaim":{{"claimName":"{}"}}}}]}}}})",
        name)));
  }
  std::this_thread::sleep_for(2s);
  const std::string first = provision("g-0");
  create(Manifest::pod("younger", 8));
  std::this_thread::sleep_for(38s);
  waits("younger", "NoRoom");
  EXPECT_EQ(count_bound("g-"), 0);
  const std::string second = provision("g-1");
  EXPECT_EQ(nodes_of("g-", 2), first + ' ' + second);
  EXPECT_FALSE(mentions(plane().log("kube-scheduler"), "its hold has ended"));
}

}  // namespace
}  // namespace weft
