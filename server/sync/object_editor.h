// Reads and changes single objects of other controllers. Thread-safe.
#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/json.h"
#include "base/json_writer.h"
#include "kube/client.h"
#include "placement/model/ownership.h"
#include "server/api/metrics.h"

namespace weft {

class ObjectEditor {
 public:
  // Returns a merge patch for the object, or null if it needs none.
  using Change = std::function<JsonValue(Json object)>;

  ObjectEditor(kube::Client& client, Metrics& metrics) : client_(client), metrics_(metrics) {}

  // It counts the writes, and logs those that fail.
  kube::Reply send(const kube::Call& call, const std::stop_token& stop);
  // Reads the object and patches that very version. Returns the reply to the last call.
  kube::Reply edit(const std::string& path, const Change& change, const std::stop_token& stop);

 private:
  kube::Client& client_;
  Metrics& metrics_;
  std::mutex edit_mutex_;  // The members of one gang would only conflict with each other.
};

std::string path_of_owner(const std::string& ns, const OwnerRef& owner);

}  // namespace weft
