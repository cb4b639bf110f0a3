#include "server/sync/job_tracking.h"

#include <algorithm>

#include "base/json_writer.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

constexpr std::string_view kUntrackedVersion = "1";

bool is_running_and_tracked(Json pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  return phase != "Succeeded" && phase != "Failed" && !pod["metadata"]["deletionTimestamp"] &&
         std::ranges::count(pod["metadata"]["finalizers"].strings(), keys::kJobTracking) > 0;
}

// Each write holds only for one version of the pod. So no pod is untracked once it has finished and
// may have been counted, and a late eviction cannot hit a pod that is tracked again.
kube::Call set_tracking(const std::string& path, const std::string& version, bool is_tracked) {
  const JsonValue metadata = {
      {"resourceVersion", version},
      {is_tracked ? "finalizers" : "$deleteFromPrimitiveList/finalizers",
       JsonValue::array({keys::kJobTracking})},
      {"annotations",
       {{keys::kUntracked, is_tracked ? JsonValue() : JsonValue(kUntrackedVersion)}}}};
  return kube::Call::strategic_patch(path, to_text({{"metadata", metadata}}));
}

}  // namespace

kube::Reply JobTracking::evict_untracked(const PodRef& pod, const Evict& evict,
                                         const std::stop_token& stop) {
  {
    const std::scoped_lock lock(mutex_);
    being_evicted_.insert(pod.uid);
  }
  kube::Reply reply = untrack_and_evict(pod, evict, stop);
  const std::scoped_lock lock(mutex_);
  being_evicted_.erase(pod.uid);
  if (reply.ok()) untracked_.erase(pod.uid);
  return reply;
}

kube::Reply JobTracking::untrack_and_evict(const PodRef& pod, const Evict& evict,
                                           const std::stop_token& stop) {
  const std::string path = kube::object_path(pod.ns, "pods", pod.name);
  kube::Reply reply = send_(kube::Call::get(path), stop);
  if (!reply.ok()) return reply.is_refusal() ? evict("") : reply;
  const JsonDocument before(reply.body);
  const Json metadata = before.root()["metadata"];
  if (metadata["uid"].text() != pod.uid) return {.status = 404};
  const std::string version = metadata["resourceVersion"].string();
  if (!is_running_and_tracked(before.root())) return evict(version);

  reply = send_(set_tracking(path, version, /*is_tracked=*/false), stop);
  if (!reply.ok()) return reply.is_refusal() ? evict("") : reply;
  const JsonDocument after(reply.body);
  return evict(after.root()["metadata"]["resourceVersion"].string());
}

void JobTracking::observe(Json pod) {
  const Json metadata = pod["metadata"];
  if (!metadata["annotations"][keys::kUntracked]) {
    forget(metadata["uid"].string());
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (metadata["deletionTimestamp"]) {
    untracked_.erase(metadata["uid"].string());
  } else {
    untracked_[metadata["uid"].string()] = {
        kube::object_path(metadata["namespace"].text(), "pods", metadata["name"].text()),
        metadata["resourceVersion"].string()};
  }
}

void JobTracking::forget(const std::string& uid) {
  const std::scoped_lock lock(mutex_);
  untracked_.erase(uid);
}

// A pod stays listed until the watch shows another version of it, so a failed write is repeated.
void JobTracking::restore_all(const std::stop_token& stop) {
  std::vector<Untracked> due;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [uid, pod] : untracked_) {
      if (!being_evicted_.contains(uid)) due.push_back(pod);
    }
  }
  for (const Untracked& pod : due)
    send_(set_tracking(pod.path, pod.version, /*is_tracked=*/true), stop);
}

}  // namespace weft
