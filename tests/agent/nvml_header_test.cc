// Holds agent/nvml_api.h to NVIDIA's own header, at compile time.

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>
#include <type_traits>

#include "agent/nvml_api.h"

#if __has_include(<nvml.h>)
#include <nvml.h>

namespace weft::nvml {
namespace {

// Our type for one of theirs, as the ABI sees it.
template <typename Theirs>
struct Ours {
  using Type =
      std::conditional_t<std::is_enum_v<Theirs> && sizeof(Theirs) == sizeof(int), int, Theirs>;
};

template <typename Theirs>
struct Ours<Theirs*> {
  using Type = typename Ours<Theirs>::Type*;
};

template <typename Result, typename... Parameters>
struct Ours<Result(Parameters...)> {
  using Type = typename Ours<Result>::Type(typename Ours<Parameters>::Type...);
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_STANDS_FOR(ours, theirs) \
  template <>                         \
  struct Ours<theirs> {               \
    using Type = ours;                \
  }
WEFT_STANDS_FOR(OpaqueDevice, std::remove_pointer_t<nvmlDevice_t>);
WEFT_STANDS_FOR(OpaqueEventSet, std::remove_pointer_t<nvmlEventSet_t>);
WEFT_STANDS_FOR(std::uint64_t, unsigned long long);
WEFT_STANDS_FOR(OpaqueGpuInstance, std::remove_pointer_t<nvmlGpuInstance_t>);
WEFT_STANDS_FOR(OpaqueGpmSample, std::remove_pointer_t<nvmlGpmSample_t>);
WEFT_STANDS_FOR(Field, nvmlFieldValue_t);
WEFT_STANDS_FOR(Placement, nvmlGpuInstancePlacement_t);
WEFT_STANDS_FOR(GpuInstanceInfo, nvmlGpuInstanceInfo_t);
WEFT_STANDS_FOR(ProfileInfo, nvmlGpuInstanceProfileInfo_v2_t);
WEFT_STANDS_FOR(Rates, nvmlUtilization_t);
WEFT_STANDS_FOR(ProcessRates, nvmlProcessUtilizationSample_t);
WEFT_STANDS_FOR(GpmQuery, nvmlGpmMetricsGet_t);
WEFT_STANDS_FOR(Memory, nvmlMemory_t);
WEFT_STANDS_FOR(Pci, nvmlPciInfo_t);
WEFT_STANDS_FOR(Event, nvmlEventData_t);
WEFT_STANDS_FOR(Fabric, nvmlGpuFabricInfoV_t);  // Whose first field says which version it is.

#define WEFT_CHECK(name, symbol, parameters) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::Type, Status parameters>, #symbol);
WEFT_NVML_FUNCTIONS(WEFT_CHECK)

#define WEFT_SAME_FIELD(ours, our_field, theirs, their_field)                 \
  static_assert(sizeof(ours) == sizeof(theirs) &&                             \
                offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                sizeof(ours::our_field) == sizeof(theirs::their_field))
// NOLINTEND(bugprone-macro-parentheses)
WEFT_SAME_FIELD(Memory, total, nvmlMemory_t, total);
WEFT_SAME_FIELD(Pci, domain, nvmlPciInfo_t, domain);
WEFT_SAME_FIELD(Pci, bus, nvmlPciInfo_t, bus);
WEFT_SAME_FIELD(Pci, device, nvmlPciInfo_t, device);
WEFT_SAME_FIELD(Event, type, nvmlEventData_t, eventType);
WEFT_SAME_FIELD(Event, data, nvmlEventData_t, eventData);
WEFT_SAME_FIELD(Fabric, version, nvmlGpuFabricInfo_v2_t, version);
WEFT_SAME_FIELD(Fabric, cluster_uuid, nvmlGpuFabricInfo_v2_t, clusterUuid);
WEFT_SAME_FIELD(Fabric, status, nvmlGpuFabricInfo_v2_t, status);
WEFT_SAME_FIELD(Fabric, clique, nvmlGpuFabricInfo_v2_t, cliqueId);
WEFT_SAME_FIELD(Fabric, state, nvmlGpuFabricInfo_v2_t, state);
WEFT_SAME_FIELD(Field, id, nvmlFieldValue_t, fieldId);
WEFT_SAME_FIELD(Field, status, nvmlFieldValue_t, nvmlReturn);
WEFT_SAME_FIELD(Placement, size, nvmlGpuInstancePlacement_t, size);
WEFT_SAME_FIELD(GpuInstanceInfo, profile_id, nvmlGpuInstanceInfo_t, profileId);
WEFT_SAME_FIELD(ProfileInfo, id, nvmlGpuInstanceProfileInfo_v2_t, id);
WEFT_SAME_FIELD(ProfileInfo, most_instances, nvmlGpuInstanceProfileInfo_v2_t, instanceCount);
WEFT_SAME_FIELD(ProfileInfo, name, nvmlGpuInstanceProfileInfo_v2_t, name);
WEFT_SAME_FIELD(Rates, kernels, nvmlUtilization_t, gpu);
WEFT_SAME_FIELD(ProcessRates, timestamp, nvmlProcessUtilizationSample_t, timeStamp);
WEFT_SAME_FIELD(ProcessRates, kernels, nvmlProcessUtilizationSample_t, smUtil);
WEFT_SAME_FIELD(ProcessRates, decoder, nvmlProcessUtilizationSample_t, decUtil);
WEFT_SAME_FIELD(GpmMetric, status, nvmlGpmMetric_t, nvmlReturn);
WEFT_SAME_FIELD(GpmMetric, value, nvmlGpmMetric_t, value);
static_assert(offsetof(Field, value) == offsetof(nvmlFieldValue_t, value));
static_assert(sizeof(GpmQuery) >= sizeof(nvmlGpmMetricsGet_t) &&
              offsetof(GpmQuery, later) == offsetof(nvmlGpmMetricsGet_t, sample2) &&
              offsetof(GpmQuery, metrics) == offsetof(nvmlGpmMetricsGet_t, metrics));
static_assert(offsetof(Event, device) == offsetof(nvmlEventData_t, device));

static_assert(kSuccess == NVML_SUCCESS && kInvalidArgument == NVML_ERROR_INVALID_ARGUMENT &&
              kNotSupported == NVML_ERROR_NOT_SUPPORTED && kNotFound == NVML_ERROR_NOT_FOUND &&
              kDriverNotLoaded == NVML_ERROR_DRIVER_NOT_LOADED && kTimeout == NVML_ERROR_TIMEOUT &&
              kFunctionNotFound == NVML_ERROR_FUNCTION_NOT_FOUND &&
              kGpuLost == NVML_ERROR_GPU_IS_LOST && kResetRequired == NVML_ERROR_RESET_REQUIRED);
static_assert(kNoPermission == NVML_ERROR_NO_PERMISSION &&
              kVersionMismatch == NVML_ERROR_LIB_RM_VERSION_MISMATCH &&
              kRemoteIsUnknown == NVML_NVLINK_DEVICE_TYPE_UNKNOWN);
static_assert(kRecoveryActionField == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION &&
              kRebootAction == NVML_GPU_RECOVERY_ACTION_NODE_REBOOT);
static_assert(kMigProfileKinds >= NVML_GPU_INSTANCE_PROFILE_COUNT &&
              kProfileInfoVersion == nvmlGpuInstanceProfileInfo_v2);
static_assert(kGpmQueryVersion == NVML_GPM_METRICS_GET_VERSION &&
              kGraphicsActivityMetric == NVML_GPM_METRIC_GRAPHICS_UTIL);
static_assert(kTextSize >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(kTextSize >= NVML_DEVICE_NAME_V2_BUFFER_SIZE && kMostLinks >= NVML_NVLINK_MAX_LINKS);
static_assert(kRemoteIsSwitch == NVML_NVLINK_DEVICE_TYPE_SWITCH &&
              kP2pOverNvlink == NVML_P2P_CAPS_INDEX_NVLINK);
static_assert(kFabricComplete == NVML_GPU_FABRIC_STATE_COMPLETED &&
              kFabricVersion == nvmlGpuFabricInfo_v2);
static_assert(kDoubleBitEccEvent == nvmlEventTypeDoubleBitEccError &&
              kXidEvent == nvmlEventTypeXidCriticalError);
static_assert(kOneSwitch == NVML_TOPOLOGY_SINGLE && kSeveralSwitches == NVML_TOPOLOGY_MULTIPLE &&
              kHostBridge == NVML_TOPOLOGY_HOSTBRIDGE && kNumaNode == NVML_TOPOLOGY_NODE);

}  // namespace
}  // namespace weft::nvml

#else

TEST(NvmlHeader, IsAtHand) {
  ASSERT_EQ(std::getenv("CI"), nullptr) << "nvml.h was not found";
  GTEST_SKIP() << "nvml.h comes from conda-forge's cuda-nvml-dev, which could not be fetched";
}

#endif
