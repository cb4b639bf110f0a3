#include "agent/nvml.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "agent/nvml_links.h"
#include "base/clock.h"
#include "base/log.h"

namespace weft {
namespace {

using nvml::describe;
using nvml::Device;
using nvml::kSuccess;
using nvml::Status;

constexpr std::string_view kXid = "XID ";
constexpr std::string_view kDoubleBit = "a double-bit ECC error";
constexpr std::string_view kRecovery = "the driver asks for ";

void mark_failed(Gpu& gpu, std::string fault) {
  gpu.healthy = false;
  gpu.fault = std::move(fault);
}

void require_driver(Status status, std::string_view what) {
  if (status == nvml::kVersionMismatch) throw StaleLibrary("{}: {}", what, describe(status));
  if (status != kSuccess) throw BadInput("{}: {}", what, describe(status));
}

// The minor number of each of MIG's capability files, by a name such as "gpu0/gi1/access".
std::map<std::string, std::string> read_mig_capabilities(const std::filesystem::path& procfs) {
  std::map<std::string, std::string> minors;
  std::ifstream file(procfs / "driver/nvidia-caps/mig-minors");
  for (std::string name, minor; file >> name >> minor;) minors[name] = minor;
  return minors;
}

}  // namespace

bool is_from_an_event(std::string_view fault) {
  return fault.starts_with(kXid) || fault == kDoubleBit;
}

bool awaits_recovery(std::string_view fault) { return fault.starts_with(kRecovery); }

Nvml::Session::Session(const nvml::Library& library) : nvml(library) {
  require_driver(nvml.init(), "NVML does not start");
  if (nvml.create_event_set(&events) != kSuccess) events = nullptr;
}

Nvml::Session::~Session() {
  if (events != nullptr) nvml.free_event_set(events);
  nvml.shut_down();
}

Nvml::Nvml(NvmlOptions options, AgentMode mode, std::filesystem::path procfs)
    : options_(std::move(options)),
      mode_(mode),
      procfs_(std::move(procfs)),
      nvml_(nvml::Library::open(options_.library)) {}

Inventory Nvml::discover(const Sysfs& sysfs) {
  unsigned count = 0;
  require_driver(nvml_.count(&count), "NVML cannot count the GPUs");
  cards_.clear();
  for (unsigned index = 0; index < std::min<std::size_t>(count, kMaxGpusPerNode); ++index) {
    cards_.push_back(read_card(index, sysfs));
  }
  const bool sees_instances =
      std::ranges::any_of(cards_, [](const Card& card) { return !card.mig.devices.empty(); });
  const auto capabilities =
      sees_instances ? read_mig_capabilities(procfs_) : std::map<std::string, std::string>();
  Inventory inventory;
  std::vector<Device> devices;
  std::vector<PciGpu> gpus;
  for (Card& card : cards_) {
    judge_mig(card, sees_instances);
    add_device_files(card, capabilities, inventory);
    devices.push_back(card.device);
    gpus.push_back(card.found);
  }
  Topology& topology = inventory.topology = wire_by_pci(gpus, sysfs.rdma_nics(gpus));
  read_links(nvml_, devices, gpus, topology);
  topology.clique = read_clique(nvml_, devices);
  topology.mig_profiles = find_common_profiles();
  topology.validate();
  return inventory;
}

Nvml::Card Nvml::read_card(unsigned index, const Sysfs& sysfs) {
  Card card;
  Gpu& gpu = card.found.gpu = {.healthy = true};
  Device device = nullptr;
  Status status = nvml_.device_at(index, &device);
  nvml::Memory memory{};
  const Status of_memory = status == kSuccess ? nvml_.memory(device, &memory) : status;
  if (of_memory == nvml::kGpuLost || of_memory == nvml::kResetRequired) status = of_memory;
  if (status == kSuccess) gpu.uuid = text_of(nvml_.uuid, device);
  if (gpu.uuid.empty()) {
    mark_failed(gpu, status == kSuccess ? "it has no UUID" : describe(status));
    return card;
  }
  card.device = device;
  gpu.model = text_of(nvml_.name, device);
  if (of_memory == kSuccess) gpu.memory_mib = static_cast<std::int64_t>(memory.total >> 20);
  if (unsigned milliwatts = 0; nvml_.power_limit(device, &milliwatts) == kSuccess) {
    gpu.watts = milliwatts / 1000;
  }
  if (nvml::Pci pci{}; nvml_.pci(device, &pci) == kSuccess) {
    card.found.place = sysfs.place_of(bus_id_of(pci));
  }
  card.mig = read_mig(nvml_, device);
  for (const nvml::MigDevice& each : card.mig.devices) gpu.mig.push_back(each.instance);
  if (std::string fault = find_lasting_fault(device); !fault.empty()) {
    mark_failed(gpu, std::move(fault));
  }
  watch(device, gpu.uuid);
  return card;
}

std::string Nvml::find_lasting_fault(Device device) const {
  std::array<unsigned, 4> rows{};
  if (nvml_.remapped_rows(device, rows.data(), &rows[1], &rows[2], &rows[3]) == kSuccess &&
      rows[3] != 0) {
    return "it has no spare memory rows left";
  }
  nvml::Field action{.id = nvml::kRecoveryActionField, .status = nvml::kNotSupported};
  if (nvml_.fields(device, 1, &action) != kSuccess || action.status != kSuccess ||
      action.value == 0) {
    return "";
  }
  return fmt::format("{}{}", kRecovery,
                     action.value == nvml::kRebootAction ? "a reboot" : "a GPU reset");
}

// A container without privileges may get an error for the instances, or may just see none. Beside
// another device plugin, that plugin's counts then stand.
void Nvml::judge_mig(Card& card, bool sees_instances) {
  Gpu& gpu = card.found.gpu;
  const bool lacks_instances = card.mig.is_on && card.mig.devices.empty();
  const bool may_be_hidden = lacks_instances && (card.mig.error != kSuccess || !sees_instances);
  const std::string error =
      card.mig.error != kSuccess ? describe(card.mig.error) : "NVML lists none";
  problems_.note("cannot see a GPU's MIG instances; the agent needs `privileged: true` for that",
                 gpu.uuid, may_be_hidden ? error : "");
  if (may_be_hidden && mode_ == AgentMode::discover) {
    gpu.hides_mig = true;
  } else if (card.mig.error != kSuccess) {
    mark_failed(
        gpu,
        fmt::format("its MIG instances cannot be listed ({}); the agent needs privileges", error));
  } else if (lacks_instances) {
    mark_failed(gpu, "MIG is on, and it has no instances");
  }
}

std::vector<MigProfile> Nvml::find_common_profiles() const {
  const auto known =
      std::ranges::find_if(cards_, [](auto& card) { return !card.mig.profiles.empty(); });
  const auto agrees = [&](const Card& card) {
    return card.device == nullptr ||
           (card.mig.profiles.empty() ? card.found.gpu.model == known->found.gpu.model
                                      : card.mig.profiles == known->mig.profiles);
  };
  if (known == cards_.end() || !std::ranges::all_of(cards_, agrees)) return {};
  return known->mig.profiles;
}

// GKE's device plugin names a card after its device file, and an instance after its id there.
void Nvml::add_device_files(const Card& card,
                            const std::map<std::string, std::string>& capabilities,
                            Inventory& inventory) const {
  unsigned minor = 0;
  if (card.device == nullptr || nvml_.minor_number(card.device, &minor) != kSuccess) return;
  const std::string name = fmt::format("nvidia{}", minor);
  inventory.device_files[card.found.gpu.uuid] = {"/dev/" + name};
  inventory.aliases[name] = card.found.gpu.uuid;
  for (const auto& [instance, gi, ci] : card.mig.devices) {
    if (!gi || !ci) continue;
    inventory.aliases[fmt::format("{}/gi{}", name, *gi)] = instance.uuid;
    const auto of_gi = capabilities.find(fmt::format("gpu{}/gi{}/access", minor, *gi));
    const auto of_ci = capabilities.find(fmt::format("gpu{}/gi{}/ci{}/access", minor, *gi, *ci));
    if (of_gi == capabilities.end() || of_ci == capabilities.end()) continue;
    inventory.device_files[instance.uuid] = {"/dev/" + name,
                                             "/dev/nvidia-caps/nvidia-cap" + of_gi->second,
                                             "/dev/nvidia-caps/nvidia-cap" + of_ci->second};
  }
}

void Nvml::watch(Device device, const std::string& uuid) {
  if (!watched_.insert_or_assign(device, uuid).second) return;
  std::uint64_t supported = 0;
  Status status =
      session_.events == nullptr ? nvml::kNotSupported : nvml_.supported_events(device, &supported);
  if (status == kSuccess) {
    status = nvml_.register_events(device, supported & (nvml::kXidEvent | nvml::kDoubleBitEccEvent),
                                   session_.events);
  }
  if (status != kSuccess) {
    log::warn("a GPU's XID and ECC errors cannot be watched",
              {{"uuid", uuid}, {"error", describe(status)}});
  }
}

std::optional<GpuFault> Nvml::await_fault(Duration patience) {
  nvml::Event event{};
  const Status status =
      session_.events == nullptr
          ? nvml::kNotSupported
          : nvml_.wait_for_event(session_.events, &event, static_cast<unsigned>(patience.count()));
  if (status != kSuccess && status != nvml::kTimeout) sleep_for(patience);
  if (status != kSuccess || !watched_.contains(event.device)) return std::nullopt;
  const std::string& uuid = watched_[event.device];
  if (event.type == nvml::kDoubleBitEccEvent) return GpuFault{uuid, std::string(kDoubleBit)};
  if (event.type != nvml::kXidEvent || options_.ignored_xids.contains(event.data)) {
    return std::nullopt;
  }
  return GpuFault{uuid, fmt::format("{}{}", kXid, event.data)};
}

std::vector<CardSample> Nvml::sample() {
  std::vector<CardSample> samples;
  for (const Card& card : cards_) {
    if (card.device == nullptr) continue;
    samples.push_back(sampler_.sample(card.device, card.found.gpu.uuid, card.mig));
  }
  sampler_.forget_old_instances();
  return samples;
}

}  // namespace weft
