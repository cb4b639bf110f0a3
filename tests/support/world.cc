#include "tests/support/world.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/overloaded.h"
#include "base/text.h"

namespace weft {

using Outcome = WriteResult::Outcome;

void World::add(const NodeSpec& node) {
  nodes_[node.name] = node;
  watch_.emplace_back([node](Scheduler& scheduler) { scheduler.upsert_node(node); });
}

void World::remove_node(const std::string& name) {
  watch_.emplace_back([name, uid = nodes_.at(name).uid](Scheduler& scheduler) {
    scheduler.remove_node(name, uid);
  });
  nodes_.erase(name);
}

void World::add(PodSpec pod) {
  pod.created = now_ + Duration(pods_.size());
  const std::string uid = pod.ref.uid;
  publish(pods_[uid] = std::move(pod));
}

void World::edit(const std::string& uid, const std::function<void(PodSpec&)>& change) {
  change(pods_.at(uid));
  publish(pods_.at(uid));
}

void World::finish(const std::string& uid) {
  edit(uid, [](PodSpec& pod) { pod.finished = pod.succeeded = true; });
}

void World::remove(const std::string& uid) {
  pods_.erase(uid);
  watch_.emplace_back([this, uid](Scheduler& scheduler) { scheduler.remove_pod(uid, now_); });
}

void World::configure(Settings changed) {
  settings = std::move(changed);
  scheduler_->configure(settings, now_);
}

void World::add(const BudgetSpec& budget) {
  budgets_.push_back(budget);
  watch_.emplace_back([budget](Scheduler& scheduler) { scheduler.upsert_budget(budget); });
}

WriteResult World::evict(PodSpec& pod) {
  const std::string uid = pod.ref.uid;
  for (BudgetSpec& budget : budgets_) {
    if (pod.terminating || !budget.selector->front().matches(pod.membership.labels)) continue;
    if (budget.disruptions_allowed == 0) {
      return {uid, Outcome::refused, "it would violate the pod's disruption budget"};
    }
    --budget.disruptions_allowed;
    budget.disrupted_pods.insert(pod.ref.name);
    watch_.emplace_back([budget](Scheduler& scheduler) { scheduler.upsert_budget(budget); });
  }
  if (pod.terminating) return {uid};
  evicted_.push_back(uid);
  if (const Duration time = stops_in(pod); time > 0s) {
    stopping_.emplace(now_ + time, uid);
    pod.terminating = true;
    pod.gone_by = now_ + pod.grace;
    publish(pod);
  } else {
    remove(uid);
  }
  return {uid};
}

std::string World::evicted() const { return join(evicted_, " "); }

void World::mark(const NodeMark& mark) {
  if (!nodes_.contains(mark.node)) return;
  marked_.insert(mark.node);
  if (!mark.keeps) marked_.erase(mark.node);
  NodeSpec node = nodes_[mark.node];
  node.mark = mark.keeps ? ScaleDownMark::ours : ScaleDownMark::none;
  add(node);
}

void World::publish(PodSpec& pod) {
  pod.version = std::to_string(++counter_);
  watch_.emplace_back([this, pod](Scheduler& scheduler) { scheduler.upsert_pod(pod, now_); });
}

void World::restart() {
  stragglers_.insert(stragglers_.end(), in_flight_.begin(), in_flight_.end());
  in_flight_.clear();
  bind_calls_.clear();
  watch_.clear();
  scheduler_ = std::make_unique<Scheduler>();
  scheduler_->configure(settings, now_);
  for (const BudgetSpec& budget : budgets_) scheduler_->upsert_budget(budget);
  for (const auto& [uid, pod] : pods_) scheduler_->upsert_pod(pod, now_);
  for (const auto& [name, node] : nodes_) scheduler_->upsert_node(node);
  scheduler_->restore_ledger(ledger);
  scheduler_->start(now_);
}

void World::hang_up() {
  for (const auto& [ticket, call] : std::exchange(bind_calls_, {})) {
    scheduler_->hang_up(ticket, call.uid, now_);
  }
}

void World::land_stragglers() {
  for (const PodWrite& write : std::exchange(stragglers_, {})) apply(write);
}

void World::run(Duration duration) {
  for (const Time end = now_ + duration; now_ < end; now_ += 50ms) step();
}

void World::pass(Duration duration) {
  for (const Time end = now_ + duration; now_ < end; now_ += 50ms) {
    const int writes_before = writes_sent_;
    step();
    if (writes_sent_ != writes_before || !in_flight_.empty() || !watch_.empty()) continue;
    const Time next_stop = stopping_.empty() ? kNever : stopping_.begin()->first;
    now_ = std::max(now_, std::min({end, next_stop, scheduler_->next_deadline()}) - 50ms);
  }
}

void World::step() {
  while (!stopping_.empty() && stopping_.begin()->first <= now_) {
    remove(stopping_.extract(stopping_.begin()).mapped());
  }
  for (const PodWrite& write : std::exchange(in_flight_, {})) perform(write);
  for (; !watch_.empty() && watch_flows(); watch_.pop_front()) watch_.front()(*scheduler_);
  scheduler_->advance(now_);
  for (const auto& [uid, pod] : pods_) {
    if (kube_scheduler_runs) attempt(pod);
  }
  scheduler_->advance(now_);
  EXPECT_GT(scheduler_->next_deadline(), now_) << "the loop would spin";

  const auto answer = [this](const BindAnswer& each) {
    answers_.push_back(each);
    const auto call = bind_calls_.extract(each.ticket);
    if (call.empty() || !pods_.contains(call.mapped().uid)) return;
    const auto& [uid, node] = call.mapped();
    if (each.error.empty()) {
      EXPECT_EQ(pods_[uid].node, node) << uid << " was reported bound";
    }
    backs_off_until_[uid] = now_ + 1s;
  };
  for (const Effect& effect : scheduler_->take_effects()) {
    std::visit(Overloaded{[this](const PodWrite& write) { in_flight_.push_back(write); },
                          [this](const Notice& notice) { notices_.push_back(notice); },
                          [this](const NodeMark& each) { mark(each); },
                          [this](const NodeRecut& each) { recuts.push_back(each); }, answer},
               effect);
  }
}

// One cycle of kube-scheduler: the nominated node alone, then all that its own filters pass.
void World::attempt(const PodSpec& pod) {
  const std::string& uid = pod.ref.uid;
  const bool in_bind =
      std::ranges::any_of(bind_calls_, [&](const auto& call) { return call.second.uid == uid; });
  if (!pod.ours || !pod.node.empty() || pod.gated || pod.terminating || in_bind ||
      now_ < backs_off_until_[uid]) {
    return;
  }
  std::vector<std::string> all;
  for (const auto& [name, node] : nodes_) {
    if (feasible(pod, name)) all.push_back(name);
  }
  const auto ask = [&](const std::vector<std::string>& offered) {
    return scheduler_->filter({uid, pod.nominated_node, offered}, now_).value_or(Verdict()).node;
  };
  std::string node =
      std::ranges::count(all, pod.nominated_node) > 0 ? ask({pod.nominated_node}) : "";
  if (node.empty() && !all.empty()) node = ask(all);
  if (!node.empty()) {
    const auto ticket = static_cast<Ticket>(++counter_);
    bind_calls_[ticket] = {uid, node};
    scheduler_->bind(ticket, uid, node, now_);
  } else if (const Parked parked = all.empty() ? Parked::in_tree : Parked::by_weft;
             parked != pod.parked) {
    edit(uid, [&](PodSpec& each) { each.parked = parked; });
  }
}

void World::perform(const PodWrite& write) {
  ++writes_sent_;
  WriteResult result{write.pod.uid, Outcome::unclear, "timed out"};
  switch (fate(write)) {
    case Fate::served: result = apply(write); break;
    case Fate::refused: result = {write.pod.uid, Outcome::refused, "forbidden"}; break;
    case Fate::lost: break;
    case Fate::reply_lost: apply(write); break;
    case Fate::straggles: stragglers_.push_back(write); break;
  }
  if (result.outcome == Outcome::refused && std::holds_alternative<PodWrite::Touch>(write.action) &&
      pods_.contains(write.pod.uid)) {
    result = {.uid = write.pod.uid, .pod = pods_[write.pod.uid]};
  }
  scheduler_->finish_write(std::move(result), now_);
}

WriteResult World::apply(const PodWrite& write) {
  const std::string& uid = write.pod.uid;
  if (!pods_.contains(uid)) return {uid, Outcome::gone};
  PodSpec& pod = pods_[uid];
  if (std::holds_alternative<PodWrite::Evict>(write.action)) return evict(pod);
  if (const auto* claim = std::get_if<PodWrite::ClaimRoom>(&write.action)) {
    pod.room_claim = claim->claim;
  }
  if (const auto* bind = std::get_if<PodWrite::Bind>(&write.action)) {
    if (bind->version != pod.version || !pod.node.empty() || pod.terminating) {
      return {uid, Outcome::unclear, "conflict"};
    }
    pod.node = bind->decision.node;
    pod.gpus = bind->decision.gpus;
    pod.start_id = bind->decision.start_id;
    pod.terms = bind->decision.terms;
    pod.slices = Holding::parse("", bind->decision.slices).slices;
    publish(pod);
    audit();
    return {uid};
  }
  const auto* nominate = std::get_if<PodWrite::Nominate>(&write.action);
  if (nominate == nullptr || std::exchange(pod.nominated_node, nominate->node) != nominate->node) {
    publish(pod);
  }
  return {.uid = uid, .pod = pod};
}

void World::audit() const {
  std::map<std::string, std::pair<GpuSet, Resources>> used;
  std::map<std::string, GpuSet> in_parts;
  for (const auto& [uid, pod] : pods_) {
    if (pod.node.empty() || pod.finished || !nodes_.contains(pod.node)) continue;
    auto& [gpus, resources] = used[pod.node];
    const bool is_whole = pod.slices.empty() && pod.request.resources.gpus > 0;
    GpuSet& shared = in_parts[pod.node];
    EXPECT_TRUE(((is_whole ? gpus | shared : gpus) & pod.gpus).empty())
        << uid << " shares a GPU on " << pod.node;
    (is_whole ? gpus : shared) = (is_whole ? gpus : shared) | pod.gpus;
    resources += pod.request.resources;
    EXPECT_LE(resources.gpus, nodes_.at(pod.node).gpu_capacity) << pod.node;
    EXPECT_LE(resources.cpu_milli, nodes_.at(pod.node).allocatable.cpu_milli) << pod.node;
  }
}

const Notice* World::latest_notice(const std::string& uid) const {
  const auto found = std::find_if(notices_.rbegin(), notices_.rend(),
                                  [&](const Notice& each) { return each.uid == uid; });
  return found == notices_.rend() ? nullptr : &*found;
}

std::string World::where(const std::string& uid) const {
  if (!pod(uid).node.empty()) return pod(uid).node + ':' + pod(uid).gpus.to_string();
  return latest_notice(uid) != nullptr ? latest_notice(uid)->reason : "";
}

std::string World::why(const std::string& uid) const {
  return latest_notice(uid) != nullptr ? latest_notice(uid)->text : "";
}

}  // namespace weft
