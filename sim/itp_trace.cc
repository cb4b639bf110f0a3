#include "sim/itp_trace.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "sim/common_columns.h"
#include "sim/pod_columns.h"
#include "sim/trace_clock.h"

namespace weft::sim {
namespace {

// What had become of a row's pods when the trace was written.
enum class LastState : std::uint8_t { ended, evicted, running, waiting, withdrawn, invalid };

// In the order of the enumerators.
constexpr auto kLastStates = std::to_array<std::string_view>(
    {"ended", "evicted", "running", "waiting", "withdrawn", "invalid"});

class ItpReader {
 public:
  ItpReader(Csv& csv, Scenario& scenario)
      : csv_(csv),
        scenario_(scenario),
        name_(csv.require("job_id")),
        submitted_(csv.require("submission_time")),
        duration_(csv.require("duration")),
        gpus_(csv.require("num_gpu")),
        pods_(csv.find_extension("num_pods", scenario.notes)),
        minimum_(csv.find_extension("min_pods", scenario.notes)),
        gang_(csv.find_extension("gang_id", scenario.notes)),
        state_(csv.find_extension("last_state", scenario.notes)),
        last_seen_(csv.find_extension("last_seen", scenario.notes)),
        time_zero_(csv.find_extension("time_zero", scenario.notes)),
        common_(csv, scenario),
        pod_columns_(csv, scenario.notes) {}

  void read() && {
    while (csv_.next()) read_row();
    for (Job& job : scenario_.jobs) complete(job);
    clock_.finish(scenario_);
    std::erase_if(scenario_.residents, [&](const PodSpec& pod) {
      const std::string& gang = pod.membership.gang;
      return pod.ours && recorded_.contains({pod.ref.ns, gang.empty() ? pod.ref.name : gang});
    });
  }

 private:
  using Key = std::pair<std::string, std::string>;  // A namespace, and a name in it.

  void read_row() {
    const std::string name = read_name();
    const Duration submitted = *clock_.read(csv_.filled(submitted_));
    const std::int64_t gpus = *csv_.integer(csv_.filled(gpus_), 0, kMaxGpusPerJob);
    const auto stated_pods = csv_.integer(pods_, 1, kMaxGangSize);
    if (stated_pods && gpus % *stated_pods != 0) {
      csv_.refuse(pods_, "it must divide num_gpu, which counts the GPUs of all the row's pods");
    }
    const std::int64_t each = stated_pods ? gpus / *stated_pods : std::min(gpus, kGpusPerMember);
    const std::int64_t pods = stated_pods.value_or(each == 0 ? 1 : (gpus + each - 1) / each);

    Member member{.spec = pod_columns_.read(each), .delay = submitted};
    common_.read(name, member.spec);
    common_.count(member.spec, static_cast<std::size_t>(pods));
    read_end(submitted, member);
    read_time_zero();
    Membership& membership = member.spec.membership;
    membership.minimum = static_cast<int>(csv_.integer(minimum_, 1, kMaxGangSize).value_or(0));
    if (!membership.service.empty()) {
      membership.service =
          member.spec.ref.ns + '/' + (membership.owners.empty() ? name : membership.owners.front());
    }
    if (!csv_.text(state_).empty()) {
      recorded_.emplace(member.spec.ref.ns, name);
      take_owner_as_controller(member.spec);
    }

    Job& job = find_job(member.spec.ref, submitted);
    if (std::ssize(job.members) + pods > kMaxGangSize) {
      csv_.refuse(gang_, fmt::format("the limit is {} pods in a gang", kMaxGangSize));
    }
    for (std::int64_t i = 0; i < pods; ++i) {
      Request& request = member.spec.request;
      request.resources.gpus = std::min(gpus - i * each, each);
      job.gpu_parts += least_gpu_parts(request.resources, request.isolation);
      job.members.push_back(member);
    }
  }

  // In a recorded history, a pod's replacement is another row with the same owner.
  static void take_owner_as_controller(PodSpec& pod) {
    Ownership owner = *pod.membership.owner;
    owner.ref.uid = pod.ref.ns + '/' + owner.ref.name;
    owner.recreates_pods = static_cast<bool>(owner.ref);
    pod.membership.owner = std::move(owner);
  }

  // The history puts an apostrophe before a name that would otherwise be misread.
  std::string read_name() const {
    std::string_view name = csv_.text(csv_.filled(name_));
    if (!csv_.text(state_).empty() && name.size() > 1 && name.front() == '\'') {
      name.remove_prefix(1);
    }
    return std::string(name);
  }

