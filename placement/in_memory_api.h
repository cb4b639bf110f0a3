// Stands in for the API server wherever the scheduler runs without one: in `weft plan`, in the
// simulator and in the planner-only demo. It stores the pods, and every write succeeds at once.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "placement/scheduler.h"

namespace weft {

// Changes the claim as the API server would, apart from its version.
void apply_to(ResourceClaim& claim, const ClaimWrite& write);

class InMemoryApi {
 public:
  explicit InMemoryApi(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Each of these shows the change to the scheduler, as the watch would.
  void create(PodSpec pod, Time now);
  void create(DraObject object);
  void succeed(const std::string& uid, Time now);
  void remove(const std::string& uid, Time now);

  const PodSpec& at(const std::string& uid) const { return pods_.at(uid); }

  // Applies the write and gives the scheduler the reply. An evicted pod stays until it is removed.
  // Returns false if the pod does not exist.
  bool perform(const PodWrite& write, Time now);
  // The same for a claim that `create` was given.
  void perform(const ClaimWrite& write, Time now);

 private:
  PodSpec* find(const std::string& uid);

  Scheduler& scheduler_;
  std::unordered_map<std::string, PodSpec> pods_;
  std::unordered_map<std::string, ResourceClaim> claims_;  // By UID.
  std::int64_t version_ = 0;
};

}  // namespace weft
