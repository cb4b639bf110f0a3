#include "server/sync/config_map_store.h"

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "kube/list.h"

namespace weft {

bool ConfigMapStore::read(const std::string& name, const std::function<void(Json)>& each,
                          const std::stop_token& stop) const {
  const std::string collection = fmt::format("/api/v1/namespaces/{}/configmaps", kube::escape(ns_));
  const std::string query =
      name.empty() ? "" : "?fieldSelector=" + kube::escape("metadata.name=" + name);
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
    const std::string problem = kube::list_all(client_, collection + query, show, stop).problem;
    if (problem.empty()) return true;
    if (!sleep_for(backoff(failures, 100ms, 3s), stop)) break;
    metrics_.record_watch_failure(collection);
    log::warn("cannot list", {{"collection", collection}, {"error", problem}});
  }
  return false;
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

void ConfigMapStore::remove(const std::string& name, const std::stop_token& stop) const {
  const kube::Reply reply =
      client_.send({"DELETE", kube::object_path(ns_, "configmaps", name)}, stop);
  if (!reply.ok() && reply.status != 404) {
    log::warn("cannot remove", {{"kind", kind_}, {"configMap", name}, {"error", reply.error()}});
  }
}

}  // namespace weft
