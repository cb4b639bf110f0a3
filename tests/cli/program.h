// Runs build/weft in a folder of its own, which contains a few small, valid input files.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/process.h"
#include "tests/support/paths.h"

namespace weft {

inline constexpr std::string_view kJobsHeader = "job_id,submission_time,duration,num_gpu\n";

// Each list is JSON without its brackets.
inline std::string snapshot_of(std::string_view nodes, std::string_view pods = "",
                               std::string_view config_maps = "") {
  return fmt::format(
      R"({{"kind":"WeftSnapshot","version":1,"takenAt":"2026-03-10T12:00:00Z","namespace":"w",
"schedulerName":"weft","collections":{{"/api/v1/nodes":[{}],"/api/v1/pods":[{}],
"/api/v1/namespaces/w/configmaps":[{}]}}}}
)",
      nodes, pods, config_maps);
}

class Program {
 public:
  Program() {
    write("nodes.csv", "sn,gpu\nn1,8\n");
    write("jobs.csv", std::string(kJobsHeader) + "a,0,10,2\n");
    write("cluster.json", snapshot_of(R"({"metadata":{"name":"n1"},
"status":{"allocatable":{"nvidia.com/gpu":"8","pods":"110"}}})"));
  }

  void write(std::string_view name, std::string_view content) const {
    write_file(folder_ / name, content);
  }

  // `arguments` go through a shell. The resource limits are ample for rejecting bad input, and stop
  // a runaway process.
  CommandResult run(std::string_view arguments) const {
    const std::string line = fmt::format(
        R"(cd "$FOLDER" && exec prlimit --cpu=30 --as=1073741824 "$PROGRAM" {})", arguments);
    return run_command(
        {{"sh", "-c", line},
         {{"FOLDER", folder_ / ""}, {"PROGRAM", weft_program()}, {"KUBECONFIG", "/dev/null"}}},
        300s);
  }

 private:
  TempDirectory folder_;
};

// Each reader's command, for the file named "input".
inline constexpr std::string_view kCheck = "check input";
inline constexpr std::string_view kTopology = "topology input";
inline constexpr std::string_view kPlan = "plan -f input --snapshot cluster.json";
inline constexpr std::string_view kTop = "top --snapshot input";
inline constexpr std::string_view kNodes = "simulate --nodes input --jobs jobs.csv";
inline constexpr std::string_view kJobs = "simulate --nodes nodes.csv --jobs input";

}  // namespace weft
