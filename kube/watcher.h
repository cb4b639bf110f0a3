// Keeps a listener up to date with one collection: lists it, watches it, resumes a broken watch,
// and lists again when the server can no longer resume.
#pragma once

#include <functional>
#include <string>
#include <thread>
#include <unordered_map>

#include "base/json.h"
#include "kube/client.h"

namespace weft::kube {

struct ObjectId {
  std::string uid;
  std::string ns;
  std::string name;
};

// Called on the watcher's thread, in the server's order. After a fresh list the removals that were
// missed come last, so a name's new object can come before the removal of its old one.
struct Listener {
  // May throw BadInput, which is logged and stops nothing.
  std::function<void(Json object)> upsert;
  std::function<void(const ObjectId& id)> remove;
  // After each complete list.
  std::function<void()> listed;
  // Optional. After a list or a watch that failed.
  std::function<void()> failed;
  // Optional. If given, a collection that is not served or not allowed is no failure: this is
  // called instead, and it is asked for again, ever more seldom, up to once in a minute or two.
  std::function<void()> unavailable;
};

class Watcher {
 public:
  // `collection` is a path such as "/api/v1/pods", which may have a selector. It runs until it is
  // destroyed.
  Watcher(Client& client, std::string_view collection, Listener listener);

 private:
  struct Known {
    std::string ns;
    std::string name;
    int last_list = 0;
  };

  // These return what went wrong, or nothing. `version_` is empty when a list is needed.
  void run(const std::stop_token& stop);
  std::optional<std::string> list(const std::stop_token& stop);
  std::optional<std::string> watch(const std::stop_token& stop);
  std::optional<std::string> handle_event(std::string_view line);
  void upsert(Json object);

  Client& client_;
  const std::string collection_;
  const Listener listener_;
  std::string version_;
  std::unordered_map<std::string, Known> known_;  // By UID.
  int lists_ = 0;
  bool unavailable_ = false;
  std::jthread thread_;
};

}  // namespace weft::kube
