// Searches that failed, so that gangs which ask the same do not repeat them at once.
#pragma once

#include <map>

#include "placement/gang.h"

namespace weft {

class Futility {
 public:
  enum class Search : std::uint8_t { placement, preemption, reservation };

  struct Failure {
    Time until;
    std::optional<Refusal> hindrance;
  };

  const Failure* find(Search search, const Gang& gang, Time now) const {
    const auto alike = failures_.find(gang.members.front()->spec.request);
    if (alike == failures_.end()) return nullptr;
    const auto found = alike->second.find(key(search, gang));
    return found != alike->second.end() && now <= found->second.until ? &found->second : nullptr;
  }

  void note(Search search, const Gang& gang, Failure failure) {
    failures_[gang.members.front()->spec.request][key(search, gang)] = std::move(failure);
  }

  // Before each round: what failed only for the last one may succeed in this.
  void forget_until(Time now) {
    for (auto& [request, alike] : failures_) {
      std::erase_if(alike, [&](const auto& each) { return each.second.until <= now; });
    }
    std::erase_if(failures_, [](const auto& each) { return each.second.empty(); });
  }

 private:
  using Key = std::tuple<Search, std::uint64_t, std::uint64_t, QueueId, std::int32_t, bool, bool>;

  // Lone pods of one shape, queue and priority are alike. A gang is like itself alone.
  static Key key(Search search, const Gang& gang) {
    const bool is_plain = gang.name.empty() && gang.members.front()->rejected.empty() &&
                          gang.members.front()->membership().peer_rules.empty();
    return {search,
            is_plain ? 0 : gang.turn.arrival,
            is_plain ? 0 : gang.roster,
            gang.queue,
            gang.priority(),
            gang.is_firm,
            gang.is_fenced};
  }

  std::map<Request, std::map<Key, Failure>> failures_;
};

}  // namespace weft
