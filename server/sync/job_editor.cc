#include "server/sync/job_editor.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {
namespace {

constexpr Duration kCatchUpPeriod = 1s;

}  // namespace

JobEditor::JobEditor(kube::Client& client, Metrics& metrics)
    : client_(client),
      metrics_(metrics),
      tracking_(std::bind_front(&JobEditor::send, this)),
      owners_(std::bind_front(&JobEditor::send, this)),
      thread_(std::bind_front(&JobEditor::run, this)) {}

kube::Reply JobEditor::evict(const PodRef& pod, const PodWrite::Evict& terms, const Evict& evict,
                             const std::stop_token& stop) {
  const auto evict_now = [&](const std::string& version) { return evict(version, false); };
  const Ownership& owner = *terms.owner;
  try {
    if (terms.is_overrun) {
      auto failure = owners_.mark_overrun(pod.ns, owner, stop);
      return failure ? *std::move(failure) : evict_now("");
    }
    const bool suspends = terms.ends_gang && OwnerEditor::needs_suspension(owner.ref);
    if (!suspends && !terms.is_counted_by_job) return evict_now("");
    // Nothing is changed for an eviction that a disruption budget would refuse.
    if (kube::Reply trial = evict("", /*is_dry_run=*/true); !trial.ok()) return trial;
    if (auto failure = suspends ? owners_.suspend(pod.ns, owner.ref, stop) : std::nullopt) {
      return *std::move(failure);
    }
    return terms.is_counted_by_job ? tracking_.evict_untracked(pod, evict_now, stop)
                                   : evict_now("");
  } catch (const BadInput& error) {
    return {.failure = error.what()};
  }
}

kube::Reply JobEditor::send(const kube::Call& call, const std::stop_token& stop) {
  kube::Reply reply = client_.send(call, stop);
  if (call.method == "GET") return reply;
  const std::string_view failure = reply.is_refusal() ? "refused" : "unclear";
  metrics_.record_write("job", reply.ok() ? "done" : failure);
  if (!reply.ok()) {
    const bool is_routine = reply.status == 404 || reply.status == 409;
    log::write(is_routine ? log::Level::debug : log::Level::warning, "a write failed",
               {{"kind", "job"}, {"path", call.path}, {"error", reply.error()}});
  }
  return reply;
}

void JobEditor::run(const std::stop_token& stop) {
  while (sleep_for(kCatchUpPeriod, stop)) {
    try {
      tracking_.restore_all(stop);
      owners_.catch_up(stop);
    } catch (const BadInput& error) {
      log::warn("cannot read a job", {{"error", error.what()}});
    }
  }
}

}  // namespace weft
