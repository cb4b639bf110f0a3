#include <algorithm>

#include "base/quantity.h"
#include "base/table.h"
#include "cli/asking.h"
#include "cli/terminal.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

TableRow show_amounts(const v1::Queue::Resource& resource) {
  const auto show = [&](bool is_stated, double amount) -> std::string {
    if (!is_stated) return "-";
    return resource.name() == "memory" ? format_bytes(static_cast<std::int64_t>(amount))
                                       : format_number(amount);
  };
  return {resource.name(), show(true, resource.used()),
          show(resource.has_guaranteed(), resource.guaranteed()),
          show(resource.has_limit(), resource.limit())};
}

std::string show_bypassing(const v1::ListQueuesResponse& response) {
  std::vector<TableRow> rows = {{"POD", "QUEUE"}};
  for (const v1::Queue& queue : response.queues()) {
    for (const v1::PodName& pod : queue.bypassing_pods()) {
      rows.push_back({show_name(pod), queue.name()});
    }
  }
  return "\nBYPASSING counts the GPUs of pods that lack weft's schedulerName. No quota applies to "
         "them.\nUp to ten of each queue's:\n" +
         format_table(rows, 2);
}

std::string show_levers(const v1::ListQueuesResponse& response) {
  std::vector<TableRow> rows = {{"QUEUE", "STATUS", "BUDGET", "USED", "RESETS"}};
  for (const v1::Queue& queue : response.queues()) {
    if (queue.stop_reason().empty() && !queue.has_budget()) continue;
    std::string status = queue.stop_reason().empty() ? "Open" : queue.stop_reason();
    if (!queue.stop_reason().empty() && queue.stopped_by() != queue.name()) {
      status += ", through " + queue.stopped_by();
    }
    TableRow& row = rows.emplace_back(TableRow{queue.name(), status});
    if (const v1::Queue::Budget& budget = queue.budget(); queue.has_budget()) {
      row.insert(
          row.end(),
          {fmt::format("{} GPU-hours a {}", format_number(budget.gpu_hours()), budget.per()),
           format_number(budget.used_gpu_hours()), format_seconds(time_of(budget.resets()))});
    }
    row.resize(rows.front().size(), "-");
  }
  return rows.size() > 1 ? '\n' + format_table(rows) : "";
}

std::string show_queues(const v1::ListQueuesResponse& response) {
  std::vector<TableRow> rows = {{"QUEUE", "RESOURCE", "USED", "GUARANTEED", "LIMIT", "BORROWED",
                                 "WEIGHT", "RUNNING", "WAITING", "WANTS", "OLDEST", "COST/H"}};
  const bool is_bypassed = std::ranges::any_of(
      response.queues(), [](const v1::Queue& queue) { return queue.bypassing_gpus() > 0; });
  if (is_bypassed) rows[0].emplace_back("BYPASSING");
  std::map<std::string, std::size_t> depths;
  for (const v1::Queue& queue : response.queues()) {
    const std::size_t depth = depths[queue.name()] =
        queue.parent().empty() ? 0 : depths[queue.parent()] + 1;
    for (const v1::Queue::Resource& resource : queue.resources()) {
      const bool is_first = resource.name() == "gpu";
      if (!is_first && !resource.has_guaranteed() && !resource.has_limit()) continue;
      TableRow& row = rows.emplace_back(show_amounts(resource));
      row.insert(row.begin(), is_first ? std::string(2 * depth, ' ') + queue.name() : "");
      if (!is_first) continue;
      row.insert(row.end(),
                 {format_number(queue.borrowed_gpus()), format_number(queue.weight()),
                  std::to_string(queue.running_pods()), std::to_string(queue.waiting_pods()),
                  format_number(queue.waiting_gpus()),
                  queue.waiting_gpus() > 0
                      ? format_age(1s * static_cast<std::int64_t>(queue.oldest_wait_seconds()))
                      : "-",
                  format_number(queue.cost_per_hour())});
      if (is_bypassed) row.push_back(format_number(queue.bypassing_gpus()));
    }
  }
  return format_table(rows) + show_levers(response) + (is_bypassed ? show_bypassing(response) : "");
}

}  // namespace

Subcommand queues_command() {
  const auto flags = std::make_shared<AskingFlags>();
  return {
      .name = "queues",
      .summary = "Show each queue's usage against its guarantee and its limit",
      .examples =
          "  weft queues\n  weft queues -o json | jq '.queues[] | select(.waitingGpus > 0) | "
          ".name'",
      .options = flags->with({}),
      .run =
          [flags] {
            const auto response =
                ask<v1::ListQueuesResponse>(*flags, "ListQueues", v1::ListQueuesRequest());
            print(flags->output == "json" ? to_json(response) : show_queues(response));
            return Exit::done;
          },
  };
}

}  // namespace weft::cli
