// NVIDIA's GPUs, through NVML. The library is loaded when asked for, so one program runs with and
// without a driver. A call that the driver lacks or refuses leaves that one fact unknown.
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "agent/nvml_sampler.h"
#include "agent/sysfs.h"
#include "base/errors.h"
#include "base/time.h"

namespace weft {

struct GpuFault {
  std::string uuid;
  std::string what;
};

// Whether a Gpu's fault came as an event, which no later look at the GPU would show again.
bool is_from_an_event(std::string_view fault);
// Whether the driver names the fault for as long as it lasts, and so knows when it is over.
bool awaits_recovery(std::string_view fault);

// The loaded library is not the running driver's. Only a new container gets the right one.
struct StaleLibrary : BadInput {
  using BadInput::BadInput;
};

struct NvmlOptions {
  std::string library = "libnvidia-ml.so.1";
  // These are a program's fault, or only inform, and leave the GPU sound.
  std::set<std::uint64_t> ignored_xids = {13, 31, 43, 45, 63, 68, 92, 94, 109, 121, 137};
};

class Nvml {
 public:
  // Throws BadInput if there is no library, or no driver.
  Nvml(NvmlOptions options, AgentMode mode, std::filesystem::path procfs);
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  // Throws BadInput. A GPU that is lost keeps its index, and is unhealthy.
  Inventory discover(const Sysfs& sysfs);

  // These are of the GPUs that were last discovered. The first waits about that long at most.
  std::optional<GpuFault> await_fault(Duration patience);
  std::vector<CardSample> sample();

 private:
  struct Card {
    nvml::Device device = nullptr;  // It is null for a GPU that cannot be asked anything.
    PciGpu found;
    nvml::MigState mig;
  };
  // Starts NVML, and shuts it down after all that was allocated from it has been freed.
  struct Session {
    explicit Session(const nvml::Library& library);
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    const nvml::Library& nvml;
    nvml::EventSet events = nullptr;
  };

  Card read_card(unsigned index, const Sysfs& sysfs);
  std::string find_lasting_fault(nvml::Device device) const;
  void judge_mig(Card& card, bool sees_instances);
  std::vector<MigProfile> find_common_profiles() const;
  void add_device_files(const Card& card, const std::map<std::string, std::string>& capabilities,
                        Inventory& inventory) const;
  void watch(nvml::Device device, const std::string& uuid);

  const NvmlOptions options_;
  const AgentMode mode_;
  const std::filesystem::path procfs_;
  const nvml::Library nvml_;
  Session session_{nvml_};
  nvml::Sampler sampler_{nvml_};
  ChangeLog problems_;
  std::vector<Card> cards_;
  std::map<nvml::Device, std::string> watched_;  // UUIDs.
};

}  // namespace weft
