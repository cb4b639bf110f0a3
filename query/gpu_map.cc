#include "query/gpu_map.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "query/messages.h"

namespace weft {
namespace {

// `unnamed` are the GPUs on which the map shows the pods whose GPUs are not known.
void mark_bypassing(const Scheduler& scheduler, const Node& node, GpuSet unnamed,
                    v1::ClusterMap::Node& out) {
  const Accounting& accounting = scheduler.accounting();
  GpuSet cards;
  std::int64_t parts_left = 0;
  for (const Pod* pod : accounting.pods_on_node(scheduler.cluster().id_of(node))) {
    const auto bypass = accounting.bypassing().find(pod->arrival);
    if (bypass == accounting.bypassing().end()) continue;
    set_name(out.add_bypassing_pods(), pod->spec.ref);
    const GpuSet own = pod->allocation->gpus | cards_of(pod->allocation->slices);
    cards = cards | own;
    if (own.empty()) parts_left += bypass->second.gpu_parts;
  }
  for (const GpuIndex card : unnamed) {
    if (parts_left > 0) cards.add(card);
    parts_left -= kWholeGpu;
  }
  for (const GpuIndex card : cards& GpuSet::first(node.topology.gpus.size())) {
    out.mutable_gpus(static_cast<int>(card))->set_bypassing(true);
  }
}

// The tally knows how many GPUs have failed or are stranded, but not always which.
void set_states(v1::ClusterMap::Node& out) {
  using Detail = v1::GpuDetail;
  auto failed = std::llround(out.tally().failed()) -
                std::ranges::count_if(out.gpus(), &v1::ClusterMap::Gpu::failed);
  auto stranded = std::llround(out.tally().stranded());
  const auto state_of = [&](const v1::ClusterMap::Gpu& gpu) {
    if (gpu.failed()) return Detail::FAILED;
    if (gpu.allocated() > 0) return gpu.allocated() > 0.995 ? Detail::ALLOCATED : Detail::SHARED;
    if (failed-- > 0) return Detail::FAILED;
    return stranded-- > 0 ? Detail::STRANDED : Detail::FREE;
  };
  for (int card = out.gpus_size(); card-- > 0;) {
    v1::ClusterMap::Gpu& gpu = *out.mutable_gpus(card);
    Detail& detail = *gpu.mutable_detail();
    detail.set_state(state_of(gpu));
    const bool has_unnamed_pod = gpu.allocated() > 0 && gpu.pods().empty() && !detail.reserved();
    detail.set_is_guess(!gpu.failed() && (detail.state() == Detail::FAILED || has_unnamed_pod));
  }
}

}  // namespace

void map_gpus(const Scheduler& scheduler, const Node& node, v1::ClusterMap::Node& out) {
  std::vector<std::int64_t> parts(node.topology.gpus.size());
  const auto is_there = [&](GpuIndex card) { return card < parts.size(); };
  for (const GpuIndex card : node.usage.gpus() & GpuSet::first(parts.size())) {
    parts[card] = kWholeGpu;
  }
  for (const auto& [key, amount] : node.usage.slices()) {
    const auto pool = std::ranges::find(node.sharing.pools, key.resource, &Pool::resource);
    if (is_there(key.card)) {
      parts[key.card] += amount * (pool == node.sharing.pools.end() ? 1 : pool->parts_each);
    }
  }
  // weft does not know which GPUs another scheduler's pods use, so the map shows those pods on the
  // last free GPUs.
  GpuSet unnamed;
  for (GpuIndex card = parts.size(); card-- > 0 && unnamed.size() < node.unnamed_gpus();) {
    if (!node.free_gpus().has(card)) continue;
    parts[card] = kWholeGpu;
    unnamed.add(card);
  }
  for (GpuIndex card = 0; card < parts.size(); ++card) {
    v1::ClusterMap::Gpu& gpu = *out.add_gpus();
    gpu.set_index(static_cast<int>(card));
    gpu.set_allocated(std::min(to_gpus(parts[card]), 1.0));
    gpu.set_failed(node.topology.gpus[card].healthy == false);
  }
  for (const Pod* pod : scheduler.accounting().pods_on_node(scheduler.cluster().id_of(node))) {
    for (const GpuIndex card : pod->allocation->gpus | cards_of(pod->allocation->slices)) {
      if (!is_there(card)) continue;
      v1::ClusterMap::Gpu& gpu = *out.mutable_gpus(static_cast<int>(card));
      gpu.set_idle((gpu.pods().empty() || gpu.idle()) && pod->idle.since != kNever);
      set_name(gpu.add_pods(), pod->spec.ref);
    }
  }
  mark_bypassing(scheduler, node, unnamed, out);
}

void detail_gpus(const Scheduler& scheduler, const Node& node, GpuSet reserved,
                 v1::ClusterMap::Node& out) {
  const GpuSet all = GpuSet::first(node.topology.gpus.size());
  const auto gpu_at = [&](GpuIndex card) { return out.mutable_gpus(static_cast<int>(card)); };
  for (const GpuIndex card : reserved& all) gpu_at(card)->mutable_detail()->set_reserved(true);
  set_states(out);

  const Accounting& accounting = scheduler.accounting();
  const auto unless_idle = scheduler.utilization().is_measured(node.spec.name, accounting.now())
                               ? v1::GpuDetail::NOT_IDLE
                               : v1::GpuDetail::NOT_MEASURED;
  for (const Pod* pod : accounting.pods_on_node(scheduler.cluster().id_of(node))) {
    const std::string_view queue = charged_queue_of(scheduler, *pod);
    for (const GpuIndex card : (pod->allocation->gpus | cards_of(pod->allocation->slices)) & all) {
      v1::GpuDetail& detail = *gpu_at(card)->mutable_detail();
      detail.set_use(gpu_at(card)->idle() ? v1::GpuDetail::IDLE : unless_idle);
      if (!queue.empty() && std::ranges::count(detail.queues(), queue) == 0) {
        detail.add_queues(std::string(queue));
      }
    }
  }
}

std::string_view charged_queue_of(const Scheduler& scheduler, const Pod& pod) {
  const QueueId queue = pod.entry.charge.scope.queue;
  if (!pod.spec.ours || queue == kNoQueue) return {};
  return scheduler.accounting().tree()[queue].spec.name;
}

}  // namespace weft
