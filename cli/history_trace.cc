#include "cli/history_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/table.h"
#include "base/text.h"
#include "cli/trace_members.h"
#include "codec/k8s/keys.h"
#include "sim/common_columns.h"
#include "sim/csv.h"

namespace weft::cli {
namespace {

constexpr auto kTraceColumns = std::to_array<std::string_view>(
    {"job_id",      "submission_time", "duration",   "num_gpu",   "num_pods",
     "min_pods",    "gang_id",         "namespace",  "queue",     "user",
     "priority",    "max_runtime",     "gpu_spec",   "resources", "node_selector",
     "tolerations", "pod_keys",        "last_state", "last_seen", "time_zero"});

// Identical members share a row if they came, and ran, within this much of each other.
constexpr Duration kSameRowWithin = 5s;

// Some identical members of one workload.
struct TraceRow {
  const v1::WorkloadRecord* record = nullptr;
  TraceMember member;
  int minimum = 0;
  std::int64_t pods = 1;

  bool can_take(const TraceRow& next) const {
    return record == next.record && member.shape == next.member.shape &&
           member.state == next.member.state &&
           next.member.submitted - member.submitted <= kSameRowWithin &&
           std::chrono::abs(next.member.duration - member.duration) <= kSameRowWithin;
  }
};

// Only neighbours in time share a row, so that the trace keeps the order of all pods.
std::vector<TraceRow> list_trace_rows(
    const google::protobuf::RepeatedPtrField<v1::WorkloadRecord>& records, Time now) {
  std::vector<TraceRow> pods;
  for (const v1::WorkloadRecord& record : records) {
    const TraceJob job = reduce_to_job(record, now);
    for (const TraceMember& member : job.members) pods.push_back({&record, member, job.minimum});
  }
  std::ranges::stable_sort(pods, {}, [](const TraceRow& pod) {
    const auto& started = pod.record->started();
    return std::tuple(pod.member.submitted, !pod.record->has_started(), started.seconds(),
                      started.nanos(), std::string_view(pod.record->name()));
  });
  std::vector<TraceRow> rows;
  for (const TraceRow& pod : pods) {
    if (rows.empty() || !rows.back().can_take(pod)) {
      rows.push_back(pod);
      continue;
    }
    ++rows.back().pods;
    rows.back().member.last_seen = std::max(rows.back().member.last_seen, pod.member.last_seen);
  }
  return rows;
}

std::string seconds_cell(Duration time) {
  return fmt::format("{}", std::chrono::duration<double>(time).count());
}

std::string text_cell(std::string_view text) {
  // A cell may grow by an apostrophe for each semicolon.
  const std::size_t room =
      sim::Csv::kMaxCellBytes / (text.find(';') == std::string_view::npos ? 1 : 2) - 1;
  std::string line = format_csv({{std::string(clip(printable(text), room))}});
  line.pop_back();
  return line;
}

// The reader removes one leading apostrophe. It would take "total" for a spreadsheet's row of sums.
std::string name_cell(const std::string& name) {
  const std::string word = to_lower(name);
  const bool is_misread = word == "total" || word == "grand total" || word.starts_with('\'');
  return text_cell(is_misread ? '\'' + name : name);
}

// Leaves out the entries that the reader would refuse, so that one odd pod does not spoil the
// trace.
std::string list_cell(std::vector<std::string> entries) {
  std::ranges::sort(entries);
  std::string list;
  for (const std::string& entry : entries) {
    const bool is_plain =
        entry.find_first_of("|;") == std::string::npos && printable(entry) == entry;
    if (entry.empty() || !is_plain || list.size() + entry.size() + 2 > sim::Csv::kMaxCellBytes) {
      continue;
    }
    list += (list.empty() ? "" : "|") + entry;
  }
  return text_cell(list);
}

std::string pairs_cell(const std::map<std::string, std::string>& pairs) {
  std::vector<std::string> entries;
  entries.reserve(pairs.size());
  for (const auto& [name, value] : pairs) entries.push_back(name + '=' + value);
  return list_cell(std::move(entries));
}

std::int64_t count_whole_gpus(const v1::PodShape& shape) {
  for (const std::string_view name : {keys::kAmdGpu, keys::kNvidiaGpu}) {
    const auto found = shape.resources().find(std::string(name));
    if (found != shape.resources().end() && found->second > 0) return found->second;
  }
  return 0;
}

std::string resources_cell(const v1::PodShape& shape) {
  constexpr std::int64_t kMib = 1 << 20;
  std::map<std::string, std::string> quantities;
  for (const auto& [name, amount] : shape.resources()) {
    if (amount <= 0 || name == keys::kNvidiaGpu || name == "pods") continue;
    std::string& text = quantities[name] = std::to_string(amount);
    if (name == "cpu") text = amount % 1000 == 0 ? std::to_string(amount / 1000) : text + 'm';
    if (name != "cpu" && amount % kMib == 0) text = fmt::format("{}Mi", amount / kMib);
  }
  return pairs_cell(quantities);
}

std::string keys_cell(const v1::WorkloadRecord& record, const v1::PodShape& shape) {
  std::map<std::string, std::string> pod_keys(shape.keys().begin(), shape.keys().end());
  pod_keys.insert({{"require-locality", shape.require_locality()},
                   {"require-topology", record.require_topology()},
                   {"prefer-topology", record.prefer_topology()},
                   {"preemptible", record.preemptible()}});
  // No valid value of these keys has an equals sign, and the reader would refuse one.
  std::erase_if(pod_keys, [](const auto& key) {
    return key.second.empty() ||
           (key.first != "parallelism" && key.second.find('=') != std::string::npos);
  });
  return pairs_cell(pod_keys);
}

// The cells up to, but without, time_zero.
TableRow list_trace_cells(const TraceRow& row, std::size_t gang_id, Time zero) {
  constexpr std::int32_t kLowestPriority = -2'000'000'000;
  const v1::WorkloadRecord& record = *row.record;
  const v1::PodShape& shape = record.shapes(row.member.shape);
  const double runtime = std::min<double>(record.max_runtime_seconds(), sim::Csv::kMaxSeconds);
  return {
      name_cell(record.name()),
      seconds_cell(row.member.submitted - zero),
      seconds_cell(row.member.duration),
      std::to_string(row.pods * std::min(count_whole_gpus(shape), sim::kMaxGpusPerJob / row.pods)),
      std::to_string(row.pods),
      record.is_gang() && row.minimum > 0 ? std::to_string(row.minimum) : "",
      record.is_gang() ? std::to_string(gang_id) : "",
      text_cell(record.namespace_()),
      text_cell(record.queue()),
      text_cell(record.owner()),
      std::to_string(std::max(record.priority(), kLowestPriority)),
      runtime >= 1 ? fmt::format("{}", runtime) : "",
      list_cell({shape.models().begin(), shape.models().end()}),
      resources_cell(shape),
      pairs_cell({shape.node_selector().begin(), shape.node_selector().end()}),
      list_cell({shape.tolerations().begin(), shape.tolerations().end()}),
      keys_cell(record, shape),
      std::string(row.member.state),
      seconds_cell(row.member.last_seen - zero)};
}

}  // namespace

std::string format_trace(const google::protobuf::RepeatedPtrField<v1::WorkloadRecord>& records,
                         Time now) {
  const std::vector<TraceRow> rows = list_trace_rows(records, now);
  std::string text = format_csv({TableRow(kTraceColumns.begin(), kTraceColumns.end())});
  std::map<const v1::WorkloadRecord*, std::size_t> gang_ids;
  for (const TraceRow& row : rows) {
    const Time zero = rows.front().member.submitted;
    const std::size_t gang_id =
        row.record->is_gang() ? gang_ids.try_emplace(row.record, gang_ids.size() + 1).first->second
                              : 0;
    TableRow cells = list_trace_cells(row, gang_id, zero);
    cells.push_back(&row == rows.data() ? format_time(zero) : "");
    text += join(cells, ",") + '\n';
  }
  return text;
}

}  // namespace weft::cli
