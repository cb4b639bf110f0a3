// The fixture of the tests of DRA, which came with Kubernetes 1.34. No driver runs: the tests
// publish the ResourceSlices.
#pragma once

#include "demo/dra_objects.h"
#include "tests/e2e/jobs_fixture.h"

namespace weft {

class DraFixture : public JobsFixture {
 protected:
  static constexpr std::string_view kClaims =
      "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims";

  void SetUp() override {
    if (mentions(plane().version(), "1.33.")) GTEST_SKIP() << "resource.k8s.io/v1 came with 1.34";
  }

  void start_all() {
    start();
    plane().start_controller_manager();
  }
  void add_dra_node(const Manifest& node, int gpus, const std::string& product = "H100") {
    create(sim::gpu_slice(node.name(), gpus, product));
    create(node);
  }
  // In the text, IS(X) stands for a selector of the product X.
  void add_template(const std::string& name, std::string requests) {
    for (const std::string product : {"A100", "H100", "large", "small"}) {
      requests =
          replaced(requests, fmt::format("IS({})", product),
                   fmt::format("deviceClassName: gpu.nvidia.com, selectors: [{{cel: {{expression: "
                               "\"device.attributes['gpu.nvidia.com'].productName == '{}'\"}}}}]",
                               product));
    }
    create(object("resource.k8s.io/v1", "ResourceClaimTemplate", name,
                  "spec: {devices: {requests: [" + requests + "]}}"));
  }
  static Manifest claiming(const std::string& name, const std::string& claim_template) {
    return Manifest::pod(name, 0).claim(claim_template, /*is_a_template=*/true);
  }

  // "gpu-0,gpu-2" for each pod for which a claim is reserved, by the pod's name.
  std::map<std::string, std::string> list_devices() {
    std::map<std::string, std::string> devices;
    const JsonDocument claims = get(std::string(kClaims));
    for (const Json claim : claims.root()["items"].items()) {
      std::vector<std::string> names;
      for (const Json each : claim["status"]["allocation"]["devices"]["results"].items()) {
        names.push_back(each["device"].string());
      }
      std::ranges::sort(names);
      for (const Json pod : claim["status"]["reservedFor"].items()) {
        devices[pod["name"].string()] = join(names, ",");
      }
    }
    return devices;
  }
  std::string devices_of(const std::string& pod) {
    placed(pod);
    return list_devices()[pod];
  }
};

}  // namespace weft
