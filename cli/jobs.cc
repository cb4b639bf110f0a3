#include <algorithm>

#include "base/table.h"
#include "base/text.h"
#include "cli/asking.h"
#include "cli/terminal.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

struct JobsFlags : AskingFlags {
  std::string queue;
  bool only_waiting = false;
};

std::string show_job_status(const v1::Job& job) {
  if (job.state() == v1::WAITING) return "Waiting";
  return job.state() == v1::STARTING ? "Starting" : "Running";
}

std::string show_start(const v1::Job& job) {
  if (job.has_expected_start()) return format_seconds(time_of(job.expected_start()));
  if (job.has_estimated_start()) {
    return format_seconds(time_of(job.estimated_start())) + " (estimate)";
  }
  return job.state() == v1::WAITING ? "not known" : "-";
}

std::string show_idleness(const v1::Job& job, Time now) {
  if (job.has_idle_since()) return format_age(now - time_of(job.idle_since()));
  if (job.idle_gpus() == 0) return "-";
  return fmt::format("{} of {} GPUs", format_number(job.idle_gpus()), format_number(job.gpus()));
}

std::string show_jobs(const v1::ListJobsResponse& response) {
  const Time now = time_of(response.as_of());
  std::vector<TableRow> rows = {{"POSITION", "NAMESPACE", "NAME", "QUEUE", "PODS", "GPUS", "AGE",
                                 "STATUS", "REASON", "STARTS BY", "NODES"}};
  const bool has_idle =
      std::ranges::any_of(response.jobs(), [](const v1::Job& job) { return job.idle_gpus() > 0; });
  if (has_idle) rows.front().emplace_back("IDLE");
  for (const v1::Job& job : response.jobs()) {
    const std::vector<std::string> nodes(job.nodes().begin(), job.nodes().end());
    rows.push_back({job.position() > 0 ? std::to_string(job.position()) : "-", job.namespace_(),
                    job.name(), or_dash(job.queue()), std::to_string(job.pods()),
                    format_number(job.gpus()), format_age(now - time_of(job.created())),
                    show_job_status(job), or_dash(job.reason()), show_start(job),
                    or_dash(show_some(nodes, static_cast<std::size_t>(job.node_count()), 1))});
    if (has_idle) rows.back().push_back(show_idleness(job, now));
  }
  return format_table(rows, 0, 2);
}

Exit run(const JobsFlags& flags) {
  v1::ListJobsRequest request;
  request.set_queue(flags.queue);
  request.set_only_waiting(flags.only_waiting);
  const auto response = ask<v1::ListJobsResponse>(flags, "ListJobs", request);
  if (flags.output == "json") {
    print(to_json(response));
  } else if (response.jobs().empty()) {
    complain(flags.only_waiting ? "no workload waits" : "no workload waits or runs");
  } else {
    print(show_jobs(response));
  }
  if (response.omitted() > 0) {
    complain(fmt::format("{} more are left out; narrow the list with -n, --queue or --waiting",
                         response.omitted()));
  }
  return Exit::done;
}

}  // namespace

Subcommand jobs_command() {
  const auto flags = std::make_shared<JobsFlags>();
  return {
      .name = "jobs",
      .summary = "List the workloads that wait, in order, and those that run",
      .examples = "  weft jobs\n  weft jobs --waiting --queue vision",
      .options =
          flags->with({{"--waiting", &flags->only_waiting, "Only those with pods that wait"},
                       {"--queue", &flags->queue, "Only this queue and those under it", "QUEUE"}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
