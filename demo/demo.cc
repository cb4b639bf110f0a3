#include "demo/demo.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/table.h"
#include "base/text.h"
#include "demo/dra_objects.h"
#include "demo/hardware.h"
#include "placement/model/slices.h"
#include "sim/traces.h"

namespace weft::sim {
namespace {

constexpr std::string_view kRack = "network.topology.nvidia.com/leaf";

// Each pod of whole GPUs selects either a model or the first scene's nodes. So no pod could use a
// node that a later scene adds, and a replay of the history on all the nodes gives the same
// placements.
constexpr std::string_view kScene = "sim.weft.scheduler/scene";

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

// The demo also runs without controllers, so it plays this ReplicaSet's part itself. The garbage
// collector spares the pods, since it cannot look for an owner in this API group.
constexpr std::string_view kOwnedByReplicaSet = R"({"metadata": {"ownerReferences": [
  {"apiVersion": "sim.weft.scheduler/v1", "kind": "ReplicaSet", "name": "search", "uid": "search",
   "controller": true}]}})";

struct Machine {
  std::string name;
  std::string rack;
  int gpus;
  std::string product;
  std::string topology;
  std::string wiring;
};

struct Job {
  std::string name;
  int gpus = 0;
  std::string locality;
  std::string product;
  std::string rack;
  std::optional<Duration> runs_for;
  bool in_gang = false;  // The pod belongs to a gang of two that requires one rack.
  std::string queue;
  std::string max_runtime;
  std::string part;  // If set, the pod requests `gpus` units of this resource, not whole GPUs.
  bool is_movable_replica = false;
  bool has_claim = false;  // It gets its GPUs through a ResourceClaim of its own name.

  Manifest pod() const {
    Manifest pod = part.empty() ? Manifest::pod(name, gpus).request("cpu", std::to_string(4 * gpus))
                                : Manifest::pod(name, 0).request(part, std::to_string(gpus));
    if (has_claim) pod = Manifest::pod(name, 0).claim(name);
    if (!locality.empty()) pod.key("require-locality", locality);
    if (!product.empty()) pod.select(kProductLabel, product);
    if (product.empty() && part.empty()) pod.select(kScene, "placement");
    if (!rack.empty()) pod.select(kRack, rack);
    if (runs_for) pod.runs_for(*runs_for);
    if (!queue.empty()) pod.key("queue", queue);
    if (!max_runtime.empty()) pod.key("max-runtime", max_runtime);
    if (in_gang) pod.in_gang("llm", 2).key("require-topology", "rack");
    if (is_movable_replica) {
      pod.key("class", "inference").key("movable", "true").merge(kOwnedByReplicaSet);
    }
    return pod;
  }

  std::string asks() const {
    if (!part.empty()) return fmt::format("{} {}", gpus, part.substr(part.find('/') + 1));
    if (in_gang) return count_of(gpus, "GPU") + ", gang, one rack";
    if (has_claim) return "a claim for " + count_of(gpus, product);
    std::string text = count_of(gpus, product.empty() ? "GPU" : product);
    for (const std::string& more :
         {locality, rack, queue, max_runtime, std::string(is_movable_replica ? "movable" : "")}) {
      text += more.empty() ? "" : ", " + more;
    }
    return text;
  }
};

std::vector<Machine> machines() {
  const std::string switched = "NVSwitch, a NIC for each GPU";
  return {{"h100-1", "r1", 8, "H100", nvswitch_server(), switched},
          {"h100-2", "r2", 8, "H100", nvswitch_server(), switched},
          {"h100-3", "r1", 8, "H100", nvswitch_server(), switched},
          {"h100-4", "r2", 8, "H100", nvswitch_server(), switched},
          {"a100-1", "r3", 8, "A100", bridged_pairs_server(), "NVLink pairs 0-2, 1-3, 4-5, 6-7"},
          {"l4-1", "r3", 4, "L4", pcie_server(), "PCIe only"}};
}

// Unless a pod asks for rack r2, weft keeps that rack whole, and the gang has nothing to wait for.
std::vector<Job> jobs() {
  return {{.name = "pretrain", .gpus = 8, .runs_for = 5s},
          {.name = "finetune-1", .gpus = 4, .locality = "nvlink,numa,nic", .rack = "r2"},
          {.name = "finetune-2", .gpus = 2},
          {.name = "eval-1", .gpus = 2, .product = "A100"},
          {.name = "eval-2", .gpus = 2, .product = "A100"},
          {.name = "serve-1", .gpus = 1, .product = "L4"},
          {.name = "serve-2", .gpus = 1, .product = "L4"},
          {.name = "llm-0", .gpus = 8, .in_gang = true},
          {.name = "llm-1", .gpus = 8, .in_gang = true},
          {.name = "sweep", .gpus = 4, .locality = "nvlink", .product = "A100"},
          {.name = "serve-3", .gpus = 4, .product = "L4"},
          {.name = "giant", .gpus = 16},
          {.name = "typo", .gpus = 2, .locality = "nvlnk"}};
}

