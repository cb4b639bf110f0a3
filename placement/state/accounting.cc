#include "placement/state/accounting.h"

#include <ranges>
#include <utility>

#include "base/errors.h"
#include "placement/search/admission.h"

namespace weft {
namespace {

// The queue that `wish` leads to, or else the namespace's own.
std::optional<QueueId> find_open_queue(const QueueTree& tree, const std::string& ns,
                                       const std::string& wish) {
  try {
    return tree.resolve(ns, {wish, /*is_foreign=*/true});
  } catch (const BadInput&) {
    return wish.empty() ? std::nullopt : find_open_queue(tree, ns, "");
  }
}

}  // namespace

QueueId find_fallback_queue(const QueueTree& tree, const PodSpec& pod) {
  return find_open_queue(tree, pod.ref.ns, pod.membership.queue.name)
      .value_or(tree.default_queue());
}

void Accounting::reopen() {
  for (const Queue& queue : tree().queues()) {
    ledger_.set_guarantee(queue.spec.name, Bounds(kFirstModel), now_);
  }
  accounts_.configure(cluster_.settings().queues, cluster_.settings().usage_half_life);
  for (const Queue& queue : tree().queues()) {
    ledger_.set_guarantee(queue.spec.name, tree()[queue.leaf].guarantee, now_);
  }
  tiers_.clear();
  departing_by_top_.clear();
  all_queues_revised_ = ++revisions_;
  for (Pod* pod : all_pods()) pod->entry.charge = {};
}

std::string Accounting::measure_capacity() {
  Amounts capacity;
  for (const Node& node : cluster_.nodes()) {
    if (!node.takes_pods()) continue;
    capacity +=
        {node.usable_cards() * kWholeGpu, node.size.cpu_milli, node.size.memory_bytes, node.models};
  }
  return accounts_.set_capacity(capacity);
}

void Accounting::pass_time(Time now) {
  now_ = std::max(now_, now);
  accounts_.pass_time(now_);
}

// A pod whose queue is no longer defined is charged to the queue that a new pod would get.
QueueId Accounting::queue_of(const Pod& pod) const {
  if (pod.spec.node.empty() && pod.spec.terms.queue.empty() && pod.gang != nullptr) {
    return pod.gang->queue;
  }
  const std::optional<QueueId> recorded = tree().find(pod.spec.terms.queue);
  return recorded ? *recorded : find_fallback_queue(tree(), pod.spec);
}

std::optional<Meter> Accounting::meter_for(const Pod& pod) const {
  const auto bypass = bypassing_.find(pod.arrival);
  const bool is_bypassing = bypass != bypassing_.end();
  const Charge& charge = pod.entry.charge;
  const std::int64_t parts = is_bypassing ? bypass->second.gpu_parts : charge.amounts[kGpu];
  if (pod.phase != Phase::bound || parts == 0) return std::nullopt;
  const Node& node = cluster_[pod.allocation->node];
  const QueueSpec& queue = tree()[is_bypassing ? bypass->second.queue : charge.scope.queue].spec;
  return Meter{
      {queue.name, pod.spec.ref.ns,
       queue.cost_center.empty() ? pod.spec.terms.cost_center : queue.cost_center, node.product},
      parts,
      node.cost_per_hour,
      static_cast<double>(node.watts),
      node.models,
      pod.spec.terms.scavenger,
      is_bypassing};
}

void Accounting::remove(Pod& pod) {
  const Pod::Entry entry = std::exchange(pod.entry, {});
  if (entry.node) {
    std::erase(pods_by_node_[static_cast<std::size_t>(*entry.node)], &pod);
    --count_;
    departing_.erase(pod.arrival);
    first_victims_.erase(pod.arrival);
    movable_.erase(pod.arrival);
    bypassing_.erase(pod.arrival);
  }
  if (entry.meter) ledger_.stop(*entry.meter, now_);
  if (entry.charge.scope.queue == kNoQueue) return;
  accounts_.remove(entry.charge);
  departing_by_top_.erase({tree()[entry.charge.scope.queue].path.back(), pod.arrival});
  const auto tier = tiers_.find({entry.charge.scope.queue, entry.priority});
  tier->second.pods.erase(&pod);
  if (--tier->second.pods_by_node[*entry.node] == 0) tier->second.pods_by_node.erase(*entry.node);
  if (!entry.charge.limits_only) tier->second.use -= entry.charge.amounts;
  if (tier->second.pods.empty()) tiers_.erase(tier);
}

void Accounting::add_to_node(Pod& pod) {
  const auto node = static_cast<std::size_t>(pod.allocation->node);
  pods_by_node_.resize(std::max(pods_by_node_.size(), cluster_.nodes().size()));
  pods_by_node_[node].insert(
      std::ranges::lower_bound(pods_by_node_[node], pod.arrival, {}, &Pod::arrival), &pod);
  pod.entry.expected_end = pod.entry.ends_by = pod.ends_by(now_);
  if (const std::optional<Duration>& expected = pod.membership().hints->expected_runtime) {
    const Time start = pod.phase == Phase::bound ? pod.spec.terms.bound_at : now_;
    pod.entry.expected_end = std::min(pod.entry.ends_by, start + *expected);
  }
  pod.entry.has_gpus = cluster_[pod.allocation->node].parts_of(pod.allocation->resources) > 0;
  ++count_;
  if (!pod.is_victim() && !pod.spec.terminating) return;
  ++departures_;
  departing_[pod.arrival] = &pod;
  if (const QueueId queue = pod.entry.charge.scope.queue; queue != kNoQueue) {
    departing_by_top_[{tree()[queue].path.back(), pod.arrival}] = &pod;
  }
}

void Accounting::update(Pod& pod) {
  const std::optional<NodeId> before = pod.entry.node;
  const bool had_first_victims = !first_victims_.empty();
  revise(pod.entry.charge.scope.queue);
  remove(pod);
  if (pod.allocation) {
    pod.entry = {
        .node = pod.allocation->node, .priority = pod.priority(), .is_stuck = pod.is_stuck(now_)};
    if (pod.spec.ours) {
      charge(pod);
    } else {
      note_bypass(pod);
    }
    if (metering_) pod.entry.meter = meter_for(pod);
    if (pod.entry.meter) ledger_.start(*pod.entry.meter, now_);
    add_to_node(pod);
  }
  for (const auto node : {before, pod.entry.node}) {
    if (!node) continue;
    revise(*node);
    cluster_.set_busy_until(*node, last_end_on(*node, &Pod::Entry::ends_by),
                            last_end_on(*node, &Pod::Entry::expected_end));
  }
  revise(pod.entry.charge.scope.queue);
  if (had_first_victims == first_victims_.empty()) all_queues_revised_ = ++revisions_;
}

std::uint64_t Accounting::revision_of(NodeId node) const {
  const auto index = static_cast<std::size_t>(node);
  return index < node_revisions_.size() ? node_revisions_[index] : 0;
}

std::uint64_t Accounting::revision_of(QueueId queue) const {
  const QueueId top = queue < tree().queues().size() ? tree()[queue].path.back() : kNoQueue;
  return std::max(all_queues_revised_, top < queue_revisions_.size() ? queue_revisions_[top] : 0);
}

void Accounting::revise(NodeId node) {
  node_revisions_.resize(std::max(node_revisions_.size(), cluster_.nodes().size()));
  node_revisions_[static_cast<std::size_t>(node)] = ++revisions_;
}

void Accounting::revise(QueueId queue) {
  if (queue == kNoQueue) return;
  queue_revisions_.resize(tree().queues().size());
  queue_revisions_[tree()[queue].path.back()] = ++revisions_;
}

// The time is in whole seconds, as a Binding records it, so that a restart gives the same result.
Time Accounting::last_end_on(NodeId node, Time Pod::Entry::* end) const {
  Time last;
  for (const Pod* pod : pods_on_node(node)) {
    if (pod->entry.has_gpus) last = std::max(last, pod->entry.*end);
  }
  return last == kNever ? kNever : floor<std::chrono::seconds>(last);
}

// A pod that is stuck, or whose node is gone, does no work for its queue, which may replace it.
void Accounting::charge(Pod& pod) {
  Pod::Entry& entry = pod.entry;
  const bool is_lost = entry.is_stuck || !cluster_[pod.allocation->node].exists;
  entry.charge = {{queue_of(pod), !pod.spec.terms.preemptible},
                  is_lost ? Amounts() : amounts_of(cluster_, *pod.allocation),
                  /*limits_only=*/pod.spec.terms.scavenger};
  if (pod.is_first_victim()) first_victims_[pod.arrival] = &pod;
  accounts_.add(entry.charge);
  const QueueSpec& queue = tree()[entry.charge.scope.queue].spec;
  entry.runtime = pod.phase == Phase::bound ? pod.spec.terms.runtime : pod.runtime_in(queue);
  if (pod.phase == Phase::bound && pod.is_movable_in(queue)) movable_[pod.arrival] = &pod;
  Tier& tier = tiers_[{entry.charge.scope.queue, entry.priority}];
  tier.pods.insert(&pod);
  ++tier.pods_by_node[*entry.node];
  if (!entry.charge.limits_only) tier.use += entry.charge.amounts;
}

void Accounting::note_bypass(const Pod& pod) {
  const Node& node = cluster_[pod.allocation->node];
  const std::int64_t parts = node.parts_of(pod.allocation->resources);
  if (parts == 0 || !node.in_pool || pod.entry.is_stuck) return;
  const auto label = pod.membership().labels.find("weft.scheduler/queue");
  const std::string wish = label == pod.membership().labels.end() ? "" : label->second;
  const std::optional<QueueId> queue = find_open_queue(tree(), pod.spec.ref.ns, wish);
  if (queue && (queue == tree().find(wish) || !tree()[*queue].spec.namespaces.empty())) {
    bypassing_[pod.arrival] = {&pod, *queue, parts};
  }
}

void Accounting::start_metering(const LedgerCopy& copy) {
  ledger_.restore(copy);
  accounts_.restore(copy.recent, copy.as_of);
  // After a gap of more than a month, weft is assumed to have been stopped on purpose.
  const Time since = now_ - copy.as_of > 31 * 24h ? now_ : copy.as_of;
  now_ = std::max(now_, since);
  std::multimap<Time, const Meter*> in_order;
  for (Pod* pod : all_pods()) {
    std::optional<Meter>& meter = pod->entry.meter = meter_for(*pod);
    if (meter) in_order.emplace(std::clamp(pod->spec.terms.bound_at, since, now_), &*meter);
  }
  for (const auto& [time, meter] : in_order) ledger_.start(*meter, time);
  metering_ = true;
}

void Accounting::record_measured(const Meter& meter, Duration idle_time, std::int64_t joules) {
  if (metering_) ledger_.record_measured(meter, idle_time, joules, now_);
}

std::optional<LedgerCopy> Accounting::take_ledger_changes() {
  LedgerCopy copy{.as_of = now_, .pages = ledger_.take_changes(now_)};
  if (copy.pages.empty()) return std::nullopt;
  copy.recent = accounts_.recent_use();
  return copy;
}

std::span<Pod* const> Accounting::pods_on_node(NodeId node) const {
  const auto index = static_cast<std::size_t>(node);
  return index < pods_by_node_.size() ? pods_by_node_[index] : std::span<Pod* const>();
}

std::vector<Pod*> Accounting::all_pods() const {
  std::vector<Pod*> all;
  all.reserve(static_cast<std::size_t>(count_));
  for (const std::vector<Pod*>& some : pods_by_node_) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

auto Accounting::tiers_below(QueueId queue, std::int32_t priority) const
    -> std::ranges::subrange<Tiers::const_iterator> {
  return {tiers_.lower_bound({queue, std::numeric_limits<std::int32_t>::min()}),
          tiers_.lower_bound({queue, priority})};
}

std::vector<Pod*> Accounting::list_lower(QueueId queue, std::int32_t priority) const {
  std::vector<Pod*> pods;
  for (const auto& [key, tier] : tiers_below(queue, priority)) {
    pods.insert(pods.end(), tier.pods.begin(), tier.pods.end());
  }
  for (const auto& [arrival, pod] : first_victims_) {
    if (pod->entry.charge.scope.queue != queue || pod->entry.priority >= priority) {
      pods.push_back(pod);
    }
  }
  std::ranges::sort(pods, {},
                    [](const Pod* pod) { return std::pair(pod->entry.node, pod->arrival); });
  return pods;
}

std::vector<Pod*> Accounting::list_up_to(QueueId queue, std::int32_t priority) const {
  std::vector<Pod*> pods;
  for (auto tier = tiers_below(queue, priority).begin(),
            end = tiers_.upper_bound({queue, priority});
       tier != end; ++tier) {
    pods.insert(pods.end(), tier->second.pods.begin(), tier->second.pods.end());
  }
  return pods;
}

NodeBits Accounting::list_nodes_under(QueueId queue) const {
  NodeBits nodes;
  const bool is_leaf = tree()[queue].leaf == queue;
  for (auto tier = is_leaf ? tiers_below(queue, 0).begin() : tiers_.begin();
       tier != tiers_.end() && (!is_leaf || tier->first.first == queue); ++tier) {
    if (!tree().contains(queue, tier->first.first)) continue;
    for (const auto& [node, pods] : tier->second.pods_by_node) nodes.set(node, true);
  }
  return nodes;
}

std::optional<Charge> Accounting::sum_lower(QueueId queue, std::int32_t priority) const {
  const auto tiers = tiers_below(queue, priority);
  if (tiers.empty()) return std::nullopt;
  Charge sum{{queue}};
  for (const auto& [key, tier] : tiers) sum.amounts += tier.use;
  return sum;
}

}  // namespace weft
