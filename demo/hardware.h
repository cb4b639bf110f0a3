// Made-up machines, modelled on common ones, as the text of a topology annotation.
#pragma once

#include <string>

namespace weft::sim {

// 8 GPUs behind an NVSwitch, on two NUMA nodes, each with a NIC of its own.
std::string nvswitch_server();

// 8 PCIe GPUs on two NUMA nodes, with NVLink bridges on 0-2, 1-3, 4-5 and 6-7, and one NIC for each
// NUMA node.
std::string bridged_pairs_server();

// 4 GPUs under two PCIe switches, with no NVLink and no NIC.
std::string pcie_server();

}  // namespace weft::sim
