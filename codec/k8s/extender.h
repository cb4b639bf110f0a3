// The bodies of kube-scheduler's calls to an extender, and of the replies. Readers throw BadInput.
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
  bool by_name = true;      // nodeCacheCapable. The reply must take the form of the call.
  std::vector<Json> nodes;  // Otherwise: the objects, in the order of their names.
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

// bind's reply, where empty means bound; and the body of any refusal.
std::string encode_error(std::string_view error);

// weft picks its own victims, so its pods get a veto. Other schedulers' keep theirs.
std::string answer_preemption(Json body, std::string_view scheduler_name);

}  // namespace weft
