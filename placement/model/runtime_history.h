// What ended workloads say about the runtime of the next. It keeps a moving mean for each owner and
// size, and coarser ones for workloads whose owner is new. Its size is bounded.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/time.h"

namespace weft {

// Workloads that are equal in these are expected to run about equally long.
struct WorkloadType {
  // `pod_gpus` are those of one of the `minimum` pods that the workload needs.
  WorkloadType(std::string its_ns, std::string its_owner, double pod_gpus, int minimum);

  std::string ns;
  std::string owner;  // Such as "job/train". It is empty for a bare pod.
  std::int64_t gpus = 0;
};

class RuntimeHistory {
 public:
  static constexpr std::size_t kMaxMeans = 8192;
  static constexpr std::int64_t kAnySize = -1;

  // A group of workloads: "NAMESPACE/OWNER", "NAMESPACE/PREFIX*", "NAMESPACE/" or "" for all, and
  // their GPUs.
  using Group = std::pair<std::string, std::int64_t>;
  struct Mean {
    Duration runtime{};
    std::int64_t last_run = 0;  // The runs are numbered in the order in which they ended.
    bool is_repeated = false;   // It rests on more than one run.

    bool operator==(const Mean&) const = default;
  };
  using Means = std::map<Group, Mean>;

  RuntimeHistory() = default;
  explicit RuntimeHistory(Means means);

  // Call this in the order in which the workloads ended.
  void add(const WorkloadType& type, Duration runtime);

  // The mean of that size for the owner, or else for owners that differ only in a generated suffix,
  // such as the Jobs of one CronJob.
  std::optional<Duration> mean_of_owner(const WorkloadType& type) const;
  // The mean of that size in the namespace, or else in the cluster, or else of all workloads.
  std::optional<Duration> mean_of_size(const WorkloadType& type) const;

  const Means& means() const { return means_; }

 private:
  void drop_least_useful();

  Means means_;
  std::int64_t runs_ = 0;
};

}  // namespace weft
