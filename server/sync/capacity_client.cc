#include "server/sync/capacity_client.h"

#include "codec/k8s/scale_up.h"

namespace weft {
namespace {

constexpr std::string_view kCapacityWrite = "capacity";

std::string templates_of(const CapacityRequest& request) {
  return "/api/v1/namespaces/" + kube::escape(request.ns) + "/podtemplates";
}

}  // namespace

CapacityClient::CapacityClient(kube::Client& client, Loop& loop, Metrics& metrics,
                               std::string scheduler_name)
    : sender_(client, metrics), scheduler_name_(std::move(scheduler_name)) {
  const auto remove = [&loop](const kube::ObjectId& id) {
    loop.post([uid = id.uid](Scheduler& scheduler, Time now) {
      scheduler.edit_capacity_requests(now).forget(uid);
    });
  };
  for (const CapacityApi api : kCapacityApis) {
    const auto upsert = [this, &loop, api](Json object) {
      auto request = decode_capacity_request(api, object, scheduler_name_);
      if (!request) return;
      loop.post([request = *std::move(request)](Scheduler& scheduler, Time now) {
        scheduler.edit_capacity_requests(now).observe(request, now);
      });
    };
    const auto settle = [&loop, api](bool is_served) {
      loop.post([api, is_served](Scheduler& scheduler, Time now) {
        scheduler.edit_capacity_requests(now).set_served(api, is_served);
      });
    };
    watchers_.emplace_back(
        client, capacity_collection(api),
        kube::Listener{upsert, remove, [settle] { settle(/*is_served=*/true); },
                       [&metrics, api] { metrics.record_watch_failure(capacity_collection(api)); },
                       [settle] { settle(/*is_served=*/false); }});
  }
}

void CapacityClient::write(CapacityWrite write) {
  writer_.submit([this, write = std::move(write)](const std::stop_token& stop) {
    write.is_deletion ? remove(write.request, stop) : create(write.request, stop);
  });
}

// The autoscaler fails a request whose templates are missing, so they come first.
void CapacityClient::create(const CapacityRequest& request, const std::stop_token& stop) {
  for (std::size_t i = 0; i < request.pod_sets.size(); ++i) {
    const kube::Reply reply = sender_.send(
        kCapacityWrite,
        kube::Call::post(templates_of(request), encode_pod_template(request, i, scheduler_name_)),
        stop);
    if (!reply.ok() && reply.status != 409) return;
  }
  sender_.send(kCapacityWrite,
               kube::Call::post(capacity_collection(request.api, kube::escape(request.ns)),
                                encode_capacity_request(request, scheduler_name_)),
               stop);
}

// The request goes last, since only it shows that something is left to delete.
void CapacityClient::remove(const CapacityRequest& request, const std::stop_token& stop) {
  const auto erase = [&](const std::string& collection, const std::string& name) {
    const kube::Call call{"DELETE", collection + '/' + kube::escape(name)};
    return !sender_.send(kCapacityWrite, call, stop).is_worth_a_retry();
  };
  for (std::size_t i = 0; i < request.pod_sets.size(); ++i) {
    if (!erase(templates_of(request), name_pod_template(request, i))) return;
  }
  erase(capacity_collection(request.api, kube::escape(request.ns)), request.name);
}

}  // namespace weft
