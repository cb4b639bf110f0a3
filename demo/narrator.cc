#include "demo/narrator.h"

#include <fmt/core.h>

#include "base/text.h"

namespace weft::sim {
namespace {

constexpr std::size_t kColumns = 100;

std::string as_paragraph(std::string_view text, std::size_t indent) {
  std::string out;
  std::string line;
  const auto end_line = [&] { out += std::string(indent, ' ') + std::exchange(line, {}) + '\n'; };
  for (const std::string_view word : split(text, ' ')) {
    if (!line.empty() && indent + line.size() + 1 + word.size() > kColumns) end_line();
    line.append(line.empty() ? "" : " ").append(word);
  }
  end_line();
  return out;
}

// Shortens three or more consecutive numbers, such as "0,1,2,3" to "0-3" and
// "mlx5_4,mlx5_5,mlx5_6" to "mlx5_4-6".
std::string as_range(const std::string& list) {
  if (list.empty()) return "-";
  const std::vector<std::string_view> items = split(list, ',');
  const std::string_view first = items.front();
  const std::string_view prefix = first.substr(0, first.find_last_not_of("0123456789") + 1);
  const std::optional<std::int64_t> start = parse_integer(first.substr(prefix.size()));
  if (!start || items.size() < 3) return list;
  std::int64_t next = *start;
  for (const std::string_view item : items) {
    if (item != fmt::format("{}{}", prefix, next++)) return list;
  }
  return fmt::format("{}-{}", first, next - 1);
}

std::string describe_state(const PodStatus& pod) {
  if (pod.node.empty() || pod.phase == "Succeeded") return pod.phase;
  const bool has_several = pod.gpus.find(',') != std::string::npos;
  return fmt::format("{}, {} {}", pod.node, has_several ? "GPUs" : "GPU", as_range(pod.gpus));
}

std::vector<TableRow> tabulate_bound(const std::vector<DemoPod>& pods,
                                     const PodStatuses& statuses) {
  std::vector<TableRow> rows = {{"POD", "REQUEST", "NODE", "GPUS", "NUMA", "NICS"}};
  for (const DemoPod& pod : pods) {
    const PodStatus& status = statuses.at(pod.name);
    if (status.node.empty()) continue;
    rows.push_back({pod.name, pod.describe_request(), status.node, as_range(status.gpus),
                    as_range(status.numa), as_range(status.nics)});
  }
  return rows;
}

}  // namespace

void Narrator::begin_scene(std::string_view title, std::string_view introduction) {
  print_(fmt::format("\n{}. {}\n{}", ++scenes_, title, as_paragraph(introduction, 3)));
}

void Narrator::show_table(const std::vector<TableRow>& rows) const {
  print_('\n' + format_table(rows, 3, 2));
}

void Narrator::show_placements(const std::vector<DemoPod>& pods,
                               const PodStatuses& statuses) const {
  std::vector<TableRow> rows = tabulate_bound(pods, statuses);
  for (TableRow& row : rows) row.resize(row.size() - 2);
  show_table(rows);
}

void Narrator::show_devices(const std::vector<DemoPod>& pods, const PodStatuses& statuses) const {
  show_table(tabulate_bound(pods, statuses));
}

void Narrator::show_events(const std::vector<DemoPod>& pods, const PodStatuses& statuses) const {
  std::string out = "\n";
  for (const DemoPod& pod : pods) {
    const PodStatus& status = statuses.at(pod.name);
    if (!status.node.empty()) continue;
    out += fmt::format("   {} ({}) waits with the reason {}:\n{}", pod.name, pod.describe_request(),
                       status.reason, as_paragraph(status.why, 6));
  }
  print_(out);
}

void Narrator::show_change(const std::vector<DemoPod>& pods, const Moment& before,
                           const Moment& after) const {
  const auto cell = [](const Moment& moment, const DemoPod& pod, const char* if_absent) {
    const auto status = moment.statuses.find(pod.name);
    return status == moment.statuses.end() ? if_absent : describe_state(status->second);
  };
  std::vector<TableRow> rows = {{"POD", "REQUEST", before.heading, after.heading}};
  for (const DemoPod& pod : pods) {
    rows.push_back(
        {pod.name, pod.describe_request(), cell(before, pod, "-"), cell(after, pod, "Evicted")});
  }
  show_table(rows);
}

}  // namespace weft::sim
