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
inline constexpr Status kNoPermission = 4;
inline constexpr Status kNotFound = 6;
inline constexpr Status kDriverNotLoaded = 9;
inline constexpr Status kTimeout = 10;
inline constexpr Status kFunctionNotFound = 13;
inline constexpr Status kGpuLost = 15;
inline constexpr Status kResetRequired = 16;
inline constexpr Status kVersionMismatch = 18;

inline constexpr unsigned kTextSize = 96;
inline constexpr unsigned kMostLinks = 36;
inline constexpr int kRemoteIsSwitch = 2;
inline constexpr int kRemoteIsUnknown = 0xFF;
inline constexpr int kP2pOverNvlink = 2;
inline constexpr std::uint8_t kFabricComplete = 3;
inline constexpr std::uint64_t kDoubleBitEccEvent = 0x2;
inline constexpr std::uint64_t kXidEvent = 0x8;
inline constexpr unsigned kRecoveryActionField = 230;
inline constexpr unsigned kRebootAction = 2;
inline constexpr unsigned kMigProfileKinds = 32;
inline constexpr unsigned kGraphicsActivityMetric = 1;

// The nearest thing that two GPUs have in common.
inline constexpr int kOneSwitch = 10;
inline constexpr int kSeveralSwitches = 20;
inline constexpr int kHostBridge = 30;
inline constexpr int kNumaNode = 40;

struct OpaqueDevice;
struct OpaqueEventSet;
struct OpaqueGpuInstance;
struct OpaqueGpmSample;
using Device = OpaqueDevice*;
using EventSet = OpaqueEventSet*;
using GpuInstance = OpaqueGpuInstance*;
using GpmSample = OpaqueGpmSample*;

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

struct Field {
  unsigned id;
  unsigned scope;
  std::int64_t timestamp;
  std::int64_t latency;
  int type;
  Status status;
  unsigned value;  // The start of a union.
  unsigned rest_of_value;
};

struct Placement {
  unsigned start;
  unsigned size;
};

struct GpuInstanceInfo {
  Device device;
  unsigned id;
  unsigned profile_id;
  Placement placement;
};

struct ProfileInfo {
  unsigned version;
  unsigned id;
  unsigned has_p2p;
  unsigned slices;
  unsigned most_instances;
  std::array<unsigned, 6> engines;
  std::uint64_t memory_mb;
  std::array<char, kTextSize> name;
};
inline constexpr unsigned kProfileInfoVersion = sizeof(ProfileInfo) | 2U << 24;

// In percent of the time.
struct Rates {
  unsigned kernels;
  unsigned memory;
};

struct ProcessRates {
  unsigned pid;
  std::uint64_t timestamp;
  unsigned kernels;
  unsigned memory;
  unsigned encoder;
  unsigned decoder;
};

struct GpmMetric {
  unsigned id;
  Status status;
  double value;
  std::array<char*, 3> names;
};

// The length of `metrics` differs between drivers, and this is longer than any.
struct GpmQuery {
  unsigned version;
  unsigned count;
  GpmSample earlier;
  GpmSample later;
  std::array<GpmMetric, 1024> metrics;
};
inline constexpr unsigned kGpmQueryVersion = 1;

