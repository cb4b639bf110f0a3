// The fixture of the tests that follow jobs through their lives. Objects are written in YAML.
#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "codec/yaml/to_json.h"
#include "placement/model/pod_rules.h"
#include "tests/e2e/cluster.h"
#include "tests/support/checks.h"
#include "topology/levels.h"

namespace weft {

class JobsFixture : public RealCluster {
 protected:
  // In the text, POD(N) stands for the fields of a pod spec for weft that asks for N GPUs.
  static Manifest object(const std::string& api_version, const std::string& kind,
                         const std::string& name, std::string spec) {
    for (const int gpus : {0, 1, 2, 4, 8}) {
      spec =
          replaced(spec, fmt::format("POD({})", gpus),
                   fmt::format("schedulerName: weft, containers: [{{name: main, image: simulated, "
                               "resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]",
                               gpus));
    }
    return from_yaml(fmt::format(
        "{{apiVersion: {}, kind: {}, metadata: {{name: {}, namespace: default}}, spec: {{{}}}}}",
        api_version, kind, name, spec));
  }
  static Manifest from_yaml(const std::string& text) {
    return Manifest(read_manifest_objects(text).at(0).json.root().dump());
  }

  // One node for each rack name, called n1, n2 and so on.
  void create_nodes(const std::vector<std::string>& racks, int gpus = 8) {
    for (std::size_t i = 0; i < racks.size(); ++i) {
      create(Manifest::node(fmt::format("n{}", i + 1), gpus).label(kRackLabel, racks[i]));
    }
  }

  void create_high_priority_class() {
    create_for_this_test(
        from_yaml("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, "
                  "value: 9}"));
  }
  static Manifest urgent(const std::string& name, int gpus) {
    return Manifest::pod(name, gpus).merge(R"({"spec":{"priorityClassName":"high"}})");
  }

  // A dotted path into the object, as text.
  std::string field(const Manifest& of, std::string_view path) {
    const JsonDocument document = get(of.path());
    Json at = document.root();
    for (const std::string_view step : split(path, '.')) at = at[step];
    return at.is_text() || !at ? at.string() : at.dump();
  }
  void await_field(const Manifest& of, std::string_view path, const std::string& value) {
    await([&](auto&) { return field(of, path) == value; });
  }

  static std::vector<std::string> names_of(const sim::PodStatuses& pods, std::string_view prefix) {
    std::vector<std::string> names;
    for (const auto& [name, pod] : pods) {
      if (name.starts_with(prefix)) names.push_back(name);
    }
    return names;
  }
  std::string first_pod(std::string_view prefix) {
    return names_of(await([&](const auto& pods) { return !names_of(pods, prefix).empty(); }),
                    prefix)[0];
  }
  // Waits until that many pods wait for that reason, and returns what one of them was told.
  std::string all_wait(std::string_view prefix, int count, const std::string& reason) {
    std::string why;
    await([&](const sim::PodStatuses& pods) {
      return count == std::ranges::count_if(names_of(pods, prefix), [&](const std::string& name) {
               const sim::PodStatus& pod = pods.at(name);
               const bool is_so = pod.node.empty() && pod.reason == reason;
               if (is_so) why = pod.why;
               return is_so;
             });
    });
    return why;
  }
};

}  // namespace weft
