#include "server/api/workload_gauges.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "history/history.h"
#include "history/timestamps.h"

namespace weft {
namespace {

constexpr Duration kShownAfterEnd = 1h;

// The evicted, the waiting, the running and the other ended workloads take turns, so that a flood
// of one kind cannot hide the rest. Within a kind, those with the most GPUs go first.
std::vector<const History::Entry*> choose_workloads(const History& history, std::size_t most,
                                                    Time now, std::size_t& omitted) {
  std::array<std::vector<const History::Entry*>, 4> kinds;
  for (const auto& [id, entry] : history.entries()) {
    if (entry.ended < now - kShownAfterEnd) continue;
    auto& [evicted, waiting, running, ended] = kinds;
    auto& live = entry.state == Record::WAITING ? waiting : running;
    auto& unharmed = entry.ended == kNever ? live : ended;
    (entry.was_evicted ? evicted : unharmed).push_back(&entry);
    ++omitted;
  }
  for (std::vector<const History::Entry*>& kind : kinds) {
    const auto last = kind.begin() + static_cast<std::ptrdiff_t>(std::min(most, kind.size()));
    // The oldest live ones keep their series. Of those that ended, the latest matter most.
    std::ranges::partial_sort(kind, last, {}, [](const History::Entry* entry) {
      return std::tuple(-entry->gpus, -entry->ended.time_since_epoch(), entry->submitted, entry);
    });
  }
  std::vector<const History::Entry*> chosen;
  for (std::size_t rank = 0; chosen.size() < most && omitted > 0; ++rank) {
    for (const std::vector<const History::Entry*>& kind : kinds) {
      if (rank >= kind.size() || chosen.size() == most) continue;
      chosen.push_back(kind[rank]);
      --omitted;
    }
  }
  return chosen;
}

// Since the workload was submitted, or since it last had to wait again.
Duration measure_wait(const Record& record, Time now) {
  const auto& steps = record.steps();
  const auto find_start_from = [&](const auto& step) {
    return std::find_if(step, steps.rend(),
                        [](const v1::Step& each) { return each.kind() == v1::Step::STARTED; });
  };
  Time until = record.has_ended() ? time_of(record.ended()) : now;
  auto previous_start = find_start_from(steps.rbegin());
  if (previous_start != steps.rend() && record.state() != Record::WAITING) {
    until = time_of(previous_start->time());
    previous_start = find_start_from(previous_start + 1);
  }
  if (previous_start == steps.rend()) return std::max(until - time_of(record.submitted()), 0ms);
  const auto next_step = previous_start.base();
  return next_step == steps.end() ? 0ms : std::max(until - time_of(next_step->time()), 0ms);
}

std::string list_models(const Record& record) {
  std::set<std::string_view> models;
  for (const v1::PodRecord& pod : record.pods()) {
    if (!pod.model().empty()) models.insert(pod.model());
  }
  return fmt::to_string(fmt::join(models, ","));
}

Gauges::Labels name_with(const Record& record, const Gauges::Labels& more) {
  // A workload that has no owner stands for itself, so that one label can select any job.
  const std::string itself = (record.is_gang() ? "gang/" : "pod/") + record.name();
  Gauges::Labels labels = {{"namespace", record.namespace_()},
                           {"workload", record.name()},
                           {"owner", record.owner().empty() ? itself : record.owner()},
                           {"queue", record.queue()}};
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

void add_status(Gauges& gauges, const Record& record, Time now) {
  gauges.add("workload_state",
             "1 for the workload's state, with the reason if it waits or was evicted.", 1,
             name_with(record, {{"state", std::string(name_state(record.state()))},
                                {"reason", std::string(find_reason(record))}}));
  gauges.add("workload_gpus", "The most GPUs that the workload has asked for at one time.",
             record.gpus(), name_with(record, {}));
  gauges.add("workload_wait_seconds",
             "How long the workload has waited, or how long it waited for its last start.",
             measure_wait(record, now) / 1s, name_with(record, {}));
  const v1::Step* start = find_last_step(record, v1::Step::STARTED);
  if (start == nullptr || record.state() == Record::WAITING) return;
  const char* more = start->nodes_size() < start->node_count() ? ",..." : "";
  gauges.add(
      "workload_nodes", "The number of nodes of the workload's last start.", start->node_count(),
      name_with(record, {{"nodes", fmt::format("{}{}", fmt::join(start->nodes(), ","), more)},
                         {"domain", start->domain()},
                         {"locality", start->locality()},
                         {"model", list_models(record)}}));
}

void add_eviction(Gauges& gauges, const Record& record, const v1::Step& eviction) {
  gauges.add("workload_eviction_timestamp_seconds",
             "When the workload was last evicted, with the reason and for whom.",
             eviction.time().seconds(),
             name_with(record, {{"reason", eviction.reason()},
                                {"evicted_for", eviction.evicted_for().name()},
                                {"evicted_for_namespace", eviction.evicted_for().namespace_()},
                                {"evicted_for_queue", eviction.evicted_for_queue()}}));
}

}  // namespace

MetricFamilies to_gauges(const History& history, std::size_t most, Time now) {
  std::size_t omitted = 0;
  std::vector<const History::Entry*> chosen = choose_workloads(history, most, now, omitted);
  // Of workloads with one name, the latest gives the status, and the latest evicted the eviction.
  std::ranges::sort(chosen, std::greater(), [](const History::Entry* entry) {
    return std::pair(entry->ended, entry->submitted);
  });
  std::set<std::pair<std::string, std::string>> have_status;
  std::set<std::pair<std::string, std::string>> have_eviction;
  Gauges gauges;
  for (const History::Entry* entry : chosen) {
    const Record record = entry->read();
    const std::pair name(record.namespace_(), record.name());
    if (have_status.insert(name).second) add_status(gauges, record, now);
    const v1::Step* eviction = find_last_step(record, v1::Step::EVICTED);
    if (eviction != nullptr && have_eviction.insert(name).second) {
      add_eviction(gauges, record, *eviction);
    }
  }
  gauges.add("omitted_workloads", "Workloads that have no series, because of --workload-series.",
             omitted);
  gauges.add("history_records", "The workloads in the history.", history.entries().size());
  gauges.add("history_bytes", "The size of their records, before compression.", history.bytes());
  gauges.add("history_gaps", "Pages of the history that this leader could not read.",
             history.gaps().size());
  gauges.add("history_unrecorded", "How often this leader has found no room for a new record.",
             history.count_unrecorded());
  return std::move(gauges).take();
}

}  // namespace weft
