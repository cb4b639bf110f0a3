// The part of NVML's interface that the agent uses, declared here so that it builds with no CUDA.
// tests/agent/nvml_header_test.cc holds it to NVIDIA's header.
#pragma once

#include <array>
#include <cstdint>

namespace weft::nvml {

using Status = int;
inline constexpr Status kSuccess = 0;
inline constexpr Status kInvalidArgument = 2;
inline constexpr Status kNotSupported = 3;
inline constexpr Status kNotFound = 6;
inline constexpr Status kDriverNotLoaded = 9;
inline constexpr Status kTimeout = 10;
inline constexpr Status kFunctionNotFound = 13;
inline constexpr Status kGpuLost = 15;
inline constexpr Status kResetRequired = 16;

inline constexpr unsigned kTextSize = 96;
inline constexpr unsigned kMostLinks = 36;
inline constexpr int kRemoteIsSwitch = 2;
inline constexpr int kP2pOverNvlink = 2;
inline constexpr std::uint8_t kFabricComplete = 3;
inline constexpr std::uint64_t kDoubleBitEccEvent = 0x2;
inline constexpr std::uint64_t kXidEvent = 0x8;

// The nearest thing that two GPUs have in common.
inline constexpr int kOneSwitch = 10;
inline constexpr int kSeveralSwitches = 20;
inline constexpr int kHostBridge = 30;
inline constexpr int kNumaNode = 40;

struct OpaqueDevice;
struct OpaqueEventSet;
using Device = OpaqueDevice*;
using EventSet = OpaqueEventSet*;

struct Memory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

struct Pci {
  std::array<char, 16> legacy_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct Fabric {
  unsigned version;
  std::array<std::uint8_t, 16> cluster_uuid;
  Status status;
  unsigned clique;
  std::uint8_t state;
  unsigned health;
};
inline constexpr unsigned kFabricVersion = sizeof(Fabric) | 2U << 24;

struct Event {
  Device device;
  std::uint64_t type;
  std::uint64_t data;
  unsigned gpu_instance;
  unsigned compute_instance;
};

// X(our name, the symbol, the parameters). Each returns a Status.
#define WEFT_NVML_FUNCTIONS(X)                                                       \
  X(init, nvmlInit_v2, ())                                                           \
  X(shut_down, nvmlShutdown, ())                                                     \
  X(count, nvmlDeviceGetCount_v2, (unsigned*))                                       \
  X(device_at, nvmlDeviceGetHandleByIndex_v2, (unsigned, Device*))                   \
  X(uuid, nvmlDeviceGetUUID, (Device, char*, unsigned))                              \
  X(name, nvmlDeviceGetName, (Device, char*, unsigned))                              \
  X(memory, nvmlDeviceGetMemoryInfo, (Device, Memory*))                              \
  X(pci, nvmlDeviceGetPciInfo_v3, (Device, Pci*))                                    \
  X(power_limit, nvmlDeviceGetEnforcedPowerLimit, (Device, unsigned*))               \
  X(remapped_rows, nvmlDeviceGetRemappedRows,                                        \
    (Device, unsigned*, unsigned*, unsigned*, unsigned*))                            \
  X(link_state, nvmlDeviceGetNvLinkState, (Device, unsigned, int*))                  \
  X(link_remote, nvmlDeviceGetNvLinkRemotePciInfo_v2, (Device, unsigned, Pci*))      \
  X(link_remote_type, nvmlDeviceGetNvLinkRemoteDeviceType, (Device, unsigned, int*)) \
  X(common_ancestor, nvmlDeviceGetTopologyCommonAncestor, (Device, Device, int*))    \
  X(p2p_status, nvmlDeviceGetP2PStatus, (Device, Device, int, int*))                 \
  X(fabric, nvmlDeviceGetGpuFabricInfoV, (Device, Fabric*))                          \
  X(mig_mode, nvmlDeviceGetMigMode, (Device, unsigned*, unsigned*))                  \
  X(most_mig_devices, nvmlDeviceGetMaxMigDeviceCount, (Device, unsigned*))           \
  X(mig_device_at, nvmlDeviceGetMigDeviceHandleByIndex, (Device, unsigned, Device*)) \
  X(create_event_set, nvmlEventSetCreate, (EventSet*))                               \
  X(free_event_set, nvmlEventSetFree, (EventSet))                                    \
  X(supported_events, nvmlDeviceGetSupportedEventTypes, (Device, std::uint64_t*))    \
  X(register_events, nvmlDeviceRegisterEvents, (Device, std::uint64_t, EventSet))    \
  X(wait_for_event, nvmlEventSetWait_v2, (EventSet, Event*, unsigned))

}  // namespace weft::nvml
