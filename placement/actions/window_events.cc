#include "placement/actions/window_events.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace weft {
namespace {

// A list of pods that changes is reported no more often than this.
constexpr Duration kWindowEventPeriod = 10min;
constexpr std::size_t kPodsNamed = 8;

}  // namespace

Time WindowEvents::report(const Window& window, std::span<Pod* const> in_the_way,
                          std::int64_t missing_gpus, Time now) {
  Told& told = told_.try_emplace(window.name, Told{window}).first->second;
  const bool has_opened = window.is_open_at(now) && !told.is_open;
  if (has_opened) told = {.window = window, .is_open = true};
  if (!window.is_booking()) tell_pods(told, in_the_way);

  const std::string summary = summarize(told, in_the_way, missing_gpus);
  if (summary == told.summary && !has_opened) return kNever;
  const bool is_clear = summary.empty();
  if (!is_clear && now < told.next_at) return told.next_at;
  told.summary = summary;
  if (!is_clear) told.next_at = now + kWindowEventPeriod;
  outbox_.add(Event{
      .about = Event::About::config_map,
      .ns = window.source.ns,
      .name = window.source.name,
      .uid = window.source.uid,
      .warning = !is_clear,
      .reason = is_clear ? "WindowClear" : "WindowBlocked",
      .text = is_clear ? fmt::format("No pod is in the way of {}.", window.describe()) : summary});
  return kNever;
}

void WindowEvents::forget_old(Time now) {
  std::erase_if(told_, [&](const auto& each) {
    const Window& window = each.second.window;
    return window.until <= now || std::ranges::count(state_.settings().windows, window) == 0;
  });
}

void WindowEvents::tell_pods(Told& told, std::span<Pod* const> in_the_way) {
  std::set<std::string> pods;
  for (const Pod* pod : in_the_way) {
    pods.insert(pod->uid());
    if (told.pods.contains(pod->uid()) || pod->spec.terminating || pod->is_victim()) continue;
    outbox_.notify(
        pod->spec.ref, "MaintenanceDue",
        fmt::format("This pod's node {} is in {}, and the pod {}. weft does not evict it for that, "
                    "but the maintenance may end it.",
                    state_.cluster()[pod->allocation->node].spec.name, told.window.describe(),
                    told.is_open ? "is still running" : "is not known to end before it"));
  }
  told.pods = std::move(pods);
}

std::string WindowEvents::summarize(const Told& told, std::span<Pod* const> in_the_way,
                                    std::int64_t missing_gpus) const {
  const Window& window = told.window;
  std::vector<std::string> sentences;
  if (missing_gpus > 0) {
    sentences.push_back(fmt::format("The nodes that take pods are {} short for {}.",
                                    count_of(missing_gpus, "GPU"), window.describe()));
  }
  if (in_the_way.empty()) return join(sentences, " ");

  std::map<std::string, NodeId> by_name;
  for (const Pod* pod : in_the_way) by_name[pod->spec.ref.path()] = pod->allocation->node;
  std::vector<std::string> names;
  for (const auto& [name, node] : by_name) {
    if (names.size() == kPodsNamed) {
      names.push_back(fmt::format("and {} more", by_name.size() - kPodsNamed));
      break;
    }
    names.push_back(fmt::format("{} on {}", name, state_.cluster()[node].spec.name));
  }
  std::string_view which = told.is_open ? "still on its nodes" : "not known to end before it";
  if (window.is_booking()) which = "that weft may not evict";
  sentences.push_back(fmt::format("In the way of {}: {} {}: {}.", window.describe(),
                                  count_of(std::ssize(by_name), "pod"), which, join(names, ", ")));
  return join(sentences, " ");
}

}  // namespace weft
