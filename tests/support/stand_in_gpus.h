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
      if (i % 2 == 0 &&
          !std::filesystem::exists(made_ready(fmt::format("class/infiniband/mlx5_{}", i / 2)))) {
        add_nic(fmt::format("mlx5_{}", i / 2), static_cast<int>(0x80 + i / 2), i / 2, "InfiniBand");
      }
    }
    replace("gpus", lines);
  }

  // One of the facts that tests/stand_in/nvml.cc reads, such as "busy". An empty value is a call
  // that is not supported.
  void set(int gpu, const std::string& fact, const std::string& value) const {
    replace(fmt::format("{}.{}", gpu, fact), value);
  }

  void add_nic(const std::string& name, int bus, std::size_t on_switch,
               const std::string& link_layer, const std::string& state = "4: ACTIVE") const {
    const std::string nic = "class/infiniband/" + name;
    link(add_pci_device(fmt::format("0000:{:02x}:00.0", bus), on_switch), nic + "/device");
    put(nic + "/ports/1/link_layer", link_layer + '\n');
    put(nic + "/ports/1/state", state + '\n');
  }

  // Three MI300X, of which the first is in two partitions and has an XGMI link to the second.
  void install_amd() const {
    const std::string nodes = "class/kfd/kfd/topology/nodes/";
    put(nodes + "0/properties", "cpu_cores_count 64\nsimd_count 0\n");
    for (const auto& [node, location] :
         {std::pair(1, 0x0c00), {2, 0x0c01}, {3, 0x2200}, {10, 0x3800}}) {
      put(fmt::format("{}{}/properties", nodes, node),
          fmt::format("simd_count 8\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n", location,
                      127 + node));
      const std::string bus_id = fmt::format("0000:{:02x}:00.0", location >> 8);
      write_file(add_pci_device(bus_id, static_cast<std::size_t>(node / 3)) / "product_name",
                 "AMD Instinct MI300X\n");
    }
    put(nodes + "1/io_links/0/properties", "type 2\nnode_to 0\n");
    put(nodes + "1/io_links/1/properties", "type 11\nnode_to 3\n");
    put("bus/pci/devices/0000:0c:00.0/drm/card1/dev", "226:1\n");
    put("devices/platform/amdgpu_xcp_0/drm/renderD129/dev", "226:129\n");
  }

  void mismatch_the_driver() const { replace("mismatch", ""); }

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
  void replace(const std::string& file, const std::string& text) const {
    write_file(folder_ / "draft", text);
    std::filesystem::rename(folder_ / "draft", folder_ / file);
  }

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
