// Kubernetes objects for simulated clusters, built by chained calls.
#pragma once

#include <string>
#include <string_view>

#include "base/time.h"

namespace weft::sim {

// How long a simulated pod runs before it succeeds (default: for ever), and how long it takes to
// stop once it is deleted (default: no time).
inline constexpr std::string_view kRunSeconds = "sim.weft.scheduler/run-seconds";
inline constexpr std::string_view kStopSeconds = "sim.weft.scheduler/stop-seconds";

class Manifest {
 public:
  explicit Manifest(std::string json) : json_(std::move(json)) {}

  // A ready node with 128 CPUs and 1 TiB of memory.
  static Manifest node(std::string_view name, int gpus);
  // A pod for weft, in the default namespace, with one container.
  static Manifest pod(std::string_view name, int gpus);

  // A settings ConfigMap in the default namespace.
  static Manifest settings(std::string_view name, std::string_view yaml);

  // A JSON merge patch.
  Manifest& merge(std::string_view patch);
  Manifest& label(std::string_view key, std::string_view value);
  Manifest& annotate(std::string_view key, std::string_view value);
  // An annotation under "weft.scheduler/".
  Manifest& key(std::string_view name, std::string_view value);

  // For a node.
  Manifest& offer(std::string_view resource, std::int64_t count);

  // For a pod.
  Manifest& request(std::string_view resource, std::string_view amount);
  Manifest& select(std::string_view label, std::string_view value);
  Manifest& in_gang(std::string_view name, int size) {
    return key("gang", name).key("gang-size", std::to_string(size));
  }
  // Adds a ResourceClaim, or one that is to be made from a template.
  Manifest& claim(std::string_view name, bool is_a_template = false);
  // Adds weft's scheduling gate.
  Manifest& gate() {
    return merge(R"({"spec": {"schedulingGates": [{"name": "weft.scheduler/admission"}]}})");
  }
  Manifest& runs_for(Duration duration);

  const std::string& json() const { return json_; }
  std::string name() const;
  std::string kind() const;
  // The API path of the object's collection, to which it is POSTed, and of the object itself.
  std::string collection() const;
  std::string path() const { return collection() + '/' + name(); }

 private:
  std::string json_;
};

}  // namespace weft::sim
