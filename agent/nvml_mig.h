// Reads a card's MIG instances, and the profiles that it could be cut into.
#pragma once

#include <optional>
#include <vector>

#include "agent/nvml_library.h"
#include "topology/mig.h"

namespace weft::nvml {

struct MigDevice {
  MigInstance instance;
  std::optional<unsigned> gpu_instance_id;
  std::optional<unsigned> compute_instance_id;
};

struct MigState {
  bool is_on = false;
  Status error = kSuccess;  // Why the instances could not be listed.
  std::vector<MigDevice> devices;
  std::vector<MigProfile> profiles;  // Many drivers give them only while MIG is on.
};

MigState read_mig(const Library& nvml, Device card);

}  // namespace weft::nvml