std::string or_dash(const std::string& text) { return text.empty() ? "-" : text; }

std::string abridged(const std::string& list) {
  const std::vector<std::string_view> items = split(list, ',');
  return items.size() > 4 ? fmt::format("{},...,{}", items.front(), items.back()) : or_dash(list);
}

std::string wrapped(std::string_view text, std::size_t indent) {
  std::string out;
  std::size_t column = 100;
  for (const std::string_view word : split(text, ' ')) {
    if (column + word.size() >= 100) {
      out += '\n' + std::string(indent - 1, ' ');
      column = indent - 1;
    }
    out += fmt::format(" {}", word);
    column += word.size() + 1;
  }
  return out;
}

std::string show_placed(const std::vector<Job>& shown, const PodStatuses& statuses) {
  std::vector<TableRow> rows = {{"POD", "ASKS", "STATUS", "NODE", "GPUS", "NUMA", "NICS"}};
  for (const Job& job : shown) {
    if (!statuses.contains(job.name)) continue;
    const PodStatus& pod = statuses.at(job.name);
    if (pod.node.empty()) continue;
    rows.push_back({job.name, job.asks(), pod.phase, pod.node, pod.gpus, or_dash(pod.numa),
                    abridged(pod.nics)});
  }
  return format_table(rows, 2, 2);
}

std::string show_waiting(const std::vector<Job>& shown, const PodStatuses& statuses) {
  std::string out;
  for (const Job& job : shown) {
    const PodStatus& pod = statuses.at(job.name);
    if (pod.node.empty()) {
      out +=
          fmt::format("  {} ({}): {}{}\n", job.name, job.asks(), pod.reason, wrapped(pod.why, 6));
    }
  }
  return out;
}

using Print = std::function<void(std::string_view)>;