// X(our name, the symbol, the parameters). Each returns a Status.
#define WEFT_NVML_FUNCTIONS(X)                                                           \
  X(init, nvmlInit_v2, ())                                                               \
  X(shut_down, nvmlShutdown, ())                                                         \
  X(count, nvmlDeviceGetCount_v2, (unsigned*))                                           \
  X(device_at, nvmlDeviceGetHandleByIndex_v2, (unsigned, Device*))                       \
  X(uuid, nvmlDeviceGetUUID, (Device, char*, unsigned))                                  \
  X(name, nvmlDeviceGetName, (Device, char*, unsigned))                                  \
  X(memory, nvmlDeviceGetMemoryInfo, (Device, Memory*))                                  \
  X(pci, nvmlDeviceGetPciInfo_v3, (Device, Pci*))                                        \
  X(power_limit, nvmlDeviceGetEnforcedPowerLimit, (Device, unsigned*))                   \
  X(remapped_rows, nvmlDeviceGetRemappedRows,                                            \
    (Device, unsigned*, unsigned*, unsigned*, unsigned*))                                \
  X(link_state, nvmlDeviceGetNvLinkState, (Device, unsigned, int*))                      \
  X(link_remote, nvmlDeviceGetNvLinkRemotePciInfo_v2, (Device, unsigned, Pci*))          \
  X(link_remote_type, nvmlDeviceGetNvLinkRemoteDeviceType, (Device, unsigned, int*))     \
  X(common_ancestor, nvmlDeviceGetTopologyCommonAncestor, (Device, Device, int*))        \
  X(p2p_status, nvmlDeviceGetP2PStatus, (Device, Device, int, int*))                     \
  X(fabric, nvmlDeviceGetGpuFabricInfoV, (Device, Fabric*))                              \
  X(mig_mode, nvmlDeviceGetMigMode, (Device, unsigned*, unsigned*))                      \
  X(most_mig_devices, nvmlDeviceGetMaxMigDeviceCount, (Device, unsigned*))               \
  X(mig_device_at, nvmlDeviceGetMigDeviceHandleByIndex, (Device, unsigned, Device*))     \
  X(gpu_instance_id, nvmlDeviceGetGpuInstanceId, (Device, unsigned*))                    \
  X(compute_instance_id, nvmlDeviceGetComputeInstanceId, (Device, unsigned*))            \
  X(gpu_instance, nvmlDeviceGetGpuInstanceById, (Device, unsigned, GpuInstance*))        \
  X(gpu_instance_info, nvmlGpuInstanceGetInfo, (GpuInstance, GpuInstanceInfo*))          \
  X(mig_profile, nvmlDeviceGetGpuInstanceProfileInfoV, (Device, unsigned, ProfileInfo*)) \
  X(mig_placements, nvmlDeviceGetGpuInstancePossiblePlacements_v2,                       \
    (Device, unsigned, Placement*, unsigned*))                                           \
  X(minor_number, nvmlDeviceGetMinorNumber, (Device, unsigned*))                         \
  X(fields, nvmlDeviceGetFieldValues, (Device, int, Field*))                             \
  X(rates, nvmlDeviceGetUtilizationRates, (Device, Rates*))                              \
  X(encoder_rate, nvmlDeviceGetEncoderUtilization, (Device, unsigned*, unsigned*))       \
  X(decoder_rate, nvmlDeviceGetDecoderUtilization, (Device, unsigned*, unsigned*))       \
  X(jpeg_rate, nvmlDeviceGetJpgUtilization, (Device, unsigned*, unsigned*))              \
  X(optical_flow_rate, nvmlDeviceGetOfaUtilization, (Device, unsigned*, unsigned*))      \
  X(process_rates, nvmlDeviceGetProcessUtilization,                                      \
    (Device, ProcessRates*, unsigned*, std::uint64_t))                                   \
  X(energy, nvmlDeviceGetTotalEnergyConsumption, (Device, std::uint64_t*))               \
  X(power, nvmlDeviceGetPowerUsage, (Device, unsigned*))                                 \
  X(create_gpm_sample, nvmlGpmSampleAlloc, (GpmSample*))                                 \
  X(free_gpm_sample, nvmlGpmSampleFree, (GpmSample))                                     \
  X(take_gpm_sample, nvmlGpmMigSampleGet, (Device, unsigned, GpmSample))                 \
  X(gpm_metrics, nvmlGpmMetricsGet, (GpmQuery*))                                         \
  X(create_event_set, nvmlEventSetCreate, (EventSet*))                                   \
  X(free_event_set, nvmlEventSetFree, (EventSet))                                        \
  X(supported_events, nvmlDeviceGetSupportedEventTypes, (Device, std::uint64_t*))        \
  X(register_events, nvmlDeviceRegisterEvents, (Device, std::uint64_t, EventSet))        \
  X(wait_for_event, nvmlEventSetWait_v2, (EventSet, Event*, unsigned))

}  // namespace weft::nvml
