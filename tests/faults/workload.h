// The people and controllers of a small cluster: they submit jobs, replace lost pods and end jobs,
// and scale, suspend and resume them.
#pragma once

#include "tests/faults/job.h"
#include "tests/faults/scenario.h"
#include "tests/support/audited.h"
#include "tests/support/model_filters.h"
#include "tests/support/world.h"

namespace weft {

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
  // These three are for a job that has a controller. The first returns false if it changes nothing.
  bool scale(const std::string& name, bool is_up);
  void suspend(const std::string& name);
  void resume(const std::string& name) { jobs_.at(name).is_suspended = false; }
  // Creates the pods that are missing, if `gets_to_it`.
  void reconcile(const std::function<bool()>& gets_to_it);

  const std::map<std::string, Job>& jobs() const { return jobs_; }
  std::vector<std::string> list_waiting(const Job& job) const;
  int count_running(const Job& job) const;
  // How many more members have to run, at the least, for the job to meet its minimums.
  int count_lacking(const Job& job) const;
  // The waiting pods that have to fit for any to start, if there are that many.
  std::optional<audit::Ask> find_ask(const Job& job) const;
  // Waiting pods that ask for these numbers of GPUs, if the job could start them together.
  std::optional<audit::Ask> find_ask(const Job& job, const std::multiset<int>& gpus) const;

  // Called before it deletes a pod of a job that goes on.
  std::function<void(const std::string& uid)> deleting = [](auto&) {};
  // Called when a job is ended, scaled or suspended.
  std::function<void(const std::string& job)> changed = [](auto&) {};

 private:
  void draw_size(Job& job);
  void draw_restarts(Job& job);
  void draw_rules(Job& job);
  void draw_terms(Job& job);
  bool draws(Scenario::Trait trait, int once_in);
  bool is_missing(const Job& job, const std::string& uid) const;
  void create(Job& job, std::size_t rank);
  PodSpec describe(const Job& job, const audit::Pod& member) const;
  void delete_member(const std::string& uid);
  bool runs(const std::string& uid) const;
  bool has_started(const Job& job) const;

  World& world_;
  const Scenario& scenario_;
  Random& random_;
  std::map<std::string, Job> jobs_;
  int jobs_made_ = 0;
  int pods_made_ = 0;
};

}  // namespace weft
