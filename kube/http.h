// One call to the API server, and its answer.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace weft::kube {

struct Call {
  std::string method = "GET";
  std::string path;  // With its query, already escaped.
  std::string body;
  std::string content_type = "application/json";
  Duration timeout = 65s;  // Just over the API server's own.
  bool waits_out_throttling = true;
  // If set, gets the body of a 200 as it arrives, and returns false to hang up.
  std::function<bool(std::string_view)> stream;
  // If set, it is asked before anything is sent and while the call lasts, and false ends the call.
  std::function<bool()> goes_on;

  static Call get(std::string path) { return {.path = std::move(path)}; }
  static Call post(std::string path, std::string body) {
    return {"POST", std::move(path), std::move(body)};
  }
  static Call merge_patch(std::string path, std::string body) {
    return {"PATCH", std::move(path), std::move(body), "application/merge-patch+json"};
  }
  // Lists such as conditions are merged by their keys.
  static Call strategic_patch(std::string path, std::string body) {
    return {"PATCH", std::move(path), std::move(body), "application/strategic-merge-patch+json"};
  }
  // Creates the object, or sets these fields of it.
  static Call apply(const std::string& path, std::string body) {
    return {"PATCH", path + "?fieldManager=weft&force=true", std::move(body),
            "application/apply-patch+yaml"};
  }
};

struct Reply {
  int status = 0;  // 0: there was no whole answer, and `failure` says why.
  std::string body;
  std::string failure;
  std::optional<Duration> retry_after;
  std::optional<Time> date;  // By the server's clock, rounded down to a second.

  bool ok() const { return status >= 200 && status < 300; }
  // A 429 for the server's load, and not a disruption budget's.
  bool is_throttled() const;
  // The call was certainly not carried out, and repeating it would not help.
  bool is_refusal() const {
    return status >= 400 && status < 500 && status != 408 && status != 409 && status != 429;
  }
  bool is_worth_a_retry() const { return !ok() && !is_refusal(); }
  // For a log line or an Event.
  std::string error() const;
};

// For one segment of a path, or one value in a query.
std::string escape(std::string_view text);

// "/api/v1/namespaces/NS/RESOURCE/NAME", escaped.
std::string object_path(std::string_view ns, std::string_view resource, std::string_view name);

}  // namespace weft::kube
