// The path between two devices of one node, in nvidia-smi's terms.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

struct Link {
  enum class Kind : std::uint8_t {
    sys,     // Across NUMA nodes.
    soc,     // What drivers before 2018 called SYS.
    node,    // Between the host bridges of one NUMA node.
    phb,     // Through a host bridge.
    pxb,     // Through several PCIe bridges.
    pix,     // Through at most one PCIe bridge.
    nvlink,  // `lanes` bonded NVLinks.
    xgmi,    // AMD's Infinity Fabric, which counts as NVLink does.
    self,
  };

  Kind kind = Kind::sys;
  std::uint8_t lanes = 0;

  // Reads "PIX" or "NV18", in any letter case.
  static std::optional<Link> parse(std::string_view code);
  std::string code() const;

  bool is_nvlink() const { return kind == Kind::nvlink || kind == Kind::xgmi; }
  bool is_under_one_switch() const { return kind == Kind::pix || kind == Kind::pxb; }

  // Nominal GB/s, for ranking only: a topology does not tell the PCIe or NVLink generation.
  int bandwidth() const;

  auto operator<=>(const Link&) const = default;
};

}  // namespace weft
