// What the scheduler tells the history about one of its pods. A report may repeat what an earlier
// leader has reported.
#pragma once

#include <string>
#include <variant>

#include "placement/model/pod_spec.h"
#include "placement/model/reason.h"

namespace weft {

// A gang or a lone pod, by names that outlast it.
struct WorkloadName {
  std::string ns;
  std::string name;
  std::string queue;

  bool operator==(const WorkloadName&) const = default;
};

inline WorkloadName name_workload(const PodSpec& pod, std::string queue) {
  const std::string& gang = pod.membership.gang;
  return {pod.ref.ns, gang.empty() ? pod.ref.name : gang, std::move(queue)};
}

struct PodReport {
  // What the pod is, and what it asks for.
  struct Subject {
    PodRef ref;
    Time created;
    std::string queue;
    std::int32_t priority = 0;
    Request request;
    double gpus = 0;
    Terms terms;
    Membership membership;  // Without its labels.
  };

  struct Waits {
    Refusal why;
  };
  struct Bound {
    std::string node;
    GpuSet gpus;
    std::string model;
    std::string_view locality;  // A result of name_locality.
    bool is_new = false;        // This leader has written the Binding.
    // In a gang's start, only the member that is bound last has these.
    std::string domain;
    std::string why;
  };
  struct Evicted {
    std::string reason;
    std::string text;
    WorkloadName preemptor;
    std::string model;
    bool is_by_weft = true;
  };
  // Its deletion has begun. A replacement may come before it has ended.
  struct Leaving {};
  enum class Ended : std::uint8_t { succeeded, failed, deleted, unseen };
  using News = std::variant<Waits, Bound, Evicted, Leaving, Ended>;

  Time at;
  Subject pod;  // It has only the UID unless `describes_pod`.
  News news;

  bool describes_pod() const {
    return !std::holds_alternative<Leaving>(news) && !std::holds_alternative<Ended>(news);
  }
};

}  // namespace weft
