// Reads the jobs of a CSV trace.
#include "sim/traces.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "sim/csv.h"

namespace weft::sim {
namespace {

constexpr auto kColumns = std::to_array<std::string_view>(
    {"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec", "creation_time",
     "deletion_time", "scheduled_time", "job_id", "submission_time", "duration", "queue",
     "namespace", "priority"});

constexpr std::int64_t kGpusPerMember = 8;
constexpr std::int64_t kMaxGpusPerJob = kGpusPerMember * kMaxGangSize;
constexpr std::int64_t kMaxPriority = 2'000'000'000;
constexpr std::size_t kMaxModels = 32;

// The columns that either kind of trace may have.
class CommonColumns {
 public:
  explicit CommonColumns(const Csv& csv)
      : csv_(csv),
        models_(csv.find("gpu_spec")),
        queue_(csv.find("queue")),
        namespace_(csv.find("namespace")),
        priority_(csv.find("priority")) {}

  PodSpec read_pod(const std::string& name) const {
    const std::string ns(csv_.text(namespace_));
    PodSpec pod{.ref = {.ns = ns.empty() ? "default" : ns, .name = name}, .grace = 0s};
    pod.priority =
        static_cast<std::int32_t>(csv_.integer(priority_, -kMaxPriority, kMaxPriority).value_or(0));
    pod.membership.queue.name = csv_.text(queue_);
    pod.request.resources.pods = 1;

    // The models are sorted and deduplicated, so that equivalent pods have equal requests.
    std::vector<std::string> models;
    for (const std::string_view model : split(csv_.text(models_), '|')) {
      if (!trim(model).empty()) models.emplace_back(trim(model));
    }
    if (models.empty()) return pod;
    std::ranges::sort(models);
    models.erase(std::ranges::unique(models).begin(), models.end());
    if (models.size() > kMaxModels) {
      csv_.refuse(models_, fmt::format("the limit is {} models", kMaxModels));
    }
    const Requirement among{std::string(kProductLabel), Requirement::Operator::in, models};
    pod.request.rules.required.push_back({NodeTerm{.labels = {among}}});
    return pod;
  }

 private:
  const Csv& csv_;
  Csv::Column models_;
  Csv::Column queue_;
  Csv::Column namespace_;
  Csv::Column priority_;
};

class OpenbReader {
 public:
  OpenbReader(const Csv& csv, const TraceOptions& options)
      : csv_(csv),
        name_(csv.require("name")),
        cpu_(csv.require("cpu_milli")),
        memory_(csv.require("memory_mib")),
        gpus_(csv.require("num_gpu")),
        milli_(csv.require("gpu_milli")),
        created_(csv.find("creation_time")),
        deleted_(csv.find("deletion_time")),
        scheduled_(csv.find("scheduled_time")),
        common_(csv),
        shares_by_milli_(options.shares_by_milli),
        mode_(options.mode.value_or(created_ && deleted_ ? Mode::replay : Mode::fill)) {
    if (mode_ == Mode::replay && (!created_ || !deleted_)) {
      csv.refuse({},
                 "the header lacks creation_time or deletion_time, which a replay needs; use "
                 "--mode fill");
    }
  }

  Mode mode() const { return mode_; }

  Job read() const {
    Job job{std::string(csv_.text(csv_.filled(name_)))};
    Member& member = job.members.emplace_back(Member{common_.read_pod(job.name)});
    Resources& wanted = member.spec.request.resources;
    wanted.cpu_milli = *csv_.integer(csv_.filled(cpu_), 0, kMaxCpuMilli);
    wanted.memory_bytes = *csv_.integer(csv_.filled(memory_), 0, kMaxMemoryMib) << 20;
    job.gpu_parts = read_gpus(wanted);

    const auto created = csv_.seconds(created_);
    const auto deleted = csv_.seconds(deleted_);
    const auto scheduled = csv_.seconds(scheduled_);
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
  CommonColumns common_;
  bool shares_by_milli_;
  Mode mode_;
};

class ItpReader {
 public:
  ItpReader(const Csv& csv, const TraceOptions& options)
      : csv_(csv),
        name_(csv.require("job_id")),
        submitted_(csv.require("submission_time")),
        duration_(csv.require("duration")),
        gpus_(csv.require("num_gpu")),
        common_(csv),
        mode_(options.mode.value_or(Mode::replay)) {}

  Mode mode() const { return mode_; }

  Job read() const {
    Job job{std::string(csv_.text(csv_.filled(name_))), *csv_.seconds(csv_.filled(submitted_))};
    Member member{common_.read_pod(job.name), *csv_.seconds(csv_.filled(duration_))};
    member.spec.terms.runtime = std::max<Duration>(member.runs_for, 1ms);
    const std::int64_t gpus = *csv_.integer(csv_.filled(gpus_), 0, kMaxGpusPerJob);
    job.gpu_parts = gpus * kWholeGpu;

    const auto size = std::max<std::int64_t>((gpus + kGpusPerMember - 1) / kGpusPerMember, 1);
    Membership& membership = member.spec.membership;
    if (size > 1) {
      membership.gang = job.name;
      membership.minimum = static_cast<int>(size);
    }
    for (std::int64_t rank = 0; rank < size; ++rank) {
      membership.rank.index = rank;
      member.spec.request.resources.gpus = std::min(gpus - rank * kGpusPerMember, kGpusPerMember);
      job.members.push_back(member);
    }
    return job;
  }

 private:
  const Csv& csv_;
  std::size_t name_, submitted_, duration_, gpus_;
  CommonColumns common_;
  Mode mode_;
};

std::size_t bytes_of_names(const PodSpec& pod) {
  std::size_t bytes = pod.ref.path().size() + pod.membership.queue.name.size();
  for (const NodeSelector& selector : pod.request.rules.required) {
    for (const std::string& model : selector.front().labels.front().values) bytes += model.size();
  }
  return bytes;
}

template <typename Reader>
void read_jobs(Csv& csv, const TraceOptions& options, Scenario& scenario) {
  const Reader reader(csv, options);
  scenario.mode = reader.mode();
  for (std::size_t pods = 0; csv.next();) {
    const std::size_t members = scenario.jobs.emplace_back(reader.read()).members.size();
    csv.count_copies(members * bytes_of_names(scenario.jobs.back().members.front().spec));
    pods += members;
    if (pods > kMaxPods) csv.refuse({}, fmt::format("the limit is {} pods", kMaxPods));
  }
}

}  // namespace

void read_trace(std::string_view text, const TraceOptions& options, Scenario& scenario) {
  Csv csv(text, kColumns,
          "name,cpu_milli,memory_mib,num_gpu,gpu_milli (openb) or "
          "job_id,submission_time,duration,num_gpu (ITP)");
  if (csv.find("submission_time") || (!csv.find("gpu_milli") && csv.find("job_id"))) {
    read_jobs<ItpReader>(csv, options, scenario);
  } else {
    read_jobs<OpenbReader>(csv, options, scenario);
  }
}

}  // namespace weft::sim
