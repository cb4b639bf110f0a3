// What a simulation is given, whichever files it came from, and what comes of it.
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

// Times are on the trace's clock, and so durations since its zero.
inline constexpr Duration kForEver = Duration::max();

enum class Mode : std::uint8_t {
  fill,    // Jobs come in order, never leave, and are dropped if they do not fit.
  replay,  // Jobs come at their times, wait for room, and end.
};

struct Member {
  PodSpec spec;
  Duration runs_for = kForEver;
};

// A lone pod or a gang.
struct Job {
  std::string name;  // Need not be unique.
  Duration submitted{};
  std::int64_t gpu_parts = 0;  // What it asks in all.
  std::vector<Member> members;
};

struct Scenario {
  Mode mode = Mode::fill;
  Time epoch{24h};  // The scheduler's time at the trace's zero.
  Settings settings;
  std::vector<NodeSpec> nodes;     // A node's position is its id.
  std::vector<PodSpec> residents;  // Bound from first to last, and no queue's.
  std::vector<Job> jobs;
  std::vector<std::string> notes;
};

// With the settings, the nodes and the residents' claims.
Cluster make_cluster(const Scenario& scenario);

// The jobs' positions, by time of submission and then as given.
std::vector<std::size_t> order_of_arrival(const Scenario& scenario);

// One stay of one pod on a node.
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

  // For a job that is placed whole, with a claim for each member. In a fill it never ends.
  void add(const Scenario& scenario, const Cluster& cluster, std::size_t job,
           const std::vector<Allocation>& allocations, Duration start);
};

// Told how many jobs have come so far.
using Progress = std::function<void(std::size_t jobs)>;

}  // namespace weft::sim
