// The agent's view of a stand-in machine.
#pragma once

#include "agent/hardware.h"
#include "base/log.h"
#include "base/text.h"
#include "tests/support/checks.h"
#include "tests/support/stand_in_gpus.h"

namespace weft {

// "/dev/a /dev/b<-/host/b".
inline std::string outline(const std::vector<HostPath>& paths) {
  std::vector<std::string> words;
  words.reserve(paths.size());
  for (const HostPath& each : paths) {
    words.push_back(each.in_container +
                    (each.on_host == each.in_container ? "" : "<-" + each.on_host));
  }
  return join(words, " ");
}

struct Machine : testing::Test, StandInGpus {
  Machine() { log::set_threshold(log::Level::error); }

  // The host's files and procfs are under the stand-in sysfs, so that `put` can write them.
  HardwareOptions options(AgentMode mode = AgentMode::discover) const {
    return {.nvml = {library()},
            .sysfs = sysfs(),
            .procfs = sysfs() + "/proc",
            .mode = mode,
            .runtime = {.host_root = sysfs() + "/host"}};
  }

  Topology scan() {
    hardware.scan();
    return hardware.inventory()->topology;
  }

  Hardware hardware{options()};
};

}  // namespace weft
