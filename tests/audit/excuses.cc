#include "tests/audit/excuses.h"

#include <algorithm>

namespace audit {

void Excuses::grant(Excuse kind, const std::string& job, const std::string& node, Seconds from) {
  grants_.push_back({kind, job, node, from});
}

void Excuses::revoke(std::initializer_list<Excuse> kinds, const std::string& job) {
  std::erase_if(grants_, [&](const Grant& each) {
    return each.job == job && std::ranges::count(kinds, each.kind) > 0;
  });
}

Seconds Excuses::expiry_of(Seconds from) const {
  Seconds expiry = from + kLifetime;
  for (const Outage& outage : outages_) {
    if (outage.from <= expiry) expiry = std::max(expiry, outage.until + kLifetime);
  }
  return expiry;
}

Seconds Excuses::end_of_outage(Seconds moment) const {
  for (const Outage& outage : outages_) {
    if (outage.from <= moment) moment = std::max(moment, outage.until);
  }
  return moment;
}

std::optional<Excuse> Excuses::find(std::initializer_list<Excuse> kinds,
                                    const Breach& breach) const {
  for (const Excuse kind : kinds) {
    const auto covers = [&](const Grant& each) {
      return each.kind == kind && each.job == breach.job && breach.nodes.contains(each.node) &&
             each.from <= breach.until && breach.from <= expiry_of(each.from);
    };
    if (std::ranges::any_of(grants_, covers)) return kind;
  }
  return std::nullopt;
}

}  // namespace audit
