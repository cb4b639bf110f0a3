#include "placement/protocol/permit_gate.h"

#include <algorithm>
#include <utility>

namespace weft {

std::vector<std::string> PermitGate::admit(int needed) {
  std::vector<std::string> admitted;
  if (phase_ == Phase::closed) {
    if (needed <= 0) return std::exchange(waiting_, {});
    if (std::cmp_less(waiting_.size(), needed)) return {};
    if (std::ranges::count(waiting_, last_) == 0) last_ = waiting_.back();
    admitted = std::exchange(waiting_, {last_});
    std::erase(admitted, last_);
    being_bound_.insert(admitted.begin(), admitted.end());
    phase_ = Phase::binding_the_rest;
  }
  if (phase_ == Phase::binding_the_rest && being_bound_.empty()) {
    std::erase(waiting_, last_);
    being_bound_.insert(admitted.emplace_back(last_));
    phase_ = Phase::binding_the_last;
  }
  return admitted;
}

void PermitGate::bound(const std::string& uid) {
  std::erase(waiting_, uid);
  being_bound_.erase(uid);
  if (uid == last_) phase_ = Phase::closed;
}

bool PermitGate::leave(const std::string& uid) {
  std::erase(waiting_, uid);
  const bool was_needed = being_bound_.erase(uid) > 0 || uid == last_;
  return was_needed && std::exchange(phase_, Phase::closed) != Phase::closed;
}

}  // namespace weft
