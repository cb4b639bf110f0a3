#include "agent/utilization_publisher.h"

#include <utility>

#include "codec/k8s/keys.h"
#include "codec/k8s/node_annotations.h"

namespace weft {
namespace {

void ignore_invalid(std::string_view key, const BadInput& error) {
  log::warn("ignoring an invalid annotation", {{"key", key}, {"error", error.what()}});
}

}  // namespace

void UtilizationPublisher::observe_published(std::string_view text) {
  UtilizationReport report;
  try {
    if (!text.empty()) report = decode_utilization(text);
  } catch (const BadInput& error) {
    ignore_invalid(keys::kUtilization, error);
  }
  if (!std::exchange(has_observed_, true)) meter_.restore(report);
  schedule_.restore(std::move(report));
}

// An answer rests on samples that were taken after the request was seen.
void UtilizationPublisher::publish_if_due(std::string_view request, Time now) {
  if (request != request_) {
    request_ = request;
    request_seen_at_ = now;
    try {
      requested_at_ = request.empty() ? Time() : parse_time(request);
    } catch (const BadInput& error) {
      ignore_invalid(keys::kUtilizationRequest, error);
    }
  }
  UtilizationReport report = meter_.report();
  if (report.as_of == Time()) return;
  report.answers = report.as_of > request_seen_at_ ? requested_at_ : schedule_.published().answers;
  if (schedule_.is_due(report, now)) publish(std::move(report), now);
}

void UtilizationPublisher::publish_last(Time now) {
  UtilizationReport report = meter_.report();
  report.answers = schedule_.published().answers;
  for (auto& [uid, pod] : report.pods) pod.idle_since = kNever;
  if (has_observed_ && report.as_of != Time() && report.pods != schedule_.published().pods) {
    publish(std::move(report), now);
  }
}

void UtilizationPublisher::publish(UtilizationReport report, Time now) {
  api_.annotate_node(keys::kUtilization, encode_utilization(report));
  meter_.forget_ended(report);
  schedule_.note_published(std::move(report), now);
}

}  // namespace weft
