#include "history/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "history/page_log.h"
#include "history/shape.h"
#include "history/timestamps.h"

namespace weft {

LivePods list_live_pods(const History& history) {
  LivePods live;
  for (const auto& [id, entry] : history.entries()) {
    if (entry.ended != kNever) continue;
    const Record record = entry.read();
    for (const v1::PodRecord& pod : record.pods()) {
      if (pod.has_ended()) continue;
      live.uids.push_back(pod.uid());
      const v1::PodShape& shape = record.shapes(pod.shape());
      if (pod.has_bound() && !shape.queue().empty()) live.terms[pod.uid()] = read_terms(shape, pod);
    }
  }
  return live;
}

// As in the scheduler, a run is that of the pod with GPUs that ended last.
RuntimeHistory learn_runtimes(const History& history) {
  std::map<std::pair<Time, std::string_view>, const History::Entry*> in_order;
  for (const auto& [id, entry] : history.entries()) {
    if (entry.state == Record::SUCCEEDED || entry.state == Record::FAILED) {
      in_order[{entry.ended, id}] = &entry;
    }
  }
  RuntimeHistory runtimes;
  for (const auto& [when, entry] : in_order) {
    const Record record = entry->read();
    const auto gpus_of = [&](const v1::PodRecord& pod) {
      return record.shapes(pod.shape()).gpus();
    };
    const auto last = std::ranges::max_element(record.pods(), {}, [&](const v1::PodRecord& pod) {
      const bool has_finished =
          pod.outcome() == v1::PodRecord::SUCCEEDED || pod.outcome() == v1::PodRecord::FAILED;
      return std::tuple(has_finished && pod.has_bound(), gpus_of(pod) > 0, time_of(pod.ended()));
    });
    if (last == record.pods().end() || !last->has_bound() || !last->has_ended()) continue;
    runtimes.add({record.namespace_(), record.owner(), gpus_of(*last), record.minimum()},
                 std::max(time_of(last->ended()) - time_of(last->bound()), Duration()));
  }
  return runtimes;
}

std::unique_ptr<History> load_history(const ListObjects& list, const Installation& weft) {
  auto history = std::make_unique<History>();
  PageLog log(*history);
  const PageFormat format(weft);
  const bool is_listed = list(weft.config_maps(), [&](Json object) {
    if (const auto slot = format.slot_named(object["metadata"]["name"].text())) {
      log.add_stored(object, *slot);
    }
  });
  if (!is_listed) {
    history->note_gap(fmt::format(
        "cannot list ConfigMaps in namespace {}, where the history is stored", weft.ns));
  }
  for (const auto& [slot, error] : log.restore()) {
    history->note_gap(describe_gap(format.name_of(slot), error));
  }
  return history;
}

std::string describe_gap(const std::string& config_map, const std::string& error) {
  return fmt::format("the history lacks the records in ConfigMap {}: {}", config_map, error);
}

}  // namespace weft
