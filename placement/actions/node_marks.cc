#include "placement/actions/node_marks.h"

#include <utility>

namespace weft {

void NodeMarks::observe(const std::string& node, ScaleDownMark mark) {
  const auto known = marked_.find(node);
  if (mark == (known == marked_.end() ? ScaleDownMark::none : known->second)) return;
  is_unsettled_ = true;
  marked_[node] = mark;
  if (mark == ScaleDownMark::none) marked_.erase(node);
}

std::vector<NodeMark> NodeMarks::review(std::set<std::string> wanted, Time now) {
  std::vector<NodeMark> writes;
  const auto earlier = std::exchange(sent_, {});
  const auto send = [&](const std::string& name, bool keeps) {
    const auto last = earlier.find(name);
    const bool is_on_its_way =
        last != earlier.end() && last->second.first == keeps && now < last->second.second;
    sent_[name] = is_on_its_way ? last->second : std::pair(keeps, now + 30s);
    if (!is_on_its_way) writes.push_back({name, keeps, autoscaler_});
  };
  for (const std::string& name : wanted) {
    if (wanted_.contains(name) && !marked_.contains(name)) send(name, true);
  }
  for (const auto& [name, mark] : marked_) {
    if (mark == ScaleDownMark::ours && !wanted.contains(name)) send(name, false);
  }
  is_unsettled_ = !sent_.empty() || wanted != wanted_;
  wanted_ = std::move(wanted);
  return writes;
}

}  // namespace weft
