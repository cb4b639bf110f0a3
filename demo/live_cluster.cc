#include "demo/live_cluster.h"

#include <fmt/core.h>

#include <stdexcept>

#include "demo/control_plane.h"

namespace weft::sim {

JsonDocument LiveCluster::must(const kube::Call& call) {
  const kube::Reply reply = client_.send(call, stop_);
  if (!reply.ok()) {
    throw std::runtime_error(fmt::format("{} {}: {}", call.method, call.path, reply.error()));
  }
  return JsonDocument(reply.body);
}

void LiveCluster::create(const Manifest& object) {
  must(kube::Call::post(object.collection(), object.json()));
}

PodStatuses LiveCluster::look() {
  const JsonDocument events = must(
      kube::Call::get("/api/v1/namespaces/default/events?fieldSelector=reportingComponent%3Dweft"));
  std::map<std::string_view, Json> latest;  // By UID.
  for (const Json event : events.root()["items"].items()) {
    // kube-scheduler reports under the profile's name, which is weft too.
    if (event["reason"].text() == "FailedScheduling" || event["reason"].text() == "Scheduled") {
      continue;
    }
    Json& known = latest[event["involvedObject"]["uid"].text()];
    if (event["eventTime"].text() >= known["eventTime"].text()) known = event;
  }

  const JsonDocument pods = must(kube::Call::get("/api/v1/namespaces/default/pods"));
  PodStatuses statuses;
  for (const Json pod : pods.root()["items"].items()) {
    PodStatus& status = statuses[pod["metadata"]["name"].string()] = PodStatus::of(pod);
    const Json event = latest[pod["metadata"]["uid"].text()];
    status.reason = event["reason"].text();
    status.why = event["message"].text();
  }
  return statuses;
}

PodStatuses LiveCluster::await(const std::function<bool(const PodStatuses&)>& done) {
  PodStatuses statuses;
  if (wait_until([&] { return done(statuses = look()); }, 45s)) return statuses;
  std::string seen;
  for (const auto& [name, pod] : statuses) {
    seen += fmt::format("\n  {}: {} {} {} {} {}", name, pod.phase, pod.node, pod.gpus, pod.reason,
                        pod.why);
  }
  throw std::runtime_error("the pods did not reach the expected state:" + seen);
}

}  // namespace weft::sim
