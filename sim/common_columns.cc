#include "sim/common_columns.h"

#include "base/errors.h"

namespace weft::sim {
namespace {

constexpr std::int64_t kMaxPriority = 2'000'001'000;  // That of system-node-critical.

std::size_t bytes_of_names(const PodSpec& pod) {
  constexpr std::size_t kLeastPerEntry = 16;
  const NodeRules& rules = pod.request.rules;
  std::size_t bytes = pod.ref.path().size() + pod.membership.queue.name.size();
  for (const std::string& owner : pod.membership.owners) bytes += owner.size();
  for (const NodeSelector& selector : rules.required) {
    for (const std::string& model : selector.front().labels.front().values) bytes += model.size();
  }
  for (const auto& [key, value] : rules.selector) {
    bytes += kLeastPerEntry + key.size() + value.size();
  }
  for (const Toleration& each : rules.tolerations) {
    bytes += kLeastPerEntry + each.key.size() + each.value.size();
  }
  for (const auto& [name, amount] : pod.request.resources.others) {
    bytes += kLeastPerEntry + name.size();
  }
  return bytes;
}

}  // namespace

CommonColumns::CommonColumns(Csv& csv, Scenario& scenario)
    : csv_(csv),
      models_(csv.find("gpu_spec")),
      queue_(csv.find("queue")),
      namespace_(csv.find("namespace")),
      priority_(csv.find("priority")),
      max_runtime_(csv.find_extension("max_runtime", scenario.notes)),
      expected_runtime_(csv.find_extension("expected_runtime", scenario.notes)),
      user_(csv.find_extension("user", scenario.notes)) {
  if (models_) matcher_.emplace(scenario);
}

void CommonColumns::read(const std::string& name, PodSpec& pod) {
  const std::string ns(csv_.text(namespace_));
  pod.ref = {.ns = ns.empty() ? "default" : ns, .name = name};
  pod.grace = 0s;
  pod.priority =
      static_cast<std::int32_t>(csv_.integer(priority_, -kMaxPriority, kMaxPriority).value_or(0));
  pod.membership.queue.name = csv_.text(queue_);
  if (!csv_.text(user_).empty()) pod.membership.owners.emplace_back(csv_.text(user_));
  // A replay creates an evicted pod again, as a controller would.
  pod.membership.owner = Ownership{.ref = {.kind = "User",
                                           .name = std::string(csv_.text(user_)),
                                           .uid = fmt::format("row-{}", pods_)},
                                   .recreates_pods = true};
  pod.request.resources.pods = 1;
  pod.terms.runtime = csv_.seconds(max_runtime_);
  if (pod.terms.runtime == 0s) {
    csv_.refuse(max_runtime_, "it is 0; leave it empty for a job that states no runtime");
  }
  if (const std::optional<Duration> expected = csv_.seconds(expected_runtime_)) {
    if (expected == 0s) {
      csv_.refuse(expected_runtime_, "it is 0; leave it empty if it is not known");
    }
    SchedulingHints hints = *pod.membership.hints;
    hints.expected_runtime = expected;
    pod.membership.hints = hints;
  }
  if (matcher_) {
    csv_.in_column(models_, [&] { matcher_->restrict(csv_.text(models_), pod.request); });
  }
}

void CommonColumns::count(const PodSpec& pod, std::size_t copies) {
  csv_.count_copies(copies * bytes_of_names(pod));
  pods_ += copies;
  if (pods_ > kMaxPods) csv_.refuse({}, fmt::format("the limit is {} pods", kMaxPods));
}

}  // namespace weft::sim
