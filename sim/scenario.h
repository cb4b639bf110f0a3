// The input of a simulation (Scenario), independent of file formats, and its result (Outcome).
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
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
  std::vector<std::string> notes;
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

  // Records a job that was placed whole, with one allocation for each member. In fill mode it never
  // ends.
  void add(const Scenario& scenario, const Cluster& cluster, std::size_t job,
           const std::vector<Allocation>& allocations, Duration start);
};

// Called with the number of jobs that have arrived so far.
using Progress = std::function<void(std::size_t jobs)>;

}  // namespace weft::sim
