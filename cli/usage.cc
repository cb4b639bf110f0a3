#include <absl/strings/ascii.h>

#include "base/table.h"
#include "base/text.h"
#include "cli/asking.h"
#include "cli/terminal.h"

namespace weft::cli {
namespace {

struct UsageFlags : AskingFlags {
  std::string from;
  std::string to;
  std::vector<std::string> by;
};

bool has_bypassing(const v1::Usage& usage) { return usage.total().bypassing_gpu_hours() > 0; }

bool has_measurements(const v1::Usage& usage) {
  return usage.total().idle_gpu_hours() > 0 || usage.total().measured_kwh() > 0;
}

TableRow to_cells(const v1::Usage& usage, const v1::Usage::Row& row, bool for_people) {
  const std::map<std::string_view, std::string_view> keys = {{"day", row.day()},
                                                             {"queue", row.queue()},
                                                             {"namespace", row.namespace_()},
                                                             {"cost-center", row.cost_center()},
                                                             {"model", row.model()}};
  TableRow cells;
  for (const std::string& key : usage.by()) {
    cells.push_back(for_people ? or_dash(keys.at(key)) : std::string(keys.at(key)));
  }
  std::vector<double> figures = {row.gpu_hours(), row.guaranteed_gpu_hours(),
                                 row.borrowed_gpu_hours(), row.cost(), row.kwh()};
  if (has_bypassing(usage)) figures.push_back(row.bypassing_gpu_hours());
  if (has_measurements(usage)) {
    figures.insert(figures.end(), {row.idle_gpu_hours(), row.measured_kwh()});
  }
  for (const double figure : figures) {
    cells.push_back(fmt::format("{:.{}f}", figure, for_people ? 2 : 6));
  }
  return cells;
}

std::string show_usage(const v1::Usage& usage, bool for_people) {
  TableRow head(usage.by().begin(), usage.by().end());
  head.insert(head.end(), {"gpu-hours", "guaranteed", "borrowed", "cost", "kwh"});
  if (has_bypassing(usage)) head.emplace_back("bypassing");
  if (has_measurements(usage)) head.insert(head.end(), {"idle", "measured-kwh"});
  std::vector<TableRow> rows = {head};
  for (const v1::Usage::Row& row : usage.rows()) rows.push_back(to_cells(usage, row, for_people));
  if (!for_people) return format_csv(rows);
  for (std::string& title : rows[0]) absl::AsciiStrToUpper(&title);
  rows.emplace_back(to_cells(usage, usage.total(), for_people)).front() = "(total)";
  return fmt::format("From {} to {}, in UTC\n{}{}", usage.from(), usage.to(), format_table(rows),
                     has_bypassing(usage) ? "BYPASSING counts the GPU-hours of pods that lacked "
                                            "weft's schedulerName. They are not billed.\n"
                                          : "");
}

Exit run(const UsageFlags& flags) {
  v1::GetUsageRequest request;
  request.set_from(flags.from);
  request.set_to(flags.to);
  for (const std::string& list : flags.by) {
    for (const std::string_view key : split(list, ',')) request.add_by(std::string(key));
  }
  const auto usage = ask<v1::Usage>(flags, "GetUsage", request);
  for (const std::string& note : usage.notes()) complain("warning: " + note);
  print(flags.output == "json" ? to_json(usage) : show_usage(usage, flags.output == "text"));
  return Exit::done;
}

}  // namespace

Subcommand usage_command() {
  const auto flags = std::make_shared<UsageFlags>();
  return {
      .name = "usage",
      .summary = "Sum up GPU-hours, cost and energy from the ledger",
      .examples =
          "  weft usage --by queue,model\n  weft usage --from 2026-11 --to 2026-11 --by "
          "cost-center -o csv > november.csv",
      .options = flags->with(
          {{"--from", &flags->from, "The first day or month, in UTC (default: 30 days in all)",
            "DAY"},
           {"--to", &flags->to, "The last day or month, inclusive (default: today)", "DAY"},
           {"--by", &flags->by,
            "Group by day, queue, namespace, cost-center, model (default: queue)", "KEY,..."}},
          {"text", "json", "csv"}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
