#include "server/sync/job_editor.h"

#include "base/clock.h"
#include "base/errors.h"
#include "codec/k8s/keys.h"
#include "codec/stored/overruns.h"

namespace weft {
namespace {

constexpr Duration kEditPeriod = 1s;

}  // namespace

JobEditor::JobEditor(kube::Client& client, Metrics& metrics)
    : editor_(client, metrics), thread_([this](const std::stop_token& stop) {
        while (sleep_for(kEditPeriod, stop)) pending_.run_due(stop);
      }) {}

kube::Reply JobEditor::evict(const PodRef& pod, const PodWrite::Evict& terms, const Evict& evict,
                             const std::stop_token& stop) {
  const auto evict_now = [&] { return evict(/*is_dry_run=*/false); };
  const Ownership& owner = *terms.owner;
  try {
    if (terms.is_overrun) {
      if (!owner.task) return evict_now();
      const kube::Reply marked = mark_overrun(pod.ns, owner.ref, *owner.task, stop);
      return marked.is_worth_a_retry() ? marked : evict_now();
    }
    const bool suspends = terms.ends_gang && JobSuspension::is_needed_by(owner.ref);
    if (!suspends && !terms.is_counted_by_job) return evict_now();
    // Nothing is changed for an eviction that a disruption budget would refuse.
    kube::Reply reply = evict(/*is_dry_run=*/true);
    if (!reply.ok()) return reply;
    if (suspends) reply = suspension_.suspend(pod.ns, owner.ref, stop);
    if (reply.is_worth_a_retry()) return reply;
    return terms.is_counted_by_job ? tracking_.evict_untracked(pod, evict_now, stop) : evict_now();
  } catch (const BadInput& error) {
    return {.failure = error.what()};
  }
}

kube::Reply JobEditor::mark_overrun(const std::string& ns, const OwnerRef& owner,
                                    const std::string& task, const std::stop_token& stop) {
  const auto change = [&](Json job) -> JsonValue {
    const std::string_view before = job["metadata"]["annotations"][keys::kRuntimeExceeded].text();
    if (job["metadata"]["uid"].text() != owner.uid || has_overrun(before, task)) return {};
    return {{"metadata", {{"annotations", {{keys::kRuntimeExceeded, add_overrun(before, task)}}}}}};
  };
  return editor_.edit(path_of_owner(ns, owner), change, stop);
}

void JobEditor::fail_if_overrun(const PodSpec& pod) {
  if (!pod.membership.owner->has_overrun || !pod.is_counted_by_job || pod.finished) return;
  const std::string path = kube::object_path(pod.ref.ns, "pods", pod.ref.name);
  const JsonValue patch = {
      {"metadata", {{"resourceVersion", pod.version}}},
      {"status", {{"phase", "Failed"}, {"reason", "RuntimeExceeded"}, {"message", pod.invalid}}}};
  const auto call = kube::Call::merge_patch(path + "/status", to_text(patch));
  // After a conflict the watch shows the newer version, which is judged anew.
  pending_.add(call.path, [this, call](const std::stop_token& stop) {
    const kube::Reply reply = editor_.send(call, stop);
    return reply.status == 409 ? kube::Reply{.status = 200} : reply;
  });
}

// Volcano's own PodGroup has no status subresource, and there the status is part of the object.
void JobEditor::admit(const std::string& ns, const OwnerRef& group) {
  const auto change = [](Json current) -> JsonValue {
    const std::string_view phase = current["status"]["phase"].text();
    if (!phase.empty() && phase != "Pending") return {};
    return {{"status", {{"phase", "Inqueue"}}}};
  };
  const std::string path = path_of_owner(ns, group);
  pending_.add(path, [this, path, change](const std::stop_token& stop) {
    const kube::Reply reply = editor_.edit(path + "/status", change, stop);
    return reply.status == 404 ? editor_.edit(path, change, stop) : reply;
  });
}

bool would_cost_a_retry(const PodSpec& pod) {
  return pod.is_counted_by_job || JobSuspension::is_needed_by(pod.membership.owner->ref);
}

}  // namespace weft
