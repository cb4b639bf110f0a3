// The fixture of the end-to-end tests. They share one real etcd and kube-apiserver; each gets an
// empty cluster, and a kube-scheduler and a weft of its own.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "demo/control_plane.h"
#include "demo/fake_kubelets.h"
#include "demo/live_cluster.h"
#include "tests/e2e/fault_proxy.h"

namespace weft {

using sim::Manifest;

inline constexpr std::string_view kRackLabel = "network.topology.nvidia.com/leaf";

class RealCluster : public testing::Test {
 protected:
  static sim::ControlPlane& plane();

  void TearDown() override;

  // weft reaches the API server through `proxy()` if that was asked for before.
  void start(const SchedulerConfigOptions& options = {});
  void start_weft(std::vector<std::string> flags = {});
  FaultProxy& proxy();

  void create(const Manifest& object) { stage_.create(object); }
  // For objects other than nodes, pods and ConfigMaps, which are always removed.
  void create_for_this_test(const Manifest& object);
  // Installs a custom kind with a bare definition.
  void install(const std::string& group, const std::string& version, const std::string& kind);
  // The PersistentVolumeClaim "data" with that access mode, and a pod that uses it.
  void add_bound_claim(const std::string& mode = "ReadWriteMany");
  static Manifest with_claim(Manifest pod);
  void patch(const std::string& path, const std::string& body) {
    stage_.must(kube::Call::merge_patch(path, body));
  }
  void remove(const std::string& path, int grace_seconds = 0);
  void finish(const std::string& pod);
  JsonDocument get(const std::string& path) { return stage_.must(kube::Call::get(path)); }
  static std::string pod_path(const std::string& name) {
    return kube::object_path("default", "pods", name);
  }

  // These wait. "n1:0,1", once the pod runs; the sentence, once its latest Event has that reason.
  std::string placed(const std::string& pod);
  std::string waits(const std::string& pod, const std::string& reason);
  std::string event_on(const std::string& object, const std::string& reason);
  sim::PodStatuses await(const std::function<bool(const sim::PodStatuses&)>& done) {
    return stage_.await(done);
  }
  sim::PodStatus status(const std::string& pod) { return stage_.look().at(pod); }

  // Of the pods whose names start so. The second waits for `count` to be bound, and lists their
  // nodes.
  int count_bound(const std::string& prefix);
  std::string nodes_of(const std::string& prefix, int count);
  static int calls_to_bind_before_the_first_binding() {
    return plane().calls_to_bind_before_the_first_binding();
  }

  // Calls to weft itself.
  static kube::Reply probe(const std::string& path);
  static kube::Reply call_verb(const std::string& verb, const std::string& body);
  static double metric(const std::string& series);
  static CommandResult ask(std::vector<std::string> arguments,
                           const std::string& kubeconfig = plane().kubeconfig());

  void expect_no_gpu_given_twice();

  bool shares_cards_ = false;  // Then the test itself says who has which.

 private:
  void remove_dra_objects();

  sim::LiveCluster stage_{plane().client()};
  std::optional<sim::FakeKubelets> kubelets_{plane().client()};
  std::optional<FaultProxy> proxy_;
  std::vector<std::string> leftovers_;
};

}  // namespace weft
