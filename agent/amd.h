// AMD's GPUs, through sysfs. A card's partitions are one card, and its UUID is its bus id, as in
// AMD's own device plugin.
#pragma once

#include "agent/complaints.h"
#include "agent/sample.h"
#include "agent/sysfs.h"

namespace weft {

class AmdGpus {
 public:
  explicit AmdGpus(Sysfs sysfs) : sysfs_(std::move(sysfs)) {}

  // Returns nothing if there are none. Throws BadInput if there may be, but none can be read.
  std::optional<Inventory> discover();
  // Of the cards that were last discovered.
  std::vector<CardSample> sample();

 private:
  struct Card {
    PciGpu found;
    std::vector<std::string> render_nodes;  // One for each partition, such as "renderD128".
  };

  std::filesystem::path folder_of(const Card& card) const;
  GpuIndex find_or_add_card(const std::string& bus_id);
  void add_device_files(const Card& card, Inventory& inventory) const;
  void add_aliases(Inventory& inventory) const;

  const Sysfs sysfs_;
  ChangeLog problems_;
  std::vector<Card> cards_;
};

}  // namespace weft
