#include "codec/settings/window_settings.h"

#include <array>
#include <cmath>
#include <map>

#include "base/text.h"
#include "codec/settings/quota_settings.h"

namespace weft {
namespace {

constexpr auto kWindowKeys = std::to_array<std::string_view>(
    {"name", "nodeSelector", "from", "until", "queue", "gpus", "topology"});

std::int64_t read_booked_gpus(const Entry& entry) {
  const double gpus = entry.number(1e7);
  if (gpus < 1 || gpus != std::floor(gpus)) entry.refuse("expected a whole number, at least 1");
  return std::llround(gpus);
}

}  // namespace

Window read_window(const Entry& item, const std::string& document) {
  Window window{
      .from = kNever, .until = kNever, .place = fmt::format("{}: line {}", document, item.line)};
  std::optional<Entry> until;
  for (const Entry& entry : item.members(kWindowKeys)) {
    if (entry.key == "name") window.name = read_name(entry);
    if (entry.key == "nodeSelector") merge_labels(entry, window.selector);
    if (entry.key == "nodeSelector" && window.selector.empty()) {
      entry.refuse("it has no labels; leave it out if the window is for every node");
    }
    if (entry.key == "from") window.from = entry.time();
    if (entry.key == "until") window.until = until.emplace(entry).time();
    if (entry.key == "queue") window.queue = read_name(entry);
    if (entry.key == "gpus") window.gpus = read_booked_gpus(entry);
    if (entry.key == "topology") window.topology = trim(entry.text());
  }
  if (window.name.empty()) item.refuse("a window needs a name");
  if (window.from == kNever || !until) item.refuse("a window needs `from` and `until`");
  if (window.until <= window.from) {
    until->refuse(fmt::format("window {} must end after it starts, but is from {} until {}",
                              quote(window.name), format_seconds(window.from),
                              format_seconds(window.until)));
  }
  if (window.is_booking() != (window.gpus > 0)) {
    item.refuse("a booking needs both `queue` and `gpus`, and maintenance takes neither");
  }
  if (!window.is_booking() && !window.topology.empty()) {
    item.refuse("only a booking takes `topology`; maintenance chooses its nodes by `nodeSelector`");
  }
  return window;
}

void check_windows(std::span<const Window> windows, const QueueTree& queues) {
  std::map<std::string_view, const Window*> by_name;
  for (const Window& window : windows) {
    const auto refuse = [&](const std::string& why) { throw BadInput("{}", window.remark(why)); };
    const auto [first, is_new] = by_name.try_emplace(window.name, &window);
    if (!is_new) refuse("defined twice, first in " + first->second->place);
    if (by_name.size() > kMaxWindows) refuse(fmt::format("the limit is {} windows", kMaxWindows));
    if (!window.is_booking() || queues.find_with_descendants(window.queue)) continue;
    std::vector<std::string_view> names;
    for (const Queue& queue : queues.queues()) names.emplace_back(queue.spec.name);
    const auto near = nearest_word(window.queue, names);
    refuse(fmt::format("queue: there is no queue {}{}", quote(window.queue),
                       near ? fmt::format("; did you mean {}?", quote(*near)) : ""));
  }
}

}  // namespace weft
