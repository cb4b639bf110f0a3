// Measures the utilization and energy of NVIDIA's cards.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "agent/complaints.h"
#include "agent/nvml_mig.h"
#include "agent/sample.h"

namespace weft::nvml {

class Sampler {
 public:
  explicit Sampler(const Library& nvml) : nvml_(nvml) {}

  CardSample sample(Device card, const std::string& uuid, const MigState& mig);
  // Frees what is kept for MIG instances that were not sampled since the last call.
  void forget_old_instances();

 private:
  using GpmHandle = std::shared_ptr<OpaqueGpmSample>;
  struct InstanceHistory {
    GpmHandle last;
    bool is_current = true;
  };

  void read_rates(Device card, CardSample& sample);
  void read_processes(Device card, CardSample& sample);
  void read_energy(Device card, CardSample& sample);
  void read_instance(Device card, const MigDevice& device, CardSample& sample);
  // Returns whether the call has succeeded.
  bool check(Status status, const std::string& uuid, std::string_view what);

  const Library& nvml_;
  ChangeLog problems_;
  std::vector<ProcessRates> processes_;  // The buffer that NVML fills, for every card in turn.
  std::map<std::string, std::uint64_t> last_process_sample_;  // Timestamps, by the card's UUID.
  std::map<std::string, InstanceHistory> instances_;          // By UUID.
};

}  // namespace weft::nvml
