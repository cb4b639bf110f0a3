// The ConfigMaps that weft alone writes, and reads once at the start of a term. Failures are logged
// and counted. Thread-safe.
#pragma once

#include <functional>
#include <string>

#include "base/json.h"
#include "kube/client.h"
#include "server/api/metrics.h"

namespace weft {

class ConfigMapStore {
 public:
  // `kind` names the ConfigMaps' contents in logs and metrics.
  ConfigMapStore(kube::Client& client, Metrics& metrics, std::string ns, std::string kind)
      : client_(client), metrics_(metrics), ns_(std::move(ns)), kind_(std::move(kind)) {}

  // Calls `each` for the ConfigMap called `name`, or for every ConfigMap in the namespace if `name`
  // is empty. A failed list is retried, so `each` may see an object more than once. An object for
  // which `each` throws BadInput is skipped. Returns false only if stopped.
  bool read(const std::string& name, const std::function<void(Json)>& each,
            const std::stop_token& stop) const;
  // The same with a single try, which must end within `timeout`. Returns false if that fails.
  bool read_once(const std::string& name, const std::function<void(Json)>& each, Duration timeout,
                 const std::stop_token& stop) const;
  bool save(const std::string& name, std::string object, Duration timeout,
            const std::stop_token& stop) const;
  bool remove(const std::string& name, Duration timeout, const std::stop_token& stop) const;

 private:
  std::string collection() const;

  kube::Client& client_;
  Metrics& metrics_;
  const std::string ns_;
  const std::string kind_;
};

}  // namespace weft
