// The people and controllers of a small cluster: they submit jobs, replace lost pods and end jobs.
#pragma once

#include "tests/audit/auditor.h"
#include "tests/support/topologies.h"
#include "tests/support/world.h"

namespace weft {

struct Job {
  int pods = 1;
  int minimum = 1;
  int percent = audit::kCard;  // Of a GPU, for each pod.
  int priority = 0;
  std::string queue;
  bool in_one_rack = false;
  bool has_controller = false;
  std::optional<Duration> runtime;
  std::vector<std::string> members;  // The UID of each rank's latest pod.
};

class Workload {
 public:
  static constexpr int kGpusOnANode = 4;
  // Every job fits one rack, and every limit.
  static constexpr int kLargestJob = 2 * kGpusOnANode;
  static constexpr Duration kGrace = 5s;

  Workload(World& world, Random& random) : world_(world), random_(random) {}

  void submit(const std::string& queue, int priority);
  // It succeeds if it runs, and is deleted if not; or is deleted anyway.
  void end(const std::string& name, bool is_deleted);
  // Creates the pods that are missing, if `gets_to_it`.
  void reconcile(const std::function<bool()>& gets_to_it);

  const std::map<std::string, Job>& jobs() const { return jobs_; }
  static std::string job_of(const std::string& uid) { return uid.substr(0, uid.find('-')); }
  static audit::Pod show(const PodSpec& pod);
  static audit::Record show(const PreemptionRecord& record);

 private:
  void create(const std::string& name, Job& job, std::size_t rank);

  World& world_;
  Random& random_;
  std::map<std::string, Job> jobs_;
  int jobs_made_ = 0;
  int pods_made_ = 0;
};

}  // namespace weft
