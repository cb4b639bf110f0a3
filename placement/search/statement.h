// A set of tentative changes to the cluster's capacity and to the queues' usage. An action makes
// its changes in a Statement, looks at the result, and commits them or lets them roll back.
//
// Statements nest as Trials do, and nothing else may change the cluster while one is open.
#pragma once

#include <utility>
#include <vector>

#include "placement/cluster/cluster.h"
#include "quota/accounts.h"

namespace weft {

class [[nodiscard]] Statement {
 public:
  Statement(Cluster& cluster, Accounts& accounts) : trial_(cluster), accounts_(accounts) {}
  Statement(Statement&& other) noexcept
      : trial_(std::move(other.trial_)),
        accounts_(other.accounts_),
        charges_(std::exchange(other.charges_, {})) {}
  Statement& operator=(Statement&&) = delete;
  ~Statement() {
    for (const auto& [charge, was_added] : charges_) {
      was_added ? accounts_.remove(*charge) : accounts_.add(*charge);
    }
  }

  void allocate(const Allocation& allocation) { trial_.allocate(allocation); }
  void release(const Allocation& allocation) { trial_.release(allocation); }

  // Releases what this Statement has allocated, which frees no capacity that others could not see.
  void take_back(const Allocation& allocation) { trial_.take_back(allocation); }
  // The charge must outlive the Statement, unchanged.
  void charge(const Charge& charge) { accounts_.add(*charges_.emplace_back(&charge, true).first); }
  void refund(const Charge& charge) {
    accounts_.remove(*charges_.emplace_back(&charge, false).first);
  }
  void charge(Charge&&) = delete;
  void refund(Charge&&) = delete;

  // Keeps the changes to capacity. Charges always roll back, because a lasting charge belongs to
  // the pod or the reservation that takes the capacity.
  void commit() { trial_.keep(); }

 private:
  Trial trial_;
  Accounts& accounts_;
  std::vector<std::pair<const Charge*, bool>> charges_;
};

}  // namespace weft
