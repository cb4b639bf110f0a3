#include "agent/processes.h"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>

namespace weft {

// The kubelet names a pod's cgroup after its UID, with underscores for dashes under systemd.
std::string find_pod_of_process(const std::filesystem::path& procfs, unsigned pid) {
  static const RE2 pod_cgroup("[/-]pod([0-9a-f_-]{32,36})[/.]");
  std::ifstream file(procfs / std::to_string(pid) / "cgroup");
  std::string uid;
  for (std::string line; uid.empty() && std::getline(file, line);) {
    RE2::PartialMatch(line, pod_cgroup, &uid);
  }
  std::ranges::replace(uid, '_', '-');
  return uid;
}

}  // namespace weft
