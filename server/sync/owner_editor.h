// Makes weft's few changes to the objects that own pods. Thread-safe.
//
// A change that must precede an eviction returns the reply of a call that is worth trying again, or
// nothing if the eviction may go ahead. It may also if the API server refuses the change.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include "base/json_writer.h"
#include "codec/workloads/conventions.h"
#include "kube/http.h"
#include "placement/model/ownership.h"

namespace weft {

class OwnerEditor {
 public:
  using Send = std::function<kube::Reply(const kube::Call&, const std::stop_token&)>;

  explicit OwnerEditor(Send send);

  // Records on the owner that the pod's task has passed its runtime limit.
  std::optional<kube::Reply> mark_overrun(const std::string& ns, const Ownership& owner,
                                          const std::stop_token& stop);

  // Whether that owner's operator may fail the job over an evicted pod, unless it is suspended.
  static bool needs_suspension(const OwnerRef& owner);
  // The job is resumed once its pods are gone. A label says so to the next leader.
  std::optional<kube::Reply> suspend(const std::string& ns, const OwnerRef& owner,
                                     const std::stop_token& stop);

  // Lets the owner of a Volcano PodGroup create its pods, as Volcano's scheduler would.
  void admit(const std::string& ns, const OwnerRef& group);

  // Resumes the jobs that are due, and admits the groups.
  void catch_up(const std::stop_token& stop);

 private:
  struct Suspended {
    const Kind* kind = nullptr;
    std::string ns;
    std::string name;
  };
  // Returns a merge patch for the object, or null if it needs none.
  using Change = std::function<JsonValue(Json object)>;

  std::optional<kube::Reply> edit(const std::string& path, const Change& change,
                                  const std::stop_token& stop);
  void find_suspended(const std::stop_token& stop);
  bool resume(const std::string& path, const Suspended& job, const std::stop_token& stop);
  bool set_inqueue(const std::string& path, const std::stop_token& stop);

  const Send send_;
  std::mutex edit_mutex_;  // The members of one gang would only conflict with each other.
  // The collections not yet searched for jobs that an earlier leader suspended. Only `catch_up`
  // uses it.
  std::map<std::string_view, const Kind*> unsearched_;

  std::mutex mutex_;                            // Guards all below.
  std::map<std::string, Suspended> suspended_;  // By path.
  std::set<std::string> to_admit_;
};

}  // namespace weft
