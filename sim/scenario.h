// The input of a simulation (Scenario), independent of file formats, and its result (Outcome).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "placement/cluster/cluster.h"
#include "placement/model/pod_spec.h"

namespace weft::sim {

inline constexpr std::size_t kMaxNodes = 20'000;
inline constexpr std::size_t kMaxPods = 250'000;

// Times are durations since time zero of the trace.
inline constexpr Duration kForEver = Duration::max();

enum class Mode : std::uint8_t {
  fill,    // Jobs arrive in order, never finish, and are dropped if they do not fit.
  replay,  // Jobs arrive at their submission times, wait for capacity, and finish.
};

struct Member {
  PodSpec spec;
  Duration runs_for = kForEver;
  Duration delay{};  // From the job's submission to this pod's.

  // The rest is for pods of a recorded history, whose true length may be unknown.
  Duration stays_until{};          // Only an eviction ends its run before this time.
  Duration deleted_at = kForEver;  // It leaves at this time, whether it waits or runs.
  bool comes_back = true;          // It is created again after an eviction.
  bool is_unfinished = false;      // It still ran or waited when the history was written.

  // When a run that begins at `start` ends, unless it is evicted.
  Duration end_of_run(Duration start) const;
};

// A lone pod or a gang.
struct Job {
  std::string name;  // Need not be unique.
  Duration submitted{};
  std::int64_t gpu_parts = 0;  // The total GPU request of its members.
  std::vector<Member> members;
};

struct Scenario {
  Mode mode = Mode::fill;
  Time epoch{24h};  // The scheduler's time at the trace's zero.
  Settings settings;
  std::vector<NodeSpec> nodes;     // A node's position is its id.
  std::vector<PodSpec> residents;  // Pods that stay bound throughout and belong to no queue.
  std::vector<Job> jobs;
  // When the history was written, if some jobs were unfinished then. A replay stops at that time,
  // or when the last of the other jobs ends if that is later.
  std::optional<Duration> recorded_until;
  std::vector<std::string> notes;
  std::vector<std::string> additions;  // A sentence for each group of nodes that was added.
};

// Builds a Cluster with the scenario's settings, nodes and resident pods' allocations.
Cluster make_cluster(const Scenario& scenario);

// Returns the jobs' indices, sorted by submission time and then by input order.
std::vector<std::size_t> order_of_arrival(const Scenario& scenario);

// One uninterrupted run of one pod on a node.
struct Run {
  std::size_t job = 0;
  std::size_t member = 0;
  NodeId node{};
  GpuSet gpus;
  std::int64_t gpu_parts = 0;
  Duration start{};
  Duration end = kForEver;
  bool evicted = false;
};

struct Outcome {
  std::vector<Run> runs;  // In the order in which they were placed.
  // By job: why some of its pods were dropped, or left waiting at the end.
  std::map<std::size_t, std::string> unplaced;
  std::optional<Duration> stopped_at;  // Set if a replay stopped with jobs unfinished.
  // By job, for a sample of those that could not start at once: the start that weft then estimated.
  // It is kForEver if there was no estimate.
  std::map<std::size_t, Duration> estimated_starts;

  // Records a job that was placed whole, with one allocation for each member. In fill mode it never
  // ends.
  void add(const Scenario& scenario, const Cluster& cluster, std::size_t job,
           const std::vector<Allocation>& allocations, Duration start);

  // Forgets what happened after a replay of a history was to stop.
  void stop_with_history(const Scenario& scenario);
};

// The reasons given for a job that a replay did not place.
inline constexpr std::string_view kStillWaiting = "NoRoom: It was still waiting at the end.";
inline constexpr std::string_view kWithdrawn = "Withdrawn: It was deleted while it waited.";

// Called with the number of jobs that have arrived so far.
using Progress = std::function<void(std::size_t jobs)>;

}  // namespace weft::sim
