#include "server/sync/object_editor.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/text.h"

namespace weft {

kube::Reply ObjectEditor::send(const kube::Call& call, const std::stop_token& stop) {
  kube::Reply reply = client_.send(call, stop);
  if (call.method == "GET") return reply;
  const std::string_view failure = reply.is_refusal() ? "refused" : "unclear";
  metrics_.record_write("job", reply.ok() ? "done" : failure);
  if (!reply.ok()) {
    const bool is_routine = reply.status == 404 || reply.status == 409;
    log::write(is_routine ? log::Level::debug : log::Level::warning, "a write failed",
               {{"kind", "job"}, {"path", call.path}, {"error", reply.error()}});
  }
  return reply;
}

kube::Reply ObjectEditor::edit(const std::string& path, const Change& change,
                               const std::stop_token& stop) {
  const std::scoped_lock lock(edit_mutex_);
  kube::Reply reply = send(kube::Call::get(path), stop);
  if (!reply.ok()) return reply;
  const JsonDocument object(reply.body);
  JsonValue patch = change(object.root());
  if (patch.is_null()) return reply;
  patch["metadata"]["resourceVersion"] = object.root()["metadata"]["resourceVersion"].text();
  return send(kube::Call::merge_patch(path, to_text(patch)), stop);
}

std::string path_of_owner(const std::string& ns, const OwnerRef& owner) {
  return fmt::format("/apis/{}/namespaces/{}/{}s/{}", owner.api_version, kube::escape(ns),
                     to_lower(owner.kind), kube::escape(owner.name));
}

}  // namespace weft
