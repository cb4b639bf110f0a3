#include "server/sync/job_tracking.h"

#include <algorithm>

#include "codec/k8s/keys.h"

namespace weft {
namespace {

constexpr std::string_view kUntrackedVersion = "1";

JsonValue encode_tracking(std::vector<std::string> finalizers, bool is_tracked) {
  std::erase(finalizers, keys::kJobTracking);
  if (is_tracked) finalizers.emplace_back(keys::kJobTracking);
  const JsonValue mark = is_tracked ? JsonValue() : JsonValue(kUntrackedVersion);
  return {{"metadata", {{"finalizers", finalizers}, {"annotations", {{keys::kUntracked, mark}}}}}};
}

bool needs_restoring(Json metadata) {
  return metadata["annotations"][keys::kUntracked] && !metadata["deletionTimestamp"];
}

}  // namespace

kube::Reply JobTracking::evict_untracked(const PodRef& pod,
                                         const std::function<kube::Reply()>& evict,
                                         const std::stop_token& stop) {
  // A pod that has finished may have been counted, and would be counted again if it were restored.
  const auto untrack = [&](Json current) {
    const Json metadata = current["metadata"];
    const std::string_view phase = current["status"]["phase"].text();
    const std::vector<std::string> finalizers = metadata["finalizers"].strings();
    const bool runs = phase != "Succeeded" && phase != "Failed" && !metadata["deletionTimestamp"];
    const bool is_tracked = std::ranges::count(finalizers, keys::kJobTracking) > 0;
    return metadata["uid"].text() == pod.uid && runs && is_tracked
               ? encode_tracking(finalizers, false)
               : JsonValue();
  };
  const std::string path = kube::object_path(pod.ns, "pods", pod.name);
  set_being_evicted(path, true);
  kube::Reply reply = editor_.edit(path, untrack, stop);
  if (!reply.is_worth_a_retry()) reply = evict();
  set_being_evicted(path, false);
  return reply;
}

void JobTracking::set_being_evicted(const std::string& path, bool is_so) {
  const std::scoped_lock lock(mutex_);
  being_evicted_.erase(path);
  if (is_so) being_evicted_.insert(path);
}

void JobTracking::observe(Json pod) {
  const Json metadata = pod["metadata"];
  if (!metadata["annotations"][keys::kUntracked]) return;
  const std::string path =
      kube::object_path(metadata["namespace"].text(), "pods", metadata["name"].text());
  if (needs_restoring(metadata)) {
    pending_.add(path, [this, path](const std::stop_token& stop) { return restore(path, stop); });
  } else {
    pending_.remove(path);
  }
}

std::optional<kube::Reply> JobTracking::restore(const std::string& path,
                                                const std::stop_token& stop) {
  bool must_wait = false;
  const auto track = [&](Json pod) {
    const std::scoped_lock lock(mutex_);
    must_wait = being_evicted_.contains(path);
    const Json metadata = pod["metadata"];
    return !must_wait && needs_restoring(metadata)
               ? encode_tracking(metadata["finalizers"].strings(), true)
               : JsonValue();
  };
  kube::Reply reply = editor_.edit(path, track, stop);
  return must_wait ? std::nullopt : std::optional(std::move(reply));
}

}  // namespace weft
