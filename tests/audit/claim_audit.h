// Judges ResourceClaims by what the API server shows. Each claim belongs to one pod, and asks for
// as many whole GPUs as that pod does.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/audit/objects.h"

namespace audit {

struct Claim {
  std::string node;  // Empty unless it is allocated.
  std::set<int> cards;
  bool has_finalizer = false;
  bool is_marked = false;  // It has weft's annotation.
};

class ClaimAudit {
 public:
  // A claim is known by its pod's UID.
  void see_claim(const std::string& pod, Claim claim, bool is_written_by_weft);
  void see_claim_gone(const std::string& pod) { claims_.erase(pod); }
  void see(const Pod& pod);
  void see_gone(const std::string& pod) { pods_.erase(pod); }
  // Call this when no pod holds capacity, and no write is on its way.
  void expect_settled();

  const std::vector<std::string>& findings() const { return findings_; }
  int count_allocations() const { return allocations_; }

 private:
  struct Record : Claim {
    bool is_wefts = false;  // weft has written the allocation.
  };

  bool is_in_use(const std::string& pod) const;
  void expect_sole_owner(const std::string& pod);

  std::map<std::string, Record> claims_;
  std::map<std::string, Pod> pods_;
  std::vector<std::string> findings_;
  int allocations_ = 0;
};

}  // namespace audit
