// Shows the auditor what a real API server's watch shows. It reads the objects itself, by the keys
// that the manual gives. Safe from any thread.
#pragma once

#include <mutex>
#include <set>

#include "kube/watcher.h"
#include "tests/audit/auditor.h"

namespace weft {

class Witness {
 public:
  Witness(kube::Client& client, audit::Auditor auditor);

  audit::Auditor::Standing standing_of(const std::string& job) const;
  audit::Auditor::Counts counts() const;
  audit::Auditor copy_auditor() const;
  int gaps() const;

 private:
  struct Sighting {
    audit::Pod pod;
    bool is_evicted = false;
  };

  static Sighting read(Json pod);
  void upsert(Json pod);
  void remove(const std::string& uid);
  void catch_up();

  mutable std::mutex mutex_;  // Guards all below.
  audit::Auditor auditor_;
  std::vector<Sighting> unsorted_;  // A fresh list does not show changes in their order.
  std::set<std::string> seen_;      // The UIDs of the pods that exist.
  int lists_ = 0;
  kube::Watcher watcher_;
};

}  // namespace weft
