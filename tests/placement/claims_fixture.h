#pragma once

#include <gtest/gtest.h>

#include "tests/support/builders.h"
#include "tests/support/checks.h"
#include "tests/support/dra_builders.h"
#include "tests/support/world.h"

namespace weft {

struct ClaimsFixture : testing::Test, World {
  ClaimsFixture() { claims().add(make_gpu_class()); }

  // The node has no device plugin.
  void add_node(MakeNode node, const std::vector<dra::Device>& devices) {
    claims().add(make_slice(node.name, devices));
    add(node.with_hostname());
  }
  void add_node(const std::string& name, const std::vector<dra::Device>& devices) {
    add_node(MakeNode(name, 0), devices);
  }

  // The claim is named after its pod, and is deleted with it.
  void submit(const MakeClaim& claim, MakePod pod) {
    claims().add(claim);
    pod.claims = std::vector{ClaimRef{claim.name, "template"}};
    add(pod);
  }
  void submit(const MakeClaim& claim) { submit(claim, MakePod(claim.name, 0)); }
  void submit(int gpus, const MakePod& pod) { submit(MakeClaim(pod.ref.name, gpus), pod); }

  // "n1:gpu-0,gpu-1" for a pod that is bound, and else the reason of its latest Event.
  std::string devices_of(const std::string& name) const {
    return pod(name).node.empty() ? where(name) : claims().describe(name);
  }
  std::string start(const MakeClaim& claim) {
    submit(claim);
    run(2s);
    return devices_of(claim.name);
  }
};

}  // namespace weft
