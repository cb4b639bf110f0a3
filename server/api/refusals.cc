#include "server/api/refusals.h"

#include <algorithm>
#include <utility>

namespace weft {

Refusals::Reply Refusals::encode_for_all_nodes(const ExtenderArgs& args, std::string_view reason) {
  const std::shared_ptr<const VerdictTable::NodeNames> names = verdicts_.node_names();
  if (!std::ranges::all_of(args.node_names,
                           [&](const auto& each) { return names->contains(each); })) {
    return std::make_shared<std::string>(encode_pass_none(args, reason));
  }
  const std::scoped_lock lock(mutex_);
  if (std::exchange(names_, names) != names) replies_.clear();
  Reply& reply = replies_[{reason, args.by_name}];
  if (!reply) {
    reply = std::make_shared<std::string>(encode_pass_none(
        {.node_names = {names->begin(), names->end()}, .by_name = args.by_name}, reason));
  }
  return reply;
}

}  // namespace weft
