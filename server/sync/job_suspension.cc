#include "server/sync/job_suspension.h"

#include <fmt/core.h>

#include <algorithm>

#include "codec/k8s/keys.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

constexpr std::string_view kSuspendedVersion = "1";

JsonValue encode_suspension(const Kind& kind, bool is_suspended) {
  std::string pointer = fmt::format("/{}", kind.suspend_to_evict);
  std::ranges::replace(pointer, '.', '/');
  JsonValue patch;
  patch[JsonValue::json_pointer(pointer)] = is_suspended;
  patch["metadata"]["labels"][std::string(keys::kSuspended)] =
      is_suspended ? JsonValue(kSuspendedVersion) : JsonValue();
  return patch;
}

// The operator would count such a pod as failed, if the job were resumed.
bool is_still_stopping(Json pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  return !pod["spec"]["nodeName"].text().empty() &&
         (pod["metadata"]["deletionTimestamp"] || (phase != "Succeeded" && phase != "Failed"));
}

}  // namespace

JobSuspension::JobSuspension(ObjectEditor& editor, PendingEdits& pending)
    : editor_(editor), pending_(pending) {
  for (const Kind& kind : kinds()) {
    if (kind.suspend_to_evict.empty()) continue;
    for (const std::string_view collection : kind.collections) {
      pending_.add(std::string(collection), [this, collection, &kind](const std::stop_token& stop) {
        return find_suspended(collection, kind, stop);
      });
    }
  }
}

bool JobSuspension::is_needed_by(const OwnerRef& owner) {
  const Kind* kind = find_kind(owner.api_version, owner.kind);
  return kind != nullptr && !kind->suspend_to_evict.empty();
}

kube::Reply JobSuspension::suspend(const std::string& ns, const OwnerRef& owner,
                                   const std::stop_token& stop) {
  const Kind& kind = *find_kind(owner.api_version, owner.kind);
  // A job that someone else has suspended is not weft's to resume.
  const auto change = [&](Json job) {
    const bool is_left_alone =
        job["metadata"]["uid"].text() != owner.uid || follow(job, kind.suspend_to_evict).flag();
    return is_left_alone ? JsonValue() : encode_suspension(kind, true);
  };
  kube::Reply reply = editor_.edit(path_of_owner(ns, owner), change, stop);
  // A write that got no answer may have been applied.
  if (!reply.is_refusal()) resume_later(ns, owner, kind);
  return reply;
}

kube::Reply JobSuspension::find_suspended(std::string_view collection, const Kind& kind,
                                          const std::stop_token& stop) {
  kube::Reply reply = editor_.send(kube::Call::get(fmt::format("{}?labelSelector={}", collection,
                                                               kube::escape(keys::kSuspended))),
                                   stop);
  if (!reply.ok()) return reply;
  const JsonDocument list(reply.body);
  for (const Json job : list.root()["items"].items()) {
    resume_later(
        job["metadata"]["namespace"].string(),
        {job["apiVersion"].string(), job["kind"].string(), job["metadata"]["name"].string()}, kind);
  }
  return reply;
}

void JobSuspension::resume_later(const std::string& ns, const OwnerRef& owner, const Kind& kind) {
  pending_.add(path_of_owner(ns, owner), [this, ns, owner, &kind](const std::stop_token& stop) {
    return resume(ns, owner, kind, stop);
  });
}

std::optional<kube::Reply> JobSuspension::resume(const std::string& ns, const OwnerRef& owner,
                                                 const Kind& kind, const std::stop_token& stop) {
  const std::string selector = fmt::format("{}={}", kind.named_by, owner.name);
  kube::Reply reply =
      editor_.send(kube::Call::get(fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}",
                                               kube::escape(ns), kube::escape(selector))),
                   stop);
  if (!reply.ok()) return reply;
  const JsonDocument pods(reply.body);
  const bool has_pods = std::ranges::any_of(pods.root()["items"].items(), is_still_stopping);
  bool must_wait = false;
  const auto change = [&](Json job) {
    const bool is_wefts = static_cast<bool>(job["metadata"]["labels"][keys::kSuspended]);
    must_wait = is_wefts && has_pods && follow(job, kind.suspend_to_evict).flag();
    return is_wefts && !must_wait ? encode_suspension(kind, false) : JsonValue();
  };
  reply = editor_.edit(path_of_owner(ns, owner), change, stop);
  return must_wait ? std::nullopt : std::optional(std::move(reply));
}

}  // namespace weft
