#include "server/sync/config_map_store.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "kube/list.h"

namespace weft {

namespace {

// weft may list ConfigMaps, and need not be allowed to get one.
std::string select_by_name(const std::string& name) {
  return name.empty() ? "" : "?fieldSelector=" + kube::escape("metadata.name=" + name);
}

}  // namespace

std::string ConfigMapStore::collection() const {
  return fmt::format("/api/v1/namespaces/{}/configmaps", kube::escape(ns_));
}

bool ConfigMapStore::read(const std::string& name, const std::function<void(Json)>& each,
                          const std::stop_token& stop) const {
  const auto show = [&](Json object) {
    try {
      each(object);
    } catch (const BadInput& error) {
      log::warn("cannot read", {{"kind", kind_},
                                {"configMap", object["metadata"]["name"].string()},
                                {"error", error.what()}});
    }
  };
  for (int failures = 0; !stop.stop_requested(); ++failures) {
    const std::string problem =
        kube::list_all(client_, collection() + select_by_name(name), show, stop).problem;
    if (problem.empty()) return true;
    if (!sleep_for(backoff(failures, 100ms, 3s), stop)) break;
    metrics_.record_watch_failure(collection());
    log::warn("cannot list", {{"collection", collection()}, {"error", problem}});
  }
  return false;
}

bool ConfigMapStore::read_once(const std::string& name, const std::function<void(Json)>& each,
                               Duration timeout, const std::stop_token& stop) const {
  kube::Call call = kube::Call::get(collection() + select_by_name(name));
  call.timeout = timeout;
  call.waits_out_throttling = false;
  const kube::Reply reply = client_.send(call, stop);
  try {
    if (!reply.ok()) throw BadInput("{}", reply.error());
    const JsonDocument list(reply.body);
    for (const Json object : list.root()["items"].items()) each(object);
    return true;
  } catch (const BadInput& error) {
    if (stop.stop_requested()) return false;
    log::warn("cannot read", {{"kind", kind_}, {"configMap", name}, {"error", error.what()}});
    return false;
  }
}

bool ConfigMapStore::save(const std::string& name, std::string object, Duration timeout,
                          const std::stop_token& stop) const {
  kube::Call call =
      kube::Call::apply(kube::object_path(ns_, "configmaps", name), std::move(object));
  call.timeout = timeout;
  call.waits_out_throttling = false;
  const kube::Reply reply = client_.send(call, stop);
  metrics_.record_write(kind_, reply.ok() ? "done" : "refused");
  if (!reply.ok() && !stop.stop_requested()) {
    log::warn("cannot save", {{"kind", kind_}, {"configMap", name}, {"error", reply.error()}});
  }
  return reply.ok();
}

bool ConfigMapStore::remove(const std::string& name, Duration timeout,
                            const std::stop_token& stop) const {
  kube::Call call{"DELETE", kube::object_path(ns_, "configmaps", name)};
  call.timeout = timeout;
  const kube::Reply reply = client_.send(call, stop);
  if (reply.ok() || reply.status == 404) return true;
  log::warn("cannot remove", {{"kind", kind_}, {"configMap", name}, {"error", reply.error()}});
  return false;
}

}  // namespace weft