  LastState read_state() const {
    const std::string word = to_lower(csv_.text(state_));
    if (word.empty()) return LastState::ended;
    const auto known = std::ranges::find(kLastStates, word) - kLastStates.begin();
    if (known == std::ssize(kLastStates)) {
      csv_.refuse(state_,
                  fmt::format("{} is not understood; {}", quote(word), suggest(word, kLastStates)));
    }
    return static_cast<LastState>(known);
  }

  void read_end(Duration submitted, Member& member) {
    const LastState state = read_state();
    const std::optional<Duration> duration = csv_.seconds(duration_);
    const std::optional<Duration> last_seen = clock_.read(last_seen_);
    if (last_seen && *last_seen < submitted) {
      csv_.refuse(last_seen_, "it is before submission_time");
    }
    std::optional<Duration>& runtime = member.spec.terms.runtime;
    if (state == LastState::ended || state == LastState::evicted) {
      csv_.filled(duration_);
      member.runs_for = *duration;
      if (!common_.states_runtimes()) runtime = std::max<Duration>(*duration, 1ms);
    }
    switch (state) {
      case LastState::ended: break;
      case LastState::evicted:
        member.comes_back = false;
        member.stays_until = last_seen.value_or(0s);
        break;
      case LastState::withdrawn:
        if (!last_seen) csv_.refuse(state_, "a withdrawn job needs last_seen, when it was deleted");
        member.deleted_at = *last_seen;
        break;
      case LastState::invalid:
        if (member.spec.invalid.empty()) member.spec.invalid = "The trace records it as invalid.";
        break;
      case LastState::running:
      case LastState::waiting:
        member.is_unfinished = true;
        member.runs_for = runtime.value_or(kForEver);
        scenario_.recorded_until = std::max(scenario_.recorded_until, last_seen);
        break;
    }
  }

  void read_time_zero() {
    if (csv_.text(time_zero_).empty()) return;
    const Time zero = csv_.in_column(time_zero_, [&] { return parse_time(csv_.text(time_zero_)); });
    if (zero < Time()) csv_.refuse(time_zero_, "it is before 1970");
    if (has_time_zero_ && zero != scenario_.epoch) {
      csv_.refuse(time_zero_, "an earlier row has another; all rows must be on one clock");
    }
    has_time_zero_ = true;
    scenario_.epoch = zero;
  }

  Job& find_job(const PodRef& pod, Duration submitted) {
    std::size_t index = scenario_.jobs.size();
    if (const std::string gang(csv_.text(gang_)); !gang.empty()) {
      index = gangs_.try_emplace(gang, index).first->second;
    }
    if (index == scenario_.jobs.size()) scenario_.jobs.push_back({pod.name, submitted});
    Job& job = scenario_.jobs[index];
    if (!job.members.empty() && job.members.front().spec.ref.ns != pod.ns) {
      csv_.refuse(gang_, fmt::format("the gang's earlier rows are in the namespace {}, not {}",
                                     quote(job.members.front().spec.ref.ns), quote(pod.ns)));
    }
    job.submitted = std::min(job.submitted, submitted);
    return job;
  }

  // Fills in what depends on all of a job's rows.
  static void complete(Job& job) {
    int minimum = 0;
    for (const Member& each : job.members) {
      minimum = std::max(minimum, each.spec.membership.minimum);
    }
    const bool is_gang = job.members.size() > 1 || minimum > 1;
    if (minimum == 0) minimum = static_cast<int>(job.members.size());
    std::int64_t rank = 0;
    for (Member& member : job.members) {
      member.delay -= job.submitted;
      Membership& membership = member.spec.membership;
      membership.gang = is_gang ? job.name : "";
      membership.minimum = is_gang ? minimum : 0;
      membership.rank.index = rank++;
    }
  }

  Csv& csv_;
  Scenario& scenario_;
  std::size_t name_, submitted_, duration_, gpus_;
  Csv::Column pods_, minimum_, gang_, state_, last_seen_, time_zero_;
  TraceClock clock_{csv_};
  CommonColumns common_;
  PodColumns pod_columns_;
  bool has_time_zero_ = false;
  std::map<std::string, std::size_t> gangs_;  // The index of each gang_id's job.
  std::set<Key> recorded_;  // The jobs that have a last_state, and so really existed.
};

}  // namespace

void read_itp_jobs(Csv& csv, Scenario& scenario) {
  for (const std::string_view name : {"cpu_milli", "memory_mib", "gpu_milli"}) {
    if (!csv.find_exactly(name)) continue;
    scenario.notes.push_back(fmt::format(
        "The column {} is ignored in an ITP trace. Use the column resources instead.", name));
  }
  ItpReader(csv, scenario).read();
}

}  // namespace weft::sim
