#include "agent/nvml.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "agent/nvml_api.h"
#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/text.h"

namespace weft {
namespace {

using namespace nvml;

constexpr std::string_view kXid = "XID ";
constexpr std::string_view kDoubleBit = "a double-bit ECC error";

// These are a program's fault, or mean that one was stopped, and leave the GPU sound.
constexpr auto kHarmlessXids = std::to_array<std::uint64_t>({13, 31, 43, 45, 68, 109});

template <typename Signature>
struct Function;

template <typename... Parameters>
struct Function<Status(Parameters...)> {
  Status operator()(Parameters... arguments) const {
    if (address == nullptr) return kFunctionNotFound;
    return reinterpret_cast<Status (*)(Parameters...)>(address)(arguments...);
  }

  void* address;
};

struct Api {
  // Never closed: NVML leaves threads behind.
  void* library;
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define WEFT_LOOK_UP(name, symbol, parameters) \
  Function<Status parameters> name{dlsym(library, #symbol)};
  WEFT_NVML_FUNCTIONS(WEFT_LOOK_UP)
#undef WEFT_LOOK_UP
  // NOLINTEND(bugprone-macro-parentheses)
};

void* open_library(const std::string& name) {
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw BadInput("no NVIDIA driver: {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  }
  return library;
}

std::string describe(Status status) {
  static const std::map<Status, std::string> known = {
      {4, "permission is denied"},
      {kDriverNotLoaded, "the driver is not loaded"},
      {kGpuLost, "the GPU has fallen off the bus"},
      {kResetRequired, "the GPU needs a reset"},
      {18, "the library and the driver differ in version"}};
  return known.contains(status) ? known.at(status) : fmt::format("NVML error {}", status);
}

std::string bus_id_of(const Pci& pci) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

Link link_for(int common_ancestor) {
  using enum Link::Kind;
  if (common_ancestor <= kOneSwitch) return {pix};
  if (common_ancestor <= kSeveralSwitches) return {pxb};
  if (common_ancestor <= kHostBridge) return {phb};
  return {common_ancestor <= kNumaNode ? node : sys};
}

}  // namespace

bool is_from_an_event(std::string_view fault) {
  return fault.starts_with(kXid) || fault == kDoubleBit;
}

class Nvml::Session {
 public:
  explicit Session(const std::string& library) : api_{open_library(library)} {
    if (const Status status = api_.init(); status != kSuccess) {
      throw BadInput("NVML does not start: {}", describe(status));
    }
    if (api_.create_event_set(&events_) != kSuccess) events_ = nullptr;
  }

  ~Session() {
    if (events_ != nullptr) api_.free_event_set(events_);
    api_.shut_down();
  }

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  Topology discover(const Sysfs& sysfs) {
    unsigned count = 0;
    if (const Status status = api_.count(&count); status != kSuccess) {
      throw BadInput("NVML cannot count the GPUs: {}", describe(status));
    }
    std::vector<Device> devices(std::min<std::size_t>(count, kMaxGpusPerNode));
    std::vector<PciGpu> gpus;
    gpus.reserve(devices.size());
    for (unsigned index = 0; index < devices.size(); ++index) {
      gpus.push_back(read_gpu(index, devices[index], sysfs));
    }
    Topology topology = wire_by_pci(gpus, sysfs.rdma_nics());
    read_links(devices, gpus, topology);
    for (Device device : devices) {
      if (device != nullptr && topology.clique.empty()) topology.clique = read_clique(device);
    }
    topology.validate();
    return topology;
  }

  std::optional<GpuFault> await_fault(Duration patience) {
    Event event{};
    const Status status =
        events_ == nullptr
            ? kNotSupported
            : api_.wait_for_event(events_, &event, static_cast<unsigned>(patience.count()));
    if (status != kSuccess && status != kTimeout) sleep_for(patience);
    if (status != kSuccess || !watched_.contains(event.device)) return std::nullopt;
    const std::string& uuid = watched_[event.device];
    if (event.type == kDoubleBitEccEvent) return GpuFault{uuid, std::string(kDoubleBit)};
    if (event.type != kXidEvent || std::ranges::count(kHarmlessXids, event.data) > 0) {
      return std::nullopt;
    }
    return GpuFault{uuid, fmt::format("{}{}", kXid, event.data)};
  }

 private:
  static std::string text_of(const auto& function, Device device) {
    std::array<char, kTextSize + 1> text{};
    return function(device, text.data(), kTextSize) == kSuccess ? text.data() : "";
  }

  // Leaves `device` null for a GPU that cannot be asked anything.
  PciGpu read_gpu(unsigned index, Device& device, const Sysfs& sysfs) {
    const auto failed = [](Gpu gpu, std::string why) {
      gpu.healthy = false;
      gpu.fault = std::move(why);
      return gpu;
    };
    Status status = api_.device_at(index, &device);
    Memory memory{};
    const Status of_memory = status == kSuccess ? api_.memory(device, &memory) : status;
    if (of_memory == kGpuLost || of_memory == kResetRequired) status = of_memory;
    Gpu gpu{.uuid = status == kSuccess ? text_of(api_.uuid, device) : "", .healthy = true};
    if (gpu.uuid.empty()) {
      device = nullptr;
      return {{}, failed({}, status == kSuccess ? "it has no UUID" : describe(status))};
    }
    gpu.model = text_of(api_.name, device);
    if (of_memory == kSuccess) gpu.memory_mib = static_cast<std::int64_t>(memory.total >> 20);
    if (unsigned milliwatts = 0; api_.power_limit(device, &milliwatts) == kSuccess) {
      gpu.watts = milliwatts / 1000;
    }
    if (!read_mig(device, gpu)) gpu = failed(gpu, "MIG is on, and it has no instances");
    std::array<unsigned, 4> rows{};
    if (api_.remapped_rows(device, rows.data(), &rows[1], &rows[2], &rows[3]) == kSuccess &&
        rows[3] != 0) {
      gpu = failed(gpu, "it has no spare memory rows left");
    }
    watch(device, gpu.uuid);
    Pci pci{};
    return {api_.pci(device, &pci) == kSuccess ? sysfs.place_of(bus_id_of(pci)) : PciPlace(), gpu};
  }

  // False if the card is of no use as it is.
  bool read_mig(Device device, Gpu& gpu) const {
    unsigned mode = 0;
    unsigned pending = 0;
    unsigned most = 0;
    if (api_.mig_mode(device, &mode, &pending) != kSuccess || mode == 0) return true;
    api_.most_mig_devices(device, &most);
    for (unsigned index = 0; index < std::min(most, 64U); ++index) {
      Device instance = nullptr;
      if (api_.mig_device_at(device, index, &instance) != kSuccess) continue;
      const std::string name = text_of(api_.name, instance);  // "NVIDIA A100 MIG 1g.5gb".
      MigInstance read{name.substr(name.rfind(' ') + 1), text_of(api_.uuid, instance)};
      if (compute_slices_of(read.profile) && !read.uuid.empty()) gpu.mig.push_back(std::move(read));
    }
    return !gpu.mig.empty();
  }

  void watch(Device device, const std::string& uuid) {
    if (!watched_.insert_or_assign(device, uuid).second) return;
    std::uint64_t supported = 0;
    Status status = events_ == nullptr ? kNotSupported : api_.supported_events(device, &supported);
    if (status == kSuccess) {
      status = api_.register_events(device, supported & (kXidEvent | kDoubleBitEccEvent), events_);
    }
    if (status != kSuccess) {
      log::warn("a GPU's XID and ECC errors cannot be watched",
                {{"uuid", uuid}, {"error", describe(status)}});
    }
  }

  struct Lanes {
    std::map<GpuIndex, int> to_gpus;
    int to_switches = 0;
    int to_the_unknown = 0;
  };

  Lanes count_lanes(Device device, std::span<const PciGpu> gpus) const {
    Lanes lanes;
    for (unsigned link = 0; device != nullptr && link < kMostLinks; ++link) {
      int is_active = 0;
      if (api_.link_state(device, link, &is_active) != kSuccess || is_active == 0) continue;
      Pci remote{};
      const auto peer = api_.link_remote(device, link, &remote) != kSuccess
                            ? gpus.end()
                            : std::ranges::find(gpus, bus_id_of(remote),
                                                [](auto& gpu) { return gpu.place.bus_id; });
      int type = -1;
      api_.link_remote_type(device, link, &type);
      if (peer != gpus.end()) {
        ++lanes.to_gpus[static_cast<GpuIndex>(peer - gpus.begin())];
      } else if (type == kRemoteIsSwitch || type < 0) {
        ++(type < 0 ? lanes.to_the_unknown : lanes.to_switches);
      }
    }
    return lanes;
  }

  // Behind NVSwitch a link's far end is the switch, so the driver is asked whether two GPUs meet.
  void read_links(std::span<const Device> devices, std::span<const PciGpu> gpus,
                  Topology& topology) const {
    std::vector<Lanes> lanes;
    lanes.reserve(devices.size());
    for (Device device : devices) lanes.push_back(count_lanes(device, gpus));
    for (GpuIndex a = 0; a < devices.size(); ++a) {
      for (GpuIndex b = 0; b < a; ++b) {
        if (devices[a] == nullptr || devices[b] == nullptr) continue;
        if (int common = 0; api_.common_ancestor(devices[a], devices[b], &common) == kSuccess) {
          topology.links[a][b] = topology.links[b][a] = link_for(common);
        }
        int refusal = 0;
        const bool is_known =
            api_.p2p_status(devices[a], devices[b], kP2pOverNvlink, &refusal) == kSuccess;
        const auto switched = [&](GpuIndex gpu) {
          return lanes[gpu].to_switches + (is_known ? lanes[gpu].to_the_unknown : 0);
        };
        const int through_switches =
            is_known && refusal != 0 ? 0 : std::min(switched(a), switched(b));
        join_by_nvlink(topology, a, b, lanes[a].to_gpus[b] + through_switches);
      }
    }
  }

  // As GPU Feature Discovery spells it.
  std::string read_clique(Device device) const {
    Fabric fabric{.version = kFabricVersion};
    const auto& id = fabric.cluster_uuid;
    if (api_.fabric(device, &fabric) != kSuccess || fabric.state != kFabricComplete ||
        fabric.status != kSuccess || std::ranges::count(id, 0) == std::ssize(id)) {
      return "";
    }
    std::string uuid = fmt::format("{:02x}", fmt::join(id, ""));
    for (const std::size_t at : {8U, 13U, 18U, 23U}) uuid.insert(at, 1, '-');
    return fmt::format("{}.{}", uuid, fabric.clique);
  }

  const Api api_;
  EventSet events_ = nullptr;
  std::map<Device, std::string> watched_;  // UUIDs.
};

Nvml::Nvml(const std::string& library) : session_(std::make_unique<Session>(library)) {}
Nvml::~Nvml() = default;

Topology Nvml::discover(const Sysfs& sysfs) { return session_->discover(sysfs); }

std::optional<GpuFault> Nvml::await_fault(Duration patience) {
  return session_->await_fault(patience);
}

}  // namespace weft
