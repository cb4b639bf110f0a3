#include "server/sync/owner_editor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/overruns.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

constexpr std::string_view kSuspendedVersion = "1";

std::string owner_path(const std::string& ns, const OwnerRef& owner) {
  return fmt::format("/apis/{}/namespaces/{}/{}s/{}", owner.api_version, kube::escape(ns),
                     to_lower(owner.kind), kube::escape(owner.name));
}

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

OwnerEditor::OwnerEditor(Send send) : send_(std::move(send)) {
  for (const Kind& kind : kinds()) {
    if (kind.suspend_to_evict.empty()) continue;
    for (const std::string_view collection : kind.collections) unsearched_[collection] = &kind;
  }
}

std::optional<kube::Reply> OwnerEditor::edit(const std::string& path, const Change& change,
                                             const std::stop_token& stop) {
  const std::scoped_lock lock(edit_mutex_);
  kube::Reply reply = send_(kube::Call::get(path), stop);
  if (reply.ok()) {
    const JsonDocument object(reply.body);
    JsonValue patch = change(object.root());
    if (patch.is_null()) return std::nullopt;
    patch["metadata"]["resourceVersion"] = object.root()["metadata"]["resourceVersion"].text();
    reply = send_(kube::Call::merge_patch(path, to_text(patch)), stop);
  }
  return reply.ok() || reply.is_refusal() ? std::nullopt : std::optional(std::move(reply));
}

std::optional<kube::Reply> OwnerEditor::mark_overrun(const std::string& ns, const Ownership& owner,
                                                     const std::stop_token& stop) {
  if (!owner.task) return std::nullopt;
  const auto change = [&, &task = *owner.task](Json job) -> JsonValue {
    const std::string_view before = job["metadata"]["annotations"][keys::kRuntimeExceeded].text();
    if (job["metadata"]["uid"].text() != owner.ref.uid || has_overrun(before, task)) return {};
    return {{"metadata", {{"annotations", {{keys::kRuntimeExceeded, add_overrun(before, task)}}}}}};
  };
  return edit(owner_path(ns, owner.ref), change, stop);
}

bool OwnerEditor::needs_suspension(const OwnerRef& owner) {
  const Kind* kind = find_kind(owner.api_version, owner.kind);
  return kind != nullptr && !kind->suspend_to_evict.empty();
}

std::optional<kube::Reply> OwnerEditor::suspend(const std::string& ns, const OwnerRef& owner,
                                                const std::stop_token& stop) {
  const Kind& kind = *find_kind(owner.api_version, owner.kind);
  const std::string path = owner_path(ns, owner);
  // A job that someone else has suspended is not weft's to resume.
  const auto change = [&](Json job) {
    const bool is_left_alone =
        job["metadata"]["uid"].text() != owner.uid || follow(job, kind.suspend_to_evict).flag();
    return is_left_alone ? JsonValue() : encode_suspension(kind, true);
  };
  std::optional<kube::Reply> failure = edit(path, change, stop);
  // A write that got no answer may have been applied.
  const std::scoped_lock lock(mutex_);
  suspended_[path] = {&kind, ns, owner.name};
  return failure;
}

void OwnerEditor::admit(const std::string& ns, const OwnerRef& group) {
  const std::scoped_lock lock(mutex_);
  to_admit_.insert(owner_path(ns, group));
}

void OwnerEditor::catch_up(const std::stop_token& stop) {
  find_suspended(stop);
  std::unique_lock lock(mutex_);
  auto suspended = std::exchange(suspended_, {});
  auto to_admit = std::exchange(to_admit_, {});
  lock.unlock();
  std::erase_if(to_admit, [&](const std::string& path) { return set_inqueue(path, stop); });
  std::erase_if(suspended, [&](const auto& each) { return resume(each.first, each.second, stop); });
  lock.lock();
  suspended_.merge(suspended);
  to_admit_.merge(to_admit);
}

void OwnerEditor::find_suspended(const std::stop_token& stop) {
  std::erase_if(unsearched_, [&](const auto& each) {
    const auto& [collection, kind] = each;
    const kube::Reply reply = send_(kube::Call::get(fmt::format("{}?labelSelector={}", collection,
                                                                kube::escape(keys::kSuspended))),
                                    stop);
    if (!reply.ok()) return reply.is_refusal();
    const JsonDocument list(reply.body);
    const std::scoped_lock lock(mutex_);
    for (const Json job : list.root()["items"].items()) {
      const std::string ns = job["metadata"]["namespace"].string();
      const OwnerRef ref{job["apiVersion"].string(), job["kind"].string(),
                         job["metadata"]["name"].string()};
      suspended_[owner_path(ns, ref)] = {kind, ns, ref.name};
    }
    return true;
  });
}

// Returns whether nothing is left to do for the job.
bool OwnerEditor::resume(const std::string& path, const Suspended& job,
                         const std::stop_token& stop) {
  const std::string selector = fmt::format("{}={}", job.kind->named_by, job.name);
  const kube::Reply reply =
      send_(kube::Call::get(fmt::format("/api/v1/namespaces/{}/pods?labelSelector={}",
                                        kube::escape(job.ns), kube::escape(selector))),
            stop);
  if (!reply.ok()) return reply.is_refusal();
  const JsonDocument pods(reply.body);
  const bool has_pods = std::ranges::any_of(pods.root()["items"].items(), is_still_stopping);
  bool must_wait = false;
  const auto change = [&](Json object) {
    const bool is_wefts = static_cast<bool>(object["metadata"]["labels"][keys::kSuspended]);
    must_wait = is_wefts && has_pods && follow(object, job.kind->suspend_to_evict).flag();
    return is_wefts && !must_wait ? encode_suspension(*job.kind, false) : JsonValue();
  };
  return !edit(path, change, stop) && !must_wait;
}

// Volcano's own PodGroup has no status subresource, and there the status is part of the object.
bool OwnerEditor::set_inqueue(const std::string& path, const std::stop_token& stop) {
  const auto change = [](Json group) -> JsonValue {
    const std::string_view phase = group["status"]["phase"].text();
    if (!phase.empty() && phase != "Pending") return {};
    return {{"status", {{"phase", "Inqueue"}}}};
  };
  return !edit(path, change, stop) && !edit(path + "/status", change, stop);
}

}  // namespace weft