// Creates the pods one at a time, and waits until each one runs or has an Event that says why not.
PodStatuses submit(DemoCluster& cluster, const std::vector<Job>& some) {
  PodStatuses statuses;
  for (const Job& job : some) {
    cluster.create(job.pod());
    statuses = cluster.await([&](const PodStatuses& pods) {
      const PodStatus& pod = pods.at(job.name);
      return pod.phase != "Pending" || (pod.node.empty() && !pod.reason.empty());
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

void play_sharing(DemoCluster& cluster, const Print& print) {
  const std::string mig = "nvidia.com/mig-1g.18gb";
  cluster.create(Manifest::node("shared-1", 3)
                     .label(kProductLabel, "H200")
                     .label("nvidia.com/gpu.memory", "143771")
                     .offer(kGpuPercent, 300)
                     .offer(kGpuMemoryGib, 420)
                     .offer(mig, 7));
  const std::vector<Job> shown = {
      {.name = "chat", .gpus = 30, .part = std::string(kGpuPercent)},
      {.name = "embed", .gpus = 20, .part = std::string(kGpuPercent)},
      {.name = "rerank", .gpus = 24, .part = std::string(kGpuMemoryGib)},
      {.name = "notebook-1", .gpus = 1, .part = mig},
      {.name = "notebook-2", .gpus = 2, .part = mig},
      {.name = "whole", .gpus = 2, .product = "H200"}};
  print(
      "\nOne card of four is cut by MIG. Three shares are packed on another, and two stay whole\n" +
      show_placed(shown, submit(cluster, shown)));
}

void play_quotas(DemoCluster& cluster, const Print& print) {
  cluster.create(
      Manifest::node("b200-1", 8).label(kProductLabel, "B200").key("topology", nvswitch_server()));
  cluster.create(Manifest::settings("teams", kSettings));
  const auto job = [](std::string name, int gpus, std::string max_runtime = "") {
    const std::string queue = name.substr(0, name.find('-'));
    return Job{.name = std::move(name),
               .gpus = gpus,
               .product = "B200",
               .queue = queue,
               .max_runtime = std::move(max_runtime)};
  };
  std::vector<Job> shown = {job("vision-1", 4, "2h"), job("vision-2", 4, "2h")};
  for (const Job& each : shown) {
    cluster.create(each.pod());
    await_running(cluster, {each.name});
  }
  print(
      "\nTwo teams are each guaranteed 4 of 8 B200s. While speech is idle, vision borrows its "
      "half\n" +
      show_placed(shown, await_running(cluster, {"vision-1", "vision-2"})));

  shown.push_back(job("speech-1", 2, "1h"));
  cluster.create(shown.back().pod());
  print("\nspeech reclaims: one of vision's pods is evicted, and no more\n" +
        show_placed(shown, await_running(cluster, {"speech-1"})));

  shown = {job("speech-big", 8), job("speech-long", 2, "3h"), job("speech-short", 2, "30m")};
  const PodStatuses statuses = submit(cluster, shown);
  print("\nA big pod reserves the node, and only a pod that ends in time backfills\n" +
        show_placed(shown, statuses) + show_waiting(shown, statuses));
}

void play_consolidation(DemoCluster& cluster, const Print& print) {
  for (const char* name : {"a10-1", "a10-2"}) {
    cluster.create(Manifest::node(name, 4).label(kProductLabel, "A10"));
  }
  const auto replica = [](std::string name) {
    return Job{.name = std::move(name), .gpus = 1, .product = "A10", .is_movable_replica = true};
  };
  std::vector<Job> shown = {replica("search-1"), replica("search-2")};
  for (const Job& each : shown) {
    cluster.create(each.pod());
    await_running(cluster, {each.name});
  }
  print("\nTwo replicas of a service are spread, and leave no node free for a pod of 4 GPUs\n" +
        show_placed(shown, await_running(cluster, {"search-1", "search-2"})));

  shown.push_back({.name = "distill", .gpus = 4, .product = "A10"});
  cluster.create(shown.back().pod());
  await_running(cluster, {"distill"});
  shown.push_back(replica("search-3"));
  cluster.create(shown.back().pod());
  print("\nOne replica is moved: it is evicted, and a GPU is reserved for its replacement\n" +
        show_placed(shown, await_running(cluster, {"search-3"})));
}

void play_dra(DemoCluster& cluster, const Print& print) {
  if (!cluster.serves_dra()) return;
  cluster.create(gpu_class());
  cluster.create(gpu_slice("a40-1", 8, "NVIDIA A40"));
  cluster.create(Manifest::node("a40-1", 0)
                     .label(kProductLabel, "A40")
                     .key("topology", bridged_pairs_server()));
  std::vector<Job> shown;
  for (const char* name : {"render-1", "render-2", "render-3"}) {
    const Job& job =
        shown.emplace_back(Job{.name = name, .gpus = 2, .product = "A40", .has_claim = true});
    cluster.create(gpu_claim(job.name, job.gpus));
    cluster.create(job.pod());
    await_running(cluster, {job.name});
  }
  print(
      "\nA node offers its GPUs through DRA. weft gives each claim an NVLink pair: 0-2, 1-3, 4-5 "
      "or 6-7\n" +
      show_placed(shown, await_running(cluster, {})));
}

void play_placement(DemoCluster& cluster, const Print& print) {
  std::vector<TableRow> rows = {{"NODE", "RACK", "GPUS", "WIRING"}};
  for (const Machine& machine : machines()) {
    cluster.create(Manifest::node(machine.name, machine.gpus)
                       .label(kProductLabel, machine.product)
                       .label(kRack, machine.rack)
                       .label(kScene, "placement")
                       .key("topology", machine.topology));
    rows.push_back(
        {machine.name, machine.rack, count_of(machine.gpus, machine.product), machine.wiring});
  }
  print("\nSimulated nodes\n" + format_table(rows, 2, 2));

  const std::vector<Job> all = jobs();
  PodStatuses statuses = submit(cluster, all);
  print("\nWhere each pod went\n" + show_placed(all, statuses));
  print("\nWhy the others wait\n" + show_waiting(all, statuses));

  statuses = await_running(cluster, {"llm-0", "llm-1"});
  std::vector<Job> changed = all;
  std::erase_if(changed, [](const Job& job) { return !job.runs_for && !job.in_gang; });
  print("\npretrain finishes, and the gang starts whole in rack r1\n" +
        show_placed(changed, statuses));
}

}  // namespace

void play_demo(DemoCluster& cluster, const std::function<void(std::string_view)>& print) {
  play_placement(cluster, print);
  play_sharing(cluster, print);
  play_quotas(cluster, print);
  play_consolidation(cluster, print);
  play_dra(cluster, print);
}

}  // namespace weft::sim
