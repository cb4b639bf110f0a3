// What the benchmarks on a real control plane have in common. They need its programs on PATH.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/text.h"
#include "bench/figures.h"
#include "demo/control_plane.h"
#include "demo/live_cluster.h"
#include "kube/watcher.h"

namespace weft {

// From several clients at once, as a controller would.
inline void create_many(sim::ControlPlane& plane, int count,
                        const std::function<sim::Manifest(int)>& make) {
  std::atomic<int> next = 0;
  std::vector<std::jthread> clients(8);
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      sim::LiveCluster stage(plane.client());
      for (int i = next++; i < count; i = next++) stage.create(make(i));
    });
  }
}

// As the API server counts them, by what was written.
inline std::map<std::string, double> count_writes(sim::ControlPlane& plane) {
  const std::map<std::string, std::string> kinds = {
      {"bindings", R"(subresource="binding",verb="POST")"},
      {"statuses", R"(subresource="status",verb="PATCH")"},
      {"touches", R"(resource="pods",scope="resource",subresource="",verb="PATCH")"},
      {"events", R"(resource="events",scope="resource",subresource="",verb="POST")"}};
  const std::string text = plane.client().send(kube::Call::get("/metrics")).body;
  std::map<std::string, double> writes;
  for (const std::string_view line : split(text, '\n')) {
    for (const auto& [kind, labels] : kinds) {
      if (!line.starts_with("apiserver_request_total{") ||
          line.find(labels) == std::string_view::npos) {
        continue;
      }
      writes[kind] += std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  return writes;
}

inline double cpu_percent_over(sim::ControlPlane& plane, const std::string& process,
                               Duration span) {
  const Duration before = plane.process(process).cpu_time();
  sleep_for(span);
  return 100 * in_seconds(plane.process(process).cpu_time() - before) / in_seconds(span);
}

// When the watch first showed each pod bound.
class Bindings {
 public:
  explicit Bindings(sim::ControlPlane& plane)
      : watcher_(plane.client(), "/api/v1/pods",
                 {[this](Json pod) { see(pod); }, [](auto&) {}, [] {}}) {}

  // When the last was bound, once there are that many.
  std::optional<Time> await(std::size_t count, Duration patience = 5min) {
    const auto are_there = [&] {
      const std::scoped_lock lock(mutex_);
      return pods_.size() >= count;
    };
    if (!sim::wait_until(are_there, patience)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    return last_;
  }

  std::size_t distinct_places() {
    const std::scoped_lock lock(mutex_);
    std::set<std::string_view> places;
    for (const auto& [uid, place] : pods_) places.insert(place);
    return places.size();
  }

  Duration longest_pause() {
    const std::scoped_lock lock(mutex_);
    return longest_pause_;
  }

 private:
  void see(Json pod) {
    if (!pod["spec"]["nodeName"]) return;
    const std::string place = pod["spec"]["nodeName"].string() + ':' +
                              pod["metadata"]["annotations"]["weft.scheduler/gpus"].string();
    const std::scoped_lock lock(mutex_);
    if (!pods_.emplace(pod["metadata"]["uid"].string(), place).second) return;
    if (pods_.size() > 1) longest_pause_ = std::max(longest_pause_, steady_now() - last_);
    last_ = steady_now();
  }

  std::mutex mutex_;
  std::map<std::string, std::string> pods_;  // Their nodes and GPUs, by UID.
  Time last_;
  Duration longest_pause_{};
  const kube::Watcher watcher_;
};

}  // namespace weft
