#include "history/shape.h"

#include <array>
#include <cmath>
#include <ranges>

#include "base/duration.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/terms.h"
#include "codec/workloads/conventions.h"
#include "history/timestamps.h"

namespace weft {
namespace {

// A pod's author decides how long these lists are, so a record keeps only so many of each.
constexpr int kMostListed = 16;

void add_resources(const Request& request, v1::PodShape& shape) {
  const auto add = [&](std::string_view name, std::int64_t amount) {
    if (amount > 0) (*shape.mutable_resources())[std::string(name)] = amount;
  };
  add(request.vendor == GpuVendor::amd ? keys::kAmdGpu : keys::kNvidiaGpu, request.resources.gpus);
  add("cpu", request.resources.cpu_milli);
  add("memory", request.resources.memory_bytes);
  for (const auto& [name, amount] : request.resources.others | std::views::take(kMostListed)) {
    add(name, amount);
  }
}

// It lists none unless every term of the affinity names its models.
void add_models(const NodeSelector& affinity, v1::PodShape& shape) {
  const auto names_models = [](const Requirement& each) {
    return each.op == Requirement::Operator::in &&
           (each.key == "nvidia.com/gpu.product" || each.key == "amd.com/gpu.product-name" ||
            each.key == "cloud.google.com/gke-accelerator");
  };
  std::set<std::string> models;
  for (const NodeTerm& term : affinity) {
    const auto named = std::ranges::find_if(term.labels, names_models);
    if (named == term.labels.end()) return;
    models.insert(named->values.begin(), named->values.end());
  }
  for (const std::string& model : models | std::views::take(kMostListed)) shape.add_models(model);
}

void add_node_rules(const NodeRules& rules, v1::PodShape& shape) {
  for (const auto& [key, value] : rules.selector | std::views::take(kMostListed)) {
    (*shape.mutable_node_selector())[key] = value;
  }
  if (!rules.required.empty()) add_models(rules.required.front(), shape);
  for (const Toleration& each : rules.tolerations | std::views::take(kMostListed)) {
    // The API server gives every pod these two, and they decide no placement.
    if (each.effect == "NoExecute" && each.key.starts_with("node.kubernetes.io/")) continue;
    shape.add_tolerations((each.key.empty() ? "*" : each.key) +
                          (each.any_value ? "" : '=' + each.value) +
                          (each.effect.empty() ? "" : ':' + each.effect));
  }
}

void add_keys(const PodReport::Subject& pod, v1::PodShape& shape) {
  const auto add = [&](std::string_view key, std::string value) {
    (*shape.mutable_keys())[std::string(key)] = std::move(value);
  };
  constexpr std::array kSpot = {"", "prefer", "avoid", "never"};
  constexpr std::array kIsolation = {"time-slice", "mps", "mig", "exclusive"};
  const Request& request = pod.request;
  if (request.serves) add(word::kClass, "inference");
  if (request.spot != Spot::any) add(word::kSpot, kSpot.at(static_cast<std::size_t>(request.spot)));
  if (request.isolation) {
    add(word::kIsolation, kIsolation.at(static_cast<std::size_t>(*request.isolation)));
  }
  const SchedulingHints& hints = *pod.membership.hints;
  if (hints.expected_runtime) add(word::kExpectedRuntime, format_duration(*hints.expected_runtime));
  if (hints.topology_wait) add(word::kTopologyWait, format_duration(*hints.topology_wait));
  if (hints.movable) add(word::kMovable, *hints.movable ? "true" : "false");
  const Layout& layout = *pod.membership.layout;
  if (layout.segment_size > 0) add(word::kSegmentSize, std::to_string(layout.segment_size));
  if (!layout.segment_level.name.empty()) add(word::kSegmentLevel, layout.segment_level.name);
}

}  // namespace

v1::PodShape describe_shape(const PodReport::Subject& pod, bool is_bound) {
  v1::PodShape shape;
  shape.set_gpus(pod.gpus);
  shape.set_require_locality(pod.request.locality.to_string());
  add_resources(pod.request, shape);
  add_node_rules(pod.request.rules, shape);
  add_keys(pod, shape);
  if (!is_bound) return shape;
  shape.set_queue(pod.terms.queue);
  shape.set_cost_center(pod.terms.cost_center);
  shape.set_preemptible(spell_preemptible(pod.terms));
  shape.set_runtime_seconds(std::chrono::duration<double>(pod.terms.runtime.value_or(0s)).count());
  return shape;
}

Terms read_terms(const v1::PodShape& shape, const v1::PodRecord& pod) {
  Terms terms{.queue = shape.queue(),
              .cost_center = shape.cost_center(),
              .preemptible = shape.preemptible() != "false",
              .bound_at = time_of(pod.bound()),
              .scavenger = shape.preemptible() == "always"};
  if (shape.runtime_seconds() > 0) {
    terms.runtime = Duration(std::llround(shape.runtime_seconds() * 1000));
  }
  return terms;
}

}  // namespace weft
