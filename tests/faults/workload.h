// The people and controllers of a small cluster: they submit jobs, replace lost pods and end jobs.
#pragma once

#include "tests/faults/scenario.h"
#include "tests/support/audited.h"
#include "tests/support/model_filters.h"
#include "tests/support/world.h"

namespace weft {

struct Job {
  audit::Pod like;  // What each of its pods asks.
  int pods = 1;
  bool is_never_gated = false;
  bool has_controller = false;
  std::optional<Duration> runtime;
  Time submitted_at;
  std::vector<std::string> members;  // The UID of each rank's latest pod.

  // A service or a job with a long runtime outlasts the storm.
  bool is_lasting() const { return runtime ? *runtime > 1h : like.is_service; }
};

class Workload {
 public:
  static constexpr Duration kGrace = 5s;

  Workload(World& world, const Scenario& scenario, Random& random)
      : world_(world), scenario_(scenario), random_(random) {}

  void submit_any();
  // Returns the name that it gives the job.
  std::string submit(Job job);
  // It succeeds if it runs, and is deleted if not; or is deleted anyway.
  void end(const std::string& name, bool is_deleted);
  // Creates the pods that are missing, if `gets_to_it`.
  void reconcile(const std::function<bool()>& gets_to_it);

  const std::map<std::string, Job>& jobs() const { return jobs_; }
  std::vector<std::string> list_waiting(const Job& job) const;
  int count_running(const Job& job) const;
  // The waiting pods that have to fit for any to start, if there are that many.
  std::optional<audit::Ask> find_ask(const Job& job) const;

 private:
  void draw_size(Job& job);
  void draw_rules(Job& job);
  void draw_terms(Job& job);
  bool draws(Scenario::Trait trait, int once_in);
  bool is_missing(const Job& job, const std::string& uid) const;
  void create(Job& job, std::size_t rank);

  World& world_;
  const Scenario& scenario_;
  Random& random_;
  std::map<std::string, Job> jobs_;
  int jobs_made_ = 0;
  int pods_made_ = 0;
};

}  // namespace weft
