// The settings, and which queue each gang is in.

#include <fmt/core.h>

#include "base/errors.h"
#include "placement/scheduler.h"

namespace weft {

void Scheduler::configure(Settings settings, Time now) {
  accounting_.pass_time(now);
  for (auto& [key, gang] : gangs_) accounting_.strike(gang);
  cluster_.configure(std::move(settings));
  accounting_.reopen();
  for (const Node& node : cluster_.nodes()) {
    disturbed_.insert(cluster_.id_of(node));
    report_topology(node);
  }
  for (auto& [key, gang] : gangs_) {
    assign_queue(gang);
    mark_changed(&gang);
  }
  const std::vector<Pod*> pods_on_node = accounting_.all_pods();
  for (const Node& node : cluster_.nodes()) review_tenants(cluster_.id_of(node));
  for (auto& [key, gang] : gangs_) accounting_.enter(gang);
  set_reservation(std::nullopt);
  futility_ = {};
  capacity_changed_ = true;

  // Victims were chosen under the old rules. Once some have gone, the rest follow if any may.
  const bool evictions = cluster_.settings().evictions;
  for (const auto& [arrival, gang] : std::map(preempting_)) {
    Preemption& preemption = *gang->preemption;
    if (!preemption.victims.empty() && (!evictions || !preemption.has_evicted)) {
      spare_victims(preemption, now, /*even_remnants=*/!evictions);
      end_preemption(*gang, now);
    }
  }
  for (Pod* pod : pods_on_node) {
    if (!evictions && pod->writer.is_evicting()) spare(*pod, now);
    if (pod->phase == Phase::bound) attend(*pod, now);
  }
}

// A member that names no queue goes along with those that do, and a newcomer with those that run.
void Scheduler::assign_queue(Gang& gang) {
  const QueueTree& tree = accounting_.tree();
  gang.queue_problem.clear();
  if (gang.members.empty()) {
    gang.queue = tree.find(gang.queue_name).value_or(tree.default_queue());
    return;
  }
  const Pod* speaker = std::ranges::max(gang.members, {}, [&](const Pod* pod) {
    const QueueWish& wish = pod->membership().queue;
    const bool names_one = !wish.name.empty() && (!wish.is_foreign || tree.find(wish.name));
    const bool is_pending = pod->waits() || pod->holds();
    return std::tuple(pod->runs() && tree.find(pod->spec.terms.queue), is_pending, names_one);
  });
  const auto recorded = speaker->runs() ? tree.find(speaker->spec.terms.queue) : std::nullopt;
  try {
    gang.queue =
        recorded ? *recorded : tree.resolve(speaker->spec.ref.ns, speaker->membership().queue);
  } catch (const BadInput& error) {
    gang.queue = tree.default_queue();
    gang.queue_problem = fmt::format("weft.scheduler/queue: {}", error.what());
    if (!gang.queue_problem.ends_with('?')) gang.queue_problem += '.';
  }
  gang.queue_name = tree[gang.queue].spec.name;
  gang.non_preemptible = std::ranges::any_of(gang.members, [](const Pod* pod) {
    return !pod->spec.terms.preemptible && pod->phase != Phase::succeeded;
  });
}

void Scheduler::review_capacity() {
  if (!std::exchange(capacity_changed_, false)) return;
  const Settings& settings = cluster_.settings();
  std::set<std::pair<std::string, std::string>> warnings;
  const auto warn = [&](const ObjectRef& source, const std::string& reason, std::string text) {
    if (text.empty() || warned_.contains(*warnings.emplace(reason, text).first)) return;
    effects_.emplace_back(Event{Event::About::config_map, source.ns, source.name, source.uid, true,
                                reason, std::move(text)});
  };
  const std::string shrunk = accounting_.measure_capacity();
  guarantees_are_shrunk_ = !shrunk.empty();
  warn(settings.queues_source, "GuaranteesShrunk", shrunk);
  Dimensions models = 0;
  for (const Node& node : cluster_.nodes()) models |= node.models;
  for (Dimension each = kFirstModel; each < accounting_.tree().dimensions(); ++each) {
    if (has(models, each)) continue;
    warn(settings.queues_source, "IgnoredSettings",
         fmt::format("gpu/{}: no node's product label has that word.",
                     accounting_.tree().model(each)));
  }
  for (const std::string& problem : admission_.grid().problems()) {
    warn(settings.power_source, "IgnoredSettings", problem);
  }
  warned_ = std::move(warnings);
}

// A pod's holds were admitted to one queue, so they end if it turns out to be in another.
void Scheduler::review_queue(Gang& gang, Time now) {
  assign_queue(gang);
  if (gang.gate.is_open()) return;
  for (Pod* pod : gang.members) {
    if (!pod->holds() || pod->admitted_to == gang.queue_name) continue;
    requeue(*pod, "its queue changed", now);
    attend(*pod, now);
  }
}

std::optional<LedgerCopy> Scheduler::take_ledger_changes(Time now) {
  accounting_.pass_time(now);
  return accounting_.take_ledger_changes();
}

}  // namespace weft
