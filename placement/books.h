// Who has room where, at whose expense: keeps the accounts, the ledger and the nodes' lists of
// tenants in step with the pods.
#pragma once

#include <algorithm>

#include "placement/cluster.h"
#include "placement/gang.h"

namespace weft {

class Books {
 public:
  explicit Books(const Cluster& cluster) : cluster_(cluster) {}

  // After the settings changed. Every pod and gang must then be entered again.
  void reopen();
  // After the nodes changed. Returns a warning, if the guarantees do not fit.
  std::string measure_capacity();
  void pass_time(Time now);
  Time now() const { return now_; }

  // After any change to the pod's claim or terms, to its being bound, or to its node.
  void enter(Pod& pod);
  // For the room that it keeps.
  void enter(Gang& gang);
  void strike(Gang& gang);

  // Counts the time since `copy` was saved for the pods that are still there. Then metering starts.
  void start_metering(const LedgerCopy& copy);
  // Nothing if nothing was used since the last call.
  std::optional<LedgerCopy> take_ledger_changes();
  // The pages that may be newer than those saved.
  std::map<PageId, std::vector<LedgerRow>> open_pages() const {
    return Ledger(ledger_).open_pages(now_);
  }

  Accounts& accounts() { return accounts_; }
  const Accounts& accounts() const { return accounts_; }
  const QueueTree& tree() const { return accounts_.tree(); }

  // The pods that have a claim on the node, by arrival.
  std::span<Pod* const> tenants(NodeId node) const;
  std::vector<Pod*> all_tenants() const;
  std::int64_t count_tenants() const { return count_; }
  // Those that are terminating, or chosen to be evicted.
  const std::map<std::uint64_t, Pod*>& departing() const { return departing_; }

  // Whether the queue is charged for a pod of lower priority.
  bool has_lower(QueueId queue, std::int32_t priority) const;

 private:
  void strike(Pod& pod);
  QueueId queue_of(const Pod& pod) const;
  std::optional<Meter> meter_for(const Pod& pod) const;

  const Cluster& cluster_;
  Accounts accounts_;
  Ledger ledger_;
  Time now_;
  bool metering_ = false;
  std::vector<std::vector<Pod*>> tenants_;
  std::int64_t count_ = 0;
  std::map<std::uint64_t, Pod*> departing_;
  std::map<std::pair<QueueId, std::int32_t>, int> priorities_;
};

}  // namespace weft
