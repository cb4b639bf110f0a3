// The agent's calls to the API server. They throw BadInput. Safe from any thread.
#pragma once

#include "agent/node_pods.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "base/log.h"
#include "kube/watcher.h"

namespace weft {

// In a merge patch, null removes the key.
inline JsonValue or_removal(const std::string& text) {
  return text.empty() ? JsonValue() : JsonValue(text);
}

class NodeApi {
 public:
  NodeApi(kube::Config config, const std::string& node)
      : client_(std::move(config)), name_(kube::escape(node)) {}

  JsonDocument get_node() { return send(kube::Call::get("/api/v1/nodes/" + name_)); }

  void patch_node(std::string patch) {
    send(kube::Call::merge_patch("/api/v1/nodes/" + name_, std::move(patch)));
  }

  // An empty `value` removes the annotation.
  void annotate_node(std::string_view key, const std::string& value) {
    patch_node(to_text({{"metadata", {{"annotations", {{key, or_removal(value)}}}}}}));
  }

  // `observe` is called on the watcher's thread with each version of the node.
  std::unique_ptr<kube::Watcher> watch_node(std::function<void(Json)> observe) {
    const auto warn = [] {
      log::warn(
          "the agent may not watch its node, so it answers weft late and no pod here is evicted as "
          "idle");
    };
    return std::make_unique<kube::Watcher>(client_,
                                           "/api/v1/nodes?fieldSelector=metadata.name%3D" + name_,
                                           kube::Listener{.upsert = std::move(observe),
                                                          .remove = [](const kube::ObjectId&) {},
                                                          .listed = [] {},
                                                          .unavailable = warn});
  }

  // Afresh each time: a watch could be behind the kubelet's.
  std::vector<NodePod> list_pods() {
    const JsonDocument list =
        send(kube::Call::get("/api/v1/pods?fieldSelector=spec.nodeName%3D" + name_));
    return decode_node_pods(list.root());
  }

 private:
  JsonDocument send(kube::Call call) {
    call.timeout = 5s;
    const kube::Reply reply = client_.send(call);
    if (!reply.ok()) throw BadInput("{} {}: {}", call.method, call.path, reply.error());
    return JsonDocument(reply.body);
  }

  kube::Client client_;
  const std::string name_;
};

}  // namespace weft
