// Suspends a job whose operator might fail it over an evicted pod, and resumes it once its pods are
// gone. A label on the job tells the next leader to do so. Thread-safe.
#pragma once

#include "codec/workloads/conventions.h"
#include "server/sync/object_editor.h"
#include "server/sync/pending_edits.h"

namespace weft {

class JobSuspension {
 public:
  // It begins by looking for the jobs that an earlier leader suspended.
  JobSuspension(ObjectEditor& editor, PendingEdits& pending);

  static bool is_needed_by(const OwnerRef& owner);
  kube::Reply suspend(const std::string& ns, const OwnerRef& owner, const std::stop_token& stop);

 private:
  kube::Reply find_suspended(std::string_view collection, const Kind& kind,
                             const std::stop_token& stop);
  void resume_later(const std::string& ns, const OwnerRef& owner, const Kind& kind);
  std::optional<kube::Reply> resume(const std::string& ns, const OwnerRef& owner, const Kind& kind,
                                    const std::stop_token& stop);

  ObjectEditor& editor_;
  PendingEdits& pending_;
};

}  // namespace weft
