// What Linux says of the PCI tree and the RDMA NICs. What is missing reads as unknown.
#pragma once

#include <filesystem>
#include <span>

#include "agent/inventory.h"
#include "topology/pci.h"

namespace weft {

class Sysfs {
 public:
  // `excluded_nics` are names, which may have wildcards.
  explicit Sysfs(std::filesystem::path root, std::vector<std::string> excluded_nics = {})
      : root_(std::move(root)), excluded_nics_(std::move(excluded_nics)) {}

  const std::filesystem::path& root() const { return root_; }
  PciPlace place_of(const std::string& bus_id) const;
  // The NICs that have an active port on the fabric that those GPUs use.
  std::vector<PciNic> rdma_nics(std::span<const PciGpu> gpus) const;

 private:
  std::filesystem::path root_;
  std::vector<std::string> excluded_nics_;
};

// It is empty if the file cannot be read.
std::string first_line_of(const std::filesystem::path& file);

// With numbers in their order: mlx5_2 before mlx5_10. There are none if the folder cannot be read.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace weft
