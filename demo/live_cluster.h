// The default namespace of a real cluster, seen through its API alone.
#pragma once

#include <stop_token>

#include "demo/demo_cluster.h"
#include "kube/client.h"

namespace weft::sim {

class LiveCluster : public DemoCluster {
 public:
  explicit LiveCluster(kube::Client& client, std::stop_token stop = {})
      : client_(client), stop_(std::move(stop)) {}

  void create(const Manifest& object) override;
  bool serves_dra() override {
    return client_.send(kube::Call::get("/apis/resource.k8s.io/v1"), stop_).ok();
  }
  PodStatuses await(const std::function<bool(const PodStatuses&)>& done) override;

  PodStatuses look();
  // Throws unless the call succeeds.
  JsonDocument must(const kube::Call& call);

 private:
  kube::Client& client_;
  std::stop_token stop_;
};

}  // namespace weft::sim
