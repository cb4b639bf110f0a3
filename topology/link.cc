#include "topology/link.h"

#include <array>

#include "base/text.h"

namespace weft {
namespace {

struct KindFacts {
  std::string_view code;
  int bandwidth;
};

// In the order of Link::Kind. NVLink's figure is for each lane.
constexpr auto kKinds = std::to_array<KindFacts>({{"SYS", 5},
                                                  {"SOC", 5},
                                                  {"NODE", 10},
                                                  {"PHB", 15},
                                                  {"PXB", 20},
                                                  {"PIX", 25},
                                                  {"NV", 50},
                                                  {"XGMI", 50},
                                                  {"X", 0}});

const KindFacts& facts(Link::Kind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

}  // namespace

std::optional<Link> Link::parse(std::string_view code) {
  if (equal_ignoring_case(code.substr(0, 2), facts(Kind::nvlink).code)) {
    const auto lanes = parse_integer(code.substr(2));
    if (!lanes || *lanes < 1 || *lanes > 99) return std::nullopt;
    return Link{Kind::nvlink, static_cast<std::uint8_t>(*lanes)};
  }
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    if (equal_ignoring_case(code, kKinds.at(i).code)) return Link{static_cast<Kind>(i)};
  }
  return std::nullopt;
}

std::string Link::code() const {
  return std::string(facts(kind).code) + (kind == Kind::nvlink ? std::to_string(lanes) : "");
}

int Link::bandwidth() const { return facts(kind).bandwidth * (kind == Kind::nvlink ? lanes : 1); }

}  // namespace weft
