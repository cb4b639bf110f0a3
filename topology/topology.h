// What one node's GPUs are and how they are wired. A GPU's index is its position in `gpus`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topology/gpu_set.h"
#include "topology/link.h"
#include "topology/mig.h"

namespace weft {

inline constexpr std::size_t kMaxNicsPerNode = 256;

using LinkMatrix = std::vector<std::vector<Link>>;

// Who hands the GPUs to a container.
enum class AgentMode : std::uint8_t {
  discover,  // The stock device plugin, which ignores weft's choice.
  allocate,  // weft's own, which follows it.
};

// These faults keep the agent from handing a GPU out. The GPU may well be sound, and its pods at
// work.
inline constexpr std::string_view kDriverUnreachable = "the driver does not answer";
inline constexpr std::string_view kNoCdiDevice = "no CDI spec on the node describes it";

struct Gpu {
  std::optional<int> numa;
  std::string uuid;
  std::string model;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> watts;
  std::optional<bool> healthy;
  std::string fault;  // Why it is not.
  std::vector<MigInstance> mig;
  std::vector<MigPlacement> mig_placements;
  bool hides_mig = false;  // MIG is on, and the agent may not see the instances.

  bool may_be_sound() const { return fault == kDriverUnreachable || fault == kNoCdiDevice; }
  bool is_cut() const { return hides_mig || !mig.empty(); }
  bool operator==(const Gpu&) const = default;
};

struct Topology {
  std::optional<AgentMode> mode;
  std::vector<Gpu> gpus;
  std::vector<std::string> nics;
  LinkMatrix links;         // [GPU][GPU]
  LinkMatrix nic_links;     // [GPU][NIC]; empty if unknown.
  std::optional<bool> mps;  // Whether shares run under MPS.
  std::string clique;       // Its multi-node NVLink domain.
  std::string boot_id;      // Faults last until this changes.
  // What the driver says that the cards can be cut into. It is empty unless they all agree.
  std::vector<MigProfile> mig_profiles;

  // GPUs of which nothing is known. They count as joined by the slowest link there is.
  static Topology alike(std::size_t count);

  GpuSet healthy() const;

  // The NUMA nodes that `set` is known to lie on, ascending.
  std::vector<int> numa_nodes(GpuSet set) const;

  // The best link from `gpu` to any NIC.
  std::optional<Link> nearest_nic_link(GpuIndex gpu) const;

  // The nearest NICs of the GPUs of `set`, in the node's order. GPUs that are equally near several
  // NICs divide them, so a GPU gets more than one where there are more NICs than GPUs.
  std::vector<std::string> nics_for(GpuSet set) const;

  // Throws BadInput unless the matrices are whole, within the limits, and agree with themselves.
  void validate() const;

  bool operator==(const Topology&) const = default;
};

}  // namespace weft
