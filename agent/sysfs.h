// What Linux says of the PCI tree, the RDMA NICs and AMD's GPUs. What is missing reads as unknown.
#pragma once

#include <filesystem>

#include "topology/pci.h"

namespace weft {

struct AmdGpus {
  Topology topology;  // A card's UUID is its bus id, as in AMD's own device plugin.
  std::vector<std::vector<std::string>> device_files;  // By card.
};

class Sysfs {
 public:
  explicit Sysfs(std::filesystem::path root) : root_(std::move(root)) {}

  PciPlace place_of(const std::string& bus_id) const;
  std::vector<PciNic> rdma_nics() const;

  // Nothing if there are none. A card's partitions are one card.
  std::optional<AmdGpus> amd_gpus() const;

 private:
  std::filesystem::path root_;
};

}  // namespace weft
