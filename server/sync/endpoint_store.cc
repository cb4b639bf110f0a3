#include "server/sync/endpoint_store.h"

#include "base/clock.h"

namespace weft {
namespace {

constexpr Duration kCheckPeriod = 5s;
// An unchanged endpoint is saved again this often, in case someone deleted the ConfigMap.
constexpr Duration kRefreshPeriod = 5min;

}  // namespace

EndpointStore::EndpointStore(kube::Client& client, Metrics& metrics, const Installation& names,
                             std::function<Endpoint()> endpoint)
    : store_(client, metrics, names.ns, "endpoint"),
      name_(Endpoint::name_for(names.scheduler)),
      endpoint_(std::move(endpoint)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void EndpointStore::run(const std::stop_token& stop) {
  std::string published;
  Time due_at;
  int failures = 0;
  do {
    std::string wanted = encode_endpoint(endpoint_(), name_);
    if (wanted == published && steady_now() < due_at) continue;
    published = std::move(wanted);
    failures = store_.save(name_, published, 30s, stop) ? 0 : failures + 1;
    due_at =
        steady_now() + (failures == 0 ? kRefreshPeriod : backoff(failures - 1, 1s, kRefreshPeriod));
  } while (sleep_for(kCheckPeriod, stop));
}

}  // namespace weft
