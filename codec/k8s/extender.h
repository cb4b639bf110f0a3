// The bodies of kube-scheduler's calls to an extender, and of the replies. The decoders throw
// BadInput.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "placement/model/pod_spec.h"

namespace weft {

// A call to filter or prioritize. It points into the document that it was read from.
struct ExtenderArgs {
  PodSpec pod;
  std::vector<std::string> node_names;
  // True if the call has only node names (nodeCacheCapable). The reply must use the same form.
  bool by_name = true;
  std::vector<Json> nodes;  // If not by_name, the Node objects, in the order of node_names.
};

ExtenderArgs decode_extender_args(Json body, std::string_view scheduler_name);

std::string encode_pass_all(const ExtenderArgs& args);
std::string encode_pass_one(const ExtenderArgs& args, std::string_view node);
std::string encode_pass_none(const ExtenderArgs& args, std::string_view reason);
std::string encode_scores(const ExtenderArgs& args, std::span<const int> scores);

struct BindArgs {
  PodRef pod;
  std::string node;
};

BindArgs decode_bind_args(Json body);

// Encodes the reply to bind, where an empty error means that the pod is bound. The same body is
// used when any other call is rejected.
std::string encode_error(std::string_view error);

// Answers the preempt call. weft picks victims for its own pods, so it vetoes all of
// kube-scheduler's candidates for them. For other schedulers' pods, it returns the proposed victims
// unchanged.
std::string answer_preemption(Json body, std::string_view scheduler_name);

}  // namespace weft
