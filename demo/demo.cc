#include "demo/demo.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "demo/dra_objects.h"
#include "demo/hardware.h"
#include "demo/narrator.h"
#include "placement/model/slices.h"
#include "sim/traces.h"

namespace weft::sim {
namespace {

// The prices are made up. The prices, limits and power budget block no pod, and are set only so
// that their metrics have values.
constexpr std::string_view kSettings = R"(
queues:
  - {name: vision, guaranteed: {gpu/B200: 4}, limit: {gpu: 16}}
  - {name: speech, guaranteed: {gpu/B200: 4}, limit: {gpu: 16}}
models:
  - {match: B200, watts: 1000, costPerHour: 5}
  - {match: H200, watts: 700, costPerHour: 3}
  - {match: H100, watts: 700, costPerHour: 2.5}
  - {match: A100, watts: 300, costPerHour: 1.25}
  - {match: A10, watts: 150, costPerHour: 0.75}
  - {match: L4, watts: 72, costPerHour: 0.5}
power:
  - {level: rack, watts: 14000}
)";

struct Machine {
  std::string name;
  std::string rack;
  int gpus;
  std::string product;
  std::string topology;
  std::string wiring;
};

std::vector<Machine> machines() {
  const std::string switched = "NVSwitch joins all GPUs, and each GPU has a NIC";
  return {{"h100-1", "r1", 8, "H100", nvswitch_server(), switched},
          {"h100-2", "r2", 8, "H100", nvswitch_server(), switched},
          {"h100-3", "r1", 8, "H100", nvswitch_server(), switched},
          {"h100-4", "r2", 8, "H100", nvswitch_server(), switched},
          {"a100-1", "r3", 8, "A100", bridged_pairs_server(),
           "NVLink joins the pairs (0,2), (1,3), (4,5) and (6,7)"},
          {"l4-1", "r3", 4, "L4", pcie_server(), "PCIe only"}};
}

// Creates the pods one at a time, and waits until each one runs or has an Event that says why not.
PodStatuses submit(DemoCluster& cluster, const std::vector<DemoPod>& pods) {
  PodStatuses statuses;
  for (const DemoPod& pod : pods) {
    cluster.create(pod.manifest());
    statuses = cluster.await([&](const PodStatuses& all) {
      const PodStatus& status = all.at(pod.name);
      return status.phase != "Pending" || (status.node.empty() && !status.reason.empty());
    });
  }
  return statuses;
}

PodStatuses await_running(DemoCluster& cluster, const std::vector<std::string>& names) {
  return cluster.await([&](const PodStatuses& pods) {
    return std::ranges::all_of(names,
                               [&](const auto& name) { return pods.at(name).phase == "Running"; });
  });
}

// Creates the pod and waits until it runs, also if other pods must be evicted first.
PodStatuses run_pod(DemoCluster& cluster, const DemoPod& pod) {
  cluster.create(pod.manifest());
  return await_running(cluster, {pod.name});
}

void play_topology(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene(
      "Placement follows the GPU topology",
      "Seven pods are submitted to six simulated nodes. Notice that weft chooses GPUs and not only "
      "a node: on a100-1, each pod of two GPUs gets a pair that NVLink joins.");
  std::vector<TableRow> rows = {{"NODE", "RACK", "GPUS", "TOPOLOGY"}};
  for (const Machine& machine : machines()) {
    cluster.create(Manifest::node(machine.name, machine.gpus)
                       .label(kProductLabel, machine.product)
                       .label(kDemoRackLabel, machine.rack)
                       .label(kDemoSceneLabel, "placement")
                       .key("topology", machine.topology));
    rows.push_back(
        {machine.name, machine.rack, count_of(machine.gpus, machine.product), machine.wiring});
  }
  narrator.show_table(rows);

  // Unless a pod selects rack r2, weft keeps that rack empty, and the gang would not have to wait.
  const std::vector<DemoPod> pods = {
      {.name = "pretrain", .gpus = 8, .runs_for = 5s},
      {.name = "finetune-1", .gpus = 4, .locality = "nvlink,numa,nic", .rack = "r2"},
      {.name = "finetune-2", .gpus = 2},
      {.name = "eval-1", .gpus = 2, .product = "A100"},
      {.name = "eval-2", .gpus = 2, .product = "A100"},
      {.name = "serve-1", .gpus = 1, .product = "L4"},
      {.name = "serve-2", .gpus = 1, .product = "L4"}};
  narrator.show_devices(pods, submit(cluster, pods));
}

// The pods of the second of these two scenes are submitted while the gang of the first still waits.
void play_gang_and_events(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene(
      "A gang starts all at once, in one rack",
      "The gang llm has two pods of 8 GPUs, which must run in the same rack. Notice that neither "
      "pod is bound while only one would fit, and that both start when pretrain finishes.");
  const std::vector<DemoPod> gang = {{.name = "llm-0", .gpus = 8, .in_gang = true},
                                     {.name = "llm-1", .gpus = 8, .in_gang = true}};
  const PodStatuses before = submit(cluster, gang);
  narrator.show_events({gang.back()}, before);

  const std::vector<DemoPod> waiting = {
      {.name = "sweep", .gpus = 4, .locality = "nvlink", .product = "A100"},
      {.name = "serve-3", .gpus = 4, .product = "L4"},
      {.name = "giant", .gpus = 16},
      {.name = "typo", .gpus = 2, .locality = "nvlnk"}};
  submit(cluster, waiting);
  const PodStatuses after = await_running(cluster, {"llm-0", "llm-1"});
  narrator.show_change({{.name = "pretrain", .gpus = 8}, gang[0], gang[1]},
                       {"WHILE pretrain RUNS", before}, {"AFTER pretrain", after});

  narrator.begin_scene("Every waiting pod has an Event that says why",
                       "Four pods are submitted that cannot start. Notice that each Event tells "
                       "whether waiting will help, or whether the request has to change.");
  narrator.show_events(waiting, after);
}

void play_sharing(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene("Small pods share a GPU",
                       "The node shared-1 joins with four H200s, one of which is partitioned with "
                       "MIG. Notice that the three fractional requests are packed on one GPU, "
                       "which leaves two GPUs for the last pod.");
  const std::string mig = "nvidia.com/mig-1g.18gb";
  cluster.create(Manifest::node("shared-1", 3)
                     .label(kProductLabel, "H200")
                     .label("nvidia.com/gpu.memory", "143771")
                     .offer(kGpuPercent, 300)
                     .offer(kGpuMemoryGib, 420)
                     .offer(mig, 7));
  const std::vector<DemoPod> pods = {
      {.name = "chat", .gpus = 30, .part = std::string(kGpuPercent)},
      {.name = "embed", .gpus = 20, .part = std::string(kGpuPercent)},
      {.name = "rerank", .gpus = 24, .part = std::string(kGpuMemoryGib)},
      {.name = "notebook-1", .gpus = 1, .part = mig},
      {.name = "notebook-2", .gpus = 2, .part = mig},
      {.name = "whole", .gpus = 2, .product = "H200"}};
  narrator.show_placements(pods, submit(cluster, pods));
}

DemoPod make_team_pod(std::string name, int gpus, std::string max_runtime = "") {
  const std::string queue = name.substr(0, name.find('-'));
  return {.name = std::move(name),
          .gpus = gpus,
          .product = "B200",
          .queue = queue,
          .max_runtime = std::move(max_runtime)};
}

void play_reclaim(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene(
      "A queue borrows unused quota, and another queue reclaims its guarantee",
      "The queues vision and speech are each guaranteed 4 of the 8 GPUs of the new node b200-1, "
      "and vision uses all 8 while speech has no pods. Notice that when speech submits a pod, weft "
      "preempts only as much of vision's work as that pod needs.");
  cluster.create(
      Manifest::node("b200-1", 8).label(kProductLabel, "B200").key("topology", nvswitch_server()));
  cluster.create(Manifest::settings("teams", kSettings));
  const std::vector<DemoPod> pods = {make_team_pod("vision-1", 4, "2h"),
                                     make_team_pod("vision-2", 4, "2h"),
                                     make_team_pod("speech-1", 2, "1h")};
  run_pod(cluster, pods[0]);
  const PodStatuses before = run_pod(cluster, pods[1]);
  narrator.show_change(pods, {"BEFORE speech-1", before},
                       {"AFTER speech-1", run_pod(cluster, pods[2])});
}

void play_backfill(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene(
      "A large pod gets a reservation, and a short pod backfills",
      "A pod that needs all of b200-1 is submitted, and then two pods that would each fit on its 2 "
      "free GPUs. Notice that only the pod that will end before the large pod can start is bound.");
  const std::vector<DemoPod> pods = {make_team_pod("speech-big", 8),
                                     make_team_pod("speech-long", 2, "3h"),
                                     make_team_pod("speech-short", 2, "30m")};
  const PodStatuses statuses = submit(cluster, pods);
  narrator.show_events(pods, statuses);
  narrator.show_placements(pods, statuses);
}

void play_consolidation(DemoCluster& cluster, Narrator& narrator) {
  narrator.begin_scene(
      "A replica is moved to free a node",
      "Two new nodes of 4 A10s each run one movable replica of a service, so the pod distill, "
      "which needs 4 GPUs, fits on neither. Notice that weft evicts one replica, and reserves a "
      "GPU on the other node for its replacement, search-3.");
  for (const char* name : {"a10-1", "a10-2"}) {
    cluster.create(Manifest::node(name, 4).label(kProductLabel, "A10"));
  }
  const auto replica = [](std::string name) {
    return DemoPod{
        .name = std::move(name), .gpus = 1, .product = "A10", .is_movable_replica = true};
  };
  const std::vector<DemoPod> pods = {replica("search-1"),
                                     replica("search-2"),
                                     {.name = "distill", .gpus = 4, .product = "A10"},
                                     replica("search-3")};
  run_pod(cluster, pods[0]);
  const PodStatuses before = run_pod(cluster, pods[1]);
  run_pod(cluster, pods[2]);
  narrator.show_change(pods, {"BEFORE distill", before},
                       {"AFTER distill", run_pod(cluster, pods[3])});
}

void play_dra(DemoCluster& cluster, Narrator& narrator) {
  if (!cluster.serves_dra()) return;
  narrator.begin_scene("Claims for GPUs follow the topology too",
                       "The node a40-1 has the same topology as a100-1, but offers its GPUs "
                       "through Dynamic Resource Allocation (DRA). Notice that each ResourceClaim "
                       "for two GPUs gets a pair that NVLink joins.");
  cluster.create(gpu_class());
  cluster.create(gpu_slice("a40-1", 8, "NVIDIA A40"));
  cluster.create(Manifest::node("a40-1", 0)
                     .label(kProductLabel, "A40")
                     .key("topology", bridged_pairs_server()));
  std::vector<DemoPod> pods;
  PodStatuses statuses;
  for (const char* name : {"render-1", "render-2", "render-3"}) {
    const DemoPod& pod =
        pods.emplace_back(DemoPod{.name = name, .gpus = 2, .product = "A40", .has_claim = true});
    cluster.create(gpu_claim(pod.name, pod.gpus));
    statuses = run_pod(cluster, pod);
  }
  narrator.show_placements(pods, statuses);
}

}  // namespace

void play_demo(DemoCluster& cluster, const std::function<void(std::string_view)>& print) {
  Narrator narrator(print);
  play_topology(cluster, narrator);
  play_gang_and_events(cluster, narrator);
  play_sharing(cluster, narrator);
  play_reclaim(cluster, narrator);
  play_backfill(cluster, narrator);
  play_consolidation(cluster, narrator);
  play_dra(cluster, narrator);
}

}  // namespace weft::sim
