#include "cli/records.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/table.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/workloads.h"
#include "history/timestamps.h"

namespace weft::cli {
namespace {

constexpr std::size_t kMostRecordsInDetail = 3;
constexpr std::size_t kStepIndent = 36;

std::string show_time(bool is_set, const google::protobuf::Timestamp& time) {
  return is_set ? format_seconds(time_of(time)) : "-";
}

std::string show_where(const v1::Step& start, std::size_t most) {
  const std::vector<std::string> nodes(start.nodes().begin(), start.nodes().end());
  return show_some(nodes, static_cast<std::size_t>(start.node_count()), most) +
         (start.domain().empty() ? "" : " in " + start.domain());
}

// "Reclaimed for speech/asr".
std::string show_cause(const v1::Step& eviction) {
  const v1::WorkloadName& preemptor = eviction.evicted_for();
  if (preemptor.name().empty()) {
    const std::string& queue = eviction.evicted_for_queue();
    return queue.empty() ? eviction.reason() : eviction.reason() + " of queue " + queue;
  }
  return fmt::format("{} for {}/{}", eviction.reason(), preemptor.namespace_(), preemptor.name());
}

std::string show_step(const google::protobuf::Timestamp& time, std::string_view what,
                      std::string_view text) {
  return fmt::format("  {}   {:11}{}\n", format_seconds(time_of(time)), what,
                     wrap(text, kStepIndent));
}

std::string show_step(const Record& record, const v1::Step& step) {
  const std::string pods = record.is_gang() ? count_of(step.pods(), "pod") : "";
  if (step.kind() == v1::Step::STARTED) {
    return show_step(step.time(), "Started",
                     trim(fmt::format("{} {}. {}", pods.empty() ? "On" : pods + " on",
                                      show_where(step, 3), step.message())));
  }
  if (step.kind() == v1::Step::EVICTED) {
    return show_step(
        step.time(), "Evicted",
        fmt::format("{}{}: {}", pods.empty() ? "" : pods + ", ", step.reason(), step.message()));
  }
  return show_step(step.time(), "Waited", fmt::format("{}: {}", step.reason(), step.message()));
}

std::string_view describe_outcome(Record::State state) {
  switch (state) {
    case Record::SUCCEEDED: return "It succeeded.";
    case Record::FAILED: return "It failed.";
    case Record::EVICTED: return "Its pods stopped after the eviction, and none has replaced them.";
    case Record::DELETED:
      return "Its pods were deleted, by a user or by a controller that suspended or failed the "
             "job.";
    default: return "It went while no leader was watching, at this time or before.";
  }
}

std::string show_record(const Record& record) {
  std::string out = show_field(record.is_gang() ? "Gang" : "Pod",
                               fmt::format("{}/{}{}", record.namespace_(), record.name(),
                                           record.owner().empty() ? "" : ", of " + record.owner()));
  const v1::Step* eviction = find_last_step(record, v1::Step::EVICTED);
  std::string status =
      fmt::format("{}{}", record.has_ended() ? "Ended: " : "", name_state(record.state()));
  if (eviction != nullptr) {
    status += record.state() == Record::EVICTED
                  ? fmt::format(" ({})", show_cause(*eviction))
                  : fmt::format(", after {}", count_of(record.evictions(), "eviction"));
  }
  out += paint(show_field("Status", status), eviction != nullptr ? Colour::red : Colour::grey);
  if (!record.queue().empty()) {
    out +=
        show_field("Queue", fmt::format("{}, at priority {}", record.queue(), record.priority()));
  }
  out +=
      "History:\n" + show_step(record.submitted(), "Submitted",
                               fmt::format("It asked for {} GPU{}.", format_number(record.gpus()),
                                           record.gpus() == 1 ? "" : "s"));
  if (record.omitted_steps() > 0) {
    out += fmt::format("  ({} of its earlier steps are not kept)\n", record.omitted_steps());
  }
  for (const v1::Step& step : record.steps()) out += show_step(record, step);
  if (record.has_ended()) {
    out += show_step(record.ended(), "Ended", describe_outcome(record.state()));
  }
  return out;
}

}  // namespace

std::string show_records(std::span<const Record* const> records) {
  std::vector<TableRow> rows = {{"NAMESPACE", "NAME", "QUEUE", "GPUS", "STATUS", "SUBMITTED",
                                 "STARTED", "ENDED", "WHERE", "LAST EVICTION"}};
  for (const Record* record : records) {
    const v1::Step* start = find_last_step(*record, v1::Step::STARTED);
    const v1::Step* eviction = find_last_step(*record, v1::Step::EVICTED);
    rows.push_back({record->namespace_(), record->name(), or_dash(record->queue()),
                    format_number(record->gpus()), std::string(name_state(record->state())),
                    show_time(true, record->submitted()),
                    show_time(record->has_started(), record->started()),
                    show_time(record->has_ended(), record->ended()),
                    start != nullptr ? show_where(*start, 1) : "-",
                    eviction != nullptr ? show_cause(*eviction) : "-"});
  }
  return format_table(rows, 0, 2);
}

std::string show_records_in_detail(std::vector<const Record*> records) {
  if (records.size() > kMostRecordsInDetail) {
    std::ranges::stable_partition(records, [](const Record* each) {
      return each->evictions() > 0 || each->state() == Record::FAILED;
    });
  }
  const std::size_t in_detail = std::min(records.size(), kMostRecordsInDetail);
  std::vector<std::string> parts;
  for (const Record* record : std::span(records).first(in_detail)) {
    parts.push_back(show_record(*record));
  }
  if (in_detail < records.size()) {
    parts.push_back(show_records(std::span(records).subspan(in_detail)));
  }
  return join(parts, "\n");
}

}  // namespace weft::cli
