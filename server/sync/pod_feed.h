// Feeds the loop with pods, each joined with its owners. The watch on a kind of owner starts when a
// pod first refers to that kind. So unused kinds are never requested, and a CRD that is installed
// later is still found.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <string>

#include "codec/workloads/workloads.h"
#include "kube/watcher.h"
#include "server/loop.h"
#include "server/sync/job_editor.h"

namespace weft {

class PodFeed {
 public:
  // `listed` is called once the pods are listed, and with them the owners that they refer to.
  // `jobs` is null if weft must not edit jobs.
  PodFeed(kube::Client& client, Loop& loop, Metrics& metrics, JobEditor* jobs,
          std::string scheduler_name, std::function<void()> listed);
  ~PodFeed();
  PodFeed(const PodFeed&) = delete;
  PodFeed& operator=(const PodFeed&) = delete;

 private:
  void upsert_pod(Json pod);
  void remove_pod(const kube::ObjectId& id);
  void watch(const Kind& kind, std::string_view collection);
  // These need the lock, which also keeps the loop's messages in the order of the changes.
  void pass_on(Workloads::Changes changes);
  void note_listed(std::string_view collection);

  kube::Client& client_;
  Loop& loop_;
  Metrics& metrics_;
  JobEditor* const jobs_;
  const std::string scheduler_name_;
  const std::function<void()> listed_;
  std::mutex mutex_;  // Guards all below.
  Workloads workloads_;
  std::set<std::string_view> unlisted_;
  bool closed_ = false;
  std::list<kube::Watcher> watchers_;
};

}  // namespace weft
