// A machine for the agent to find: the files that drive the stand-in NVML, and a sysfs tree.
#pragma once

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "base/files.h"
#include "tests/support/paths.h"

namespace weft {

class StandInGpus {
 public:
  // Child processes inherit it.
  StandInGpus() { setenv("STAND_IN_GPUS", (folder_ / "").c_str(), 1); }

  static std::string library() { return build_directory() / "tests/libstand_in_nvml.so"; }
  std::string sysfs() const { return folder_ / "sys"; }

  // GPU-0, GPU-1 and so on, in the states of tests/stand_in/nvml.cc; "" is a GPU that has vanished.
  // Every two share a PCIe switch with a NIC, and every four a NUMA node.
  void install(const std::vector<std::string>& states) const {
    std::string lines;
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (!states[i].empty()) lines += fmt::format("GPU-{} {}\n", i, states[i]);
      add_pci_device(fmt::format("0000:{:02x}:00.0", 0x10 + i), i / 2);
      const std::filesystem::path nic =
          add_pci_device(fmt::format("0000:{:02x}:00.0", 0x80 + i / 2), i / 2);
      link(nic, fmt::format("class/infiniband/mlx5_{}/device", i / 2));
    }
    write_file(folder_ / "gpus.new", lines);
    std::filesystem::rename(folder_ / "gpus.new", folder_ / "gpus");
  }

  void remove_the_driver() const { std::filesystem::remove(folder_ / "gpus"); }

  void raise(int gpu, std::uint64_t type, int xid = 0) const {
    std::ofstream(folder_ / "events", std::ios::app) << fmt::format("{} {} {}\n", gpu, type, xid);
  }

  std::filesystem::path add_pci_device(const std::string& bus_id, std::size_t on_switch) const {
    const std::string path = fmt::format("devices/pci0000:{:02}/root-port/switch/port-to-{}/{}",
                                         on_switch, bus_id, bus_id);
    put(path + "/numa_node", std::to_string(on_switch / 2) + '\n');
    link(sysfs() + '/' + path, "bus/pci/devices/" + bus_id);
    return sysfs() + '/' + path;
  }

  void put(const std::string& path, const std::string& text) const {
    write_file(made_ready(path), text);
  }

 private:
  std::filesystem::path made_ready(const std::string& path) const {
    std::filesystem::path whole = sysfs() + '/' + path;
    std::filesystem::create_directories(whole.parent_path());
    return whole;
  }

  void link(const std::filesystem::path& target, const std::string& path) const {
    if (!std::filesystem::exists(made_ready(path))) {
      std::filesystem::create_symlink(target, made_ready(path));
    }
  }

  TempDirectory folder_;
};

}  // namespace weft
