#include "server/api/refusals.h"

#include <algorithm>
#include <utility>

namespace weft {

std::string Refusals::encode_for_all_nodes(const ExtenderArgs& args, std::string_view reason) {
  const std::shared_ptr<const VerdictTable::NodeNames> names = verdicts_.node_names();
  if (!std::ranges::all_of(args.node_names,
                           [&](const auto& each) { return names->contains(each); })) {
    return encode_pass_none(args, reason);
  }
  const std::scoped_lock lock(mutex_);
  if (std::exchange(names_, names) != names) replies_.clear();
  std::string& reply = replies_[{reason, args.by_name}];
  if (reply.empty()) {
    reply = encode_pass_none(
        {.node_names = {names->begin(), names->end()}, .by_name = args.by_name}, reason);
  }
  return reply;
}

}  // namespace weft
