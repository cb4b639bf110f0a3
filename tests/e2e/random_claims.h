// One seeded node with random devices, some of them taken, and a random claim for it. It can judge
// an allocation without any of weft's code: each selector comes with a predicate of its own.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "demo/manifest.h"
#include "tests/support/topologies.h"

namespace weft {

class RandomClaim {
 public:
  static constexpr std::string_view kDriver = "gpu.nvidia.com";

  struct Device {
    std::string name;
    std::string model;
    int numa = -1;  // It lacks the attribute if this is negative.
    int major = 0;  // Of its driver's version.
    int memory_gib = 0;
    bool is_tainted = false;
    bool is_shareable = false;  // In steps of 10 GiB.
    int counter = 0;            // What it consumes of the pool's one counter.
    bool is_taken = false;      // Half of it, if it is shareable.
  };

  explicit RandomClaim(unsigned seed);

  // The name of the node, and of the pod and its claim.
  const std::string& name() const { return name_; }
  sim::Manifest slice() const;
  sim::Manifest claim() const;
  // Another claim, and the patch of its status that takes the devices.
  sim::Manifest rival() const;
  std::string rivals_allocation() const;

  // Returns what is wrong with the results of an allocation, or "".
  std::string judge(Json results) const;

 private:
  struct Selector {
    std::string text;
    std::function<bool(const Device&)> accepts;
  };
  struct Request {
    std::string name;
    std::vector<Selector> selectors;
    int count = 1;  // 0 stands for all.
    int memory_gib = 0;
    bool tolerates = false;

    bool selects(const Device& device) const;
  };

  Selector draw_selector(int depth);
  Request draw_request(std::string name);
  std::string judge_request(const std::vector<Request>& alternatives, Json results) const;
  const Device& find_device(Json result) const;

  Random random_;
  std::string name_;
  bool has_shares_;
  int counter_;  // 0 if the devices are not partitions.
  std::vector<Device> devices_;
  std::vector<std::vector<Request>> requests_;
  bool matches_numa_ = false;
  bool has_distinct_models_ = false;
};

}  // namespace weft
