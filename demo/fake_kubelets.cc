#include "demo/fake_kubelets.h"

#include "base/clock.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "demo/manifest.h"

namespace weft::sim {

FakeKubelets::FakeKubelets(kube::Client& client)
    : client_(client),
      sender_([this](const std::stop_token& stop) { run(stop); }),
      watcher_(client, "/api/v1/pods",
               {.upsert = [this](Json pod) { observe(pod); },
                .remove =
                    [this](const kube::ObjectId& id) {
                      started_.erase(id.uid);
                      stopping_.erase(id.uid);
                    },
                .listed = [] {}}) {}

kube::Call FakeKubelets::enter_phase(const std::string& pod_path, const std::string& uid,
                                     std::string_view phase) {
  // A JSON patch can test the phase, so a pod that has already ended is never set back to Running.
  const bool runs = phase == "Running";
  const JsonValue conditions = {{{"type", "PodScheduled"}, {"status", "True"}},
                                {{"type", "Ready"},
                                 {"status", runs ? "True" : "False"},
                                 {"lastTransitionTime", format_time(wall_now())}}};
  JsonValue patch = JsonValue::array();
  const auto add = [&](std::string_view op, std::string_view path, const JsonValue& value) {
    patch.push_back({{"op", op}, {"path", path}, {"value", value}});
  };
  if (runs) add("test", "/status/phase", "Pending");
  add("test", "/metadata/uid", uid);
  add("replace", "/status/phase", phase);
  add("add", "/status/conditions", conditions);
  return {"PATCH", pod_path + "/status", to_text(patch), "application/json-patch+json"};
}

void FakeKubelets::observe(Json pod) {
  if (pod["spec"]["nodeName"].text().empty()) return;
  const Json metadata = pod["metadata"];
  const std::string uid = metadata["uid"].string();
  const std::string path =
      kube::object_path(metadata["namespace"].text(), "pods", metadata["name"].text());
  const auto after = [&](std::string_view annotation) -> std::optional<Time> {
    const auto seconds = parse_integer(metadata["annotations"][annotation].text());
    if (!seconds) return std::nullopt;
    return steady_now() + std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, 1'000'000));
  };

  if (metadata["deletionTimestamp"]) {
    if (!stopping_.insert(uid).second) return;
    send_at(
        after(kStopSeconds).value_or(steady_now()),
        {"DELETE", path, to_text({{"gracePeriodSeconds", 0}, {"preconditions", {{"uid", uid}}}})});
  } else if (pod["status"]["phase"].text() == "Pending" && started_.insert(uid).second) {
    send_at(steady_now(), enter_phase(path, uid, "Running"));
    if (const auto end = after(kRunSeconds)) send_at(*end, enter_phase(path, uid, "Succeeded"));
  }
}

void FakeKubelets::send_at(Time time, kube::Call call) {
  const std::scoped_lock lock(mutex_);
  pending_calls_.emplace(time, std::move(call));
  changed_.notify_one();
}

void FakeKubelets::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto next = [this] {
      return pending_calls_.empty() ? kNever : pending_calls_.begin()->first;
    };
    if (const Time due = next(); due > steady_now()) {
      changed_.wait_for(lock, stop, std::min<Duration>(due - steady_now(), 1h),
                        [&] { return next() < due; });
      continue;
    }
    kube::Call call = std::move(pending_calls_.extract(pending_calls_.begin()).mapped());
    lock.unlock();
    const int status = client_.send(call, stop).status;
    lock.lock();
    if (status == 0 || status >= 500) pending_calls_.emplace(steady_now() + 1s, std::move(call));
  }
}

}  // namespace weft::sim
