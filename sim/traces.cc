// Reads the jobs of a CSV trace.
#include "sim/traces.h"

#include <array>

#include "sim/common_columns.h"
#include "sim/itp_trace.h"
#include "sim/trace_clock.h"

namespace weft::sim {
namespace {

constexpr auto kColumns = std::to_array<std::string_view>(
    {"name",           "cpu_milli",     "memory_mib",      "num_gpu",
     "gpu_milli",      "gpu_spec",      "creation_time",   "deletion_time",
     "scheduled_time", "job_id",        "submission_time", "duration",
     "queue",          "namespace",     "priority",        "max_runtime",
     "user",           "num_pods",      "min_pods",        "gang_id",
     "resources",      "node_selector", "tolerations",     "pod_keys",
     "last_state",     "last_seen",     "time_zero"});

class OpenbReader {
 public:
  OpenbReader(Csv& csv, const TraceOptions& options, Scenario& scenario)
      : csv_(csv),
        name_(csv.require("name")),
        cpu_(csv.require("cpu_milli")),
        memory_(csv.require("memory_mib")),
        gpus_(csv.require("num_gpu")),
        milli_(csv.require("gpu_milli")),
        created_(csv.find("creation_time")),
        deleted_(csv.find("deletion_time")),
        scheduled_(csv.find("scheduled_time")),
        common_(csv, scenario),
        shares_by_milli_(options.shares_by_milli),
        mode_(options.mode.value_or(created_ && deleted_ ? Mode::replay : Mode::fill)) {
    if (mode_ == Mode::replay && (!created_ || !deleted_)) {
      csv.refuse({},
                 "the header lacks creation_time or deletion_time, which a replay needs; use "
                 "--mode fill");
    }
  }

  Mode mode() const { return mode_; }
  const TraceClock& clock() const { return clock_; }

  Job read() {
    Job job{std::string(csv_.text(csv_.filled(name_)))};
    Member& member = job.members.emplace_back();
    common_.read(job.name, member.spec);
    common_.count(member.spec, 1);
    Resources& wanted = member.spec.request.resources;
    wanted.cpu_milli = *csv_.integer(csv_.filled(cpu_), 0, kMaxCpuMilli);
    wanted.memory_bytes = *csv_.integer(csv_.filled(memory_), 0, kMaxMemoryMib) << 20;
    job.gpu_parts = read_gpus(wanted);

    const auto created = clock_.read(created_);
    const auto deleted = clock_.read(deleted_);
    const auto scheduled = clock_.read(scheduled_);
    job.submitted = created.value_or(0s);
    if (mode_ == Mode::fill) return job;
    if (!created) csv_.refuse(created_, "it is empty, and a replay needs it; use --mode fill");
    if (deleted) member.runs_for = *deleted - scheduled.value_or(*created);
    if (member.runs_for < 0s) {
      csv_.refuse(deleted_,
                  scheduled ? "it is before scheduled_time" : "it is before creation_time");
    }
    return job;
  }

 private:
  std::int64_t read_gpus(Resources& wanted) const {
    const std::int64_t gpus = *csv_.integer(csv_.filled(gpus_), 0, kMaxGpusPerJob);
    const std::int64_t milli =
        csv_.integer(milli_, gpus > 0 ? 1 : 0, kMilliPerCard).value_or(kMilliPerCard);
    if (gpus == 0 || milli == kMilliPerCard) {
      wanted.gpus = gpus;
    } else if (gpus > 1) {
      csv_.refuse(milli_,
                  "a share must fit on one GPU, so this must be 1000 if num_gpu is above 1");
    } else if (shares_by_milli_) {
      wanted.others.emplace(kGpuMemoryGib, milli);
    } else {
      wanted.others.emplace(kGpuPercent, (milli + 9) / 10);
    }
    return parts_of_gpu(gpus * milli, kMilliPerCard);
  }

  const Csv& csv_;
  std::size_t name_, cpu_, memory_, gpus_, milli_;
  Csv::Column created_, deleted_, scheduled_;
  TraceClock clock_{csv_};
  CommonColumns common_;
  bool shares_by_milli_;
  Mode mode_;
};

}  // namespace

void read_trace(std::string_view text, const TraceOptions& options, Scenario& scenario) {
  Csv csv(text, kColumns,
          "name,cpu_milli,memory_mib,num_gpu,gpu_milli (openb) or "
          "job_id,submission_time,duration,num_gpu (ITP)");
  if (csv.find("submission_time") || (!csv.find("gpu_milli") && csv.find("job_id"))) {
    scenario.mode = options.mode.value_or(Mode::replay);
    read_itp_jobs(csv, scenario);
    return;
  }
  OpenbReader reader(csv, options, scenario);
  scenario.mode = reader.mode();
  while (csv.next()) scenario.jobs.push_back(reader.read());
  reader.clock().finish(scenario);
}

}  // namespace weft::sim
