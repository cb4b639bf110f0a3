#include "tests/audit/claim_audit.h"

#include <algorithm>
#include <utility>

namespace audit {

void ClaimAudit::see_claim(const std::string& pod, Claim claim, bool is_written_by_weft) {
  Record& record = claims_[pod];
  const bool is_new_allocation = record.node.empty() && !claim.node.empty();
  record = {std::move(claim), is_new_allocation ? is_written_by_weft : record.is_wefts};
  if (!is_new_allocation) return;
  allocations_ += is_written_by_weft ? 1 : 0;
  if (!record.has_finalizer) findings_.push_back("the claim of " + pod + " lacks its finalizer");
  expect_sole_owner(pod);
}

void ClaimAudit::see(const Pod& pod) {
  const bool was_in_use = is_in_use(pod.uid);
  pods_[pod.uid] = pod;
  if (!was_in_use && is_in_use(pod.uid)) expect_sole_owner(pod.uid);
}

bool ClaimAudit::is_in_use(const std::string& pod) const {
  return pods_.contains(pod) && pods_.at(pod).uses_gpus();
}

// kube-scheduler may choose any free device for a claim that it has erased, unknown to weft. That
// claim's pod must then not be bound, unless those are the devices that weft had planned.
void ClaimAudit::expect_sole_owner(const std::string& pod) {
  const auto own = claims_.find(pod);
  if (own == claims_.end() || own->second.node.empty()) return;
  const Record& claim = own->second;
  const auto is_wefts = [this](const std::string& uid) {
    return claims_.at(uid).is_wefts || is_in_use(uid);
  };
  if (is_in_use(pod) && !std::ranges::equal(claim.cards, pods_.at(pod).cards)) {
    findings_.push_back(pod + " is bound with devices that weft did not choose");
  }
  for (const auto& [other_pod, other] : claims_) {
    const auto is_shared = [&](int card) { return claim.cards.contains(card); };
    if (other_pod != pod && other.node == claim.node && is_wefts(pod) && is_wefts(other_pod) &&
        std::ranges::any_of(other.cards, is_shared)) {
      findings_.push_back("weft has given one device to the claims of " + pod + " and " +
                          other_pod);
    }
  }
}

void ClaimAudit::expect_settled() {
  for (const auto& [uid, claim] : claims_) {
    if (!is_in_use(uid)) {
      if (!claim.node.empty()) findings_.push_back("the claim of " + uid + " leaks its devices");
      if (claim.is_marked) findings_.push_back("the claim of " + uid + " keeps weft's annotation");
      continue;
    }
    const Pod& pod = pods_.at(uid);
    const std::set<int> cards(pod.cards.begin(), pod.cards.end());
    if (!pod.terminating && (claim.node != pod.node || claim.cards != cards)) {
      findings_.push_back("the claim of " + uid + " does not have the GPUs of its Binding");
    }
  }
}

}  // namespace audit
