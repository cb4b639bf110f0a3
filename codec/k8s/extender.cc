#include "codec/k8s/extender.h"

#include "base/errors.h"
#include "base/json_stream.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/pod.h"

namespace weft {
namespace {

Json required(Json object, std::string_view key) {
  const Json value = object[key];
  if (!value || (value.is_text() && value.text().empty())) {
    throw BadInput("{} is missing", quote(key));
  }
  return value;
}

// Each node is copied into the reply as the JSON text that arrived, which avoids building a JSON
// tree for thousands of nodes.
template <typename Passes>
std::string encode_filter_result(const ExtenderArgs& args, const Passes& passes,
                                 std::string_view reason) {
  JsonStream out;
  const auto write_passed = [&] {
    for (std::size_t i = 0; i < args.node_names.size(); ++i) {
      if (!passes(args.node_names[i])) continue;
      args.by_name ? out.string(args.node_names[i]) : out.encoded(args.nodes[i].dump());
    }
  };
  const auto write_failed = [&] {
    if (reason.empty()) return;
    const std::string because = to_text(fmt::format("{}{}", keys::kSignature, reason));
    for (const std::string& name : args.node_names) {
      if (!passes(name)) out.string(name).encoded(because);
    }
  };
  out.object([&] {
    if (args.by_name) {
      out.string("NodeNames").array(write_passed);
    } else {
      out.string("Nodes").object([&] { out.string("items").array(write_passed); });
    }
    out.string("FailedAndUnresolvableNodes").object(write_failed);
    out.string("Error").string("");
  });
  return std::string(out.text());
}

}  // namespace

ExtenderArgs decode_extender_args(Json body, std::string_view scheduler_name) {
  const Json pod = required(body, "Pod");
  ExtenderArgs args{.pod = in_context("Pod", [&] {
                      required(pod, "metadata");
                      return decode_pod(pod, scheduler_name);
                    })};
  if (body["NodeNames"]) {
    args.node_names = body["NodeNames"].strings();
    return args;
  }
  if (!body["Nodes"]) throw BadInput(R"(both "NodeNames" and "Nodes" are missing)");
  args.by_name = false;
  args.nodes = body["Nodes"]["items"].items();
  for (const Json node : args.nodes) {
    args.node_names.push_back(
        in_context("Nodes", [&] { return required(node["metadata"], "name").string(); }));
  }
  return args;
}

std::string encode_pass_all(const ExtenderArgs& args) {
  return encode_filter_result(args, [](const std::string&) { return true; }, "");
}

std::string encode_pass_one(const ExtenderArgs& args, std::string_view node) {
  return encode_filter_result(args, [&](const std::string& name) { return name == node; }, "");
}

std::string encode_pass_none(const ExtenderArgs& args, std::string_view reason) {
  return encode_filter_result(args, [](const std::string&) { return false; }, reason);
}

std::string encode_scores(const ExtenderArgs& args, std::span<const int> scores) {
  JsonValue list = JsonValue::array();
  for (std::size_t i = 0; i < scores.size(); ++i) {
    list.push_back({{"Host", args.node_names[i]}, {"Score", scores[i]}});
  }
  return to_text(list);
}

BindArgs decode_bind_args(Json body) {
  for (const std::string_view key : {"PodNamespace", "PodName"}) {
    const std::string_view name = required(body, key).text();
    if (name.starts_with('.') || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") !=
                                     std::string_view::npos) {
      throw BadInput("{}: {} is not a Kubernetes name", quote(key), quote(name));
    }
  }
  return {.pod = {.uid = required(body, "PodUID").string(),
                  .ns = required(body, "PodNamespace").string(),
                  .name = required(body, "PodName").string()},
          .node = required(body, "Node").string()};
}

std::string encode_error(std::string_view error) {
  return to_text({{"Error", error.empty() ? "" : fmt::format("{}{}", keys::kSignature, error)}});
}

std::string answer_preemption(Json body, std::string_view scheduler_name) {
  const bool ours = required(body, "Pod")["spec"]["schedulerName"].text() == scheduler_name;
  const bool by_uid = !body["NodeNameToMetaVictims"].members().empty();
  // This type sorts its keys. Keeping them in insertion order would take quadratic time.
  nlohmann::json kept = nlohmann::json::object();
  for (const auto& [node, victims] :
       body[by_uid ? "NodeNameToMetaVictims" : "NodeNameToVictims"].members()) {
    nlohmann::json pods;
    for (const Json pod : victims["Pods"].items()) {
      pods.push_back(
          {{"UID", (by_uid ? required(pod, "UID") : required(pod["metadata"], "uid")).text()}});
    }
    // kube-scheduler treats a node with no victims as an error.
    if (ours || pods.empty()) continue;
    kept[std::string(node)] = {{"Pods", std::move(pods)},
                               {"NumPDBViolations", victims["NumPDBViolations"].integer()}};
  }
  return nlohmann::json{{"NodeNameToMetaVictims", std::move(kept)}}.dump();
}

}  // namespace weft
