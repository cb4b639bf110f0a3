#include "tests/support/world.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.h"

namespace weft {
namespace {

using Outcome = WriteResult::Outcome;

constexpr Duration kRequestTimeout = 60s;  // The API server's.

}  // namespace

void World::configure(Settings changed) {
  settings = std::move(changed);
  scheduler_->configure(settings, its_time());
}

void World::restart(Duration downtime) {
  std::ranges::move(std::exchange(in_flight_, {}), std::back_inserter(stragglers_));
  replies_.clear();
  kube_scheduler_.lose_calls();
  if (scheduler_) save_if_due();
  jump(downtime);
  scheduler_ = std::make_unique<Scheduler>();
  scheduler_->track_verdicts();
  scheduler_->signal_autoscalers();
  scheduler_->observe_rounds([this] { round_ended(); });
  scheduler_->configure(settings, its_time());
  // Pods before their nodes, which is the harder order.
  for (ModelWatch* watch : {watches()[1], watches()[2], watches()[0], watches()[3]}) {
    watch->list(*scheduler_, its_time());
  }
  scheduler_->restore_ledger(ledger);
  scheduler_->restore_recovery(saved_);
  starting(*scheduler_);
  scheduler_->start(its_time());
  next_save_ = now() + kSavePeriod;
}

bool World::Write::may_land(Time moment) const { return moment < sent_at + kRequestTimeout; }

void World::land_stragglers(const std::function<bool()>& lands) {
  for (Write& each : std::exchange(stragglers_, {})) {
    if (!each.may_land(now())) continue;
    if (lands()) {
      std::visit(Overloaded{[this](const PodWrite& write) { apply(write); },
                            [this](const ClaimWrite& write) { claims().apply(write); }},
                 each.write);
    } else {
      stragglers_.push_back(std::move(each));
    }
  }
}

std::vector<PodWrite> World::writes_that_may_land() const {
  std::vector<PodWrite> writes;
  for (const Write& each : stragglers_) {
    const auto* write = std::get_if<PodWrite>(&each.write);
    if (write != nullptr && each.may_land(now())) writes.push_back(*write);
  }
  return writes;
}

void World::run(Duration duration) {
  for (const Time end = now() + duration; now() < end; move_clock_to(now() + kStep)) step();
}

void World::pass(Duration duration) {
  for (const Time end = now() + duration; now() < end; move_clock_to(now() + kStep)) {
    const int writes_before = writes_sent_;
    step();
    if (writes_sent_ != writes_before || !in_flight_.empty() || !replies_.empty() ||
        behind_since() != kNever || (claim_controller_runs && !claims().is_controller_idle())) {
      continue;
    }
    const Time deadline = scheduler_->next_deadline();
    const Time next = std::min({end, next_stop(), deadline == kNever ? kNever : deadline - skew,
                                kube_scheduler_runs ? kube_scheduler_.next_retry() : kNever});
    move_clock_to(std::max(now(), next - kStep));
  }
}

void World::jump(Duration duration) {
  const Time end = now() + duration;
  while (next_stop() < end) {
    move_clock_to(std::max(now(), next_stop()));
    remove_the_stopped();
  }
  move_clock_to(end);
}

void World::step() {
  save_if_due();
  remove_the_stopped();
  if (claim_controller_runs) claims().run_controller(watch_flows);
  carry_writes();
  for (ModelWatch* watch : watches()) watch->deliver(*scheduler_, its_time(), watch_flows);
  advance();
  if (kube_scheduler_runs) kube_scheduler_.schedule(*scheduler_, its_time());
  advance();
  EXPECT_GT(scheduler_->next_deadline(), its_time()) << "the loop would spin";
  carry_out_effects();
}

void World::advance() {
  scheduler_->advance(its_time());
  while (scheduler_->is_behind()) scheduler_->advance(its_time());
  advanced();
}

void World::save_if_due() {
  if (now() < next_save_ || scheduler_->rounds() == 0) return;
  saved_ = scheduler_->recovery();
  saved_until_ = shown_until();
  next_save_ = now() + kSavePeriod;
}

void World::carry_writes() {
  for (Write& each : std::exchange(in_flight_, {})) {
    if (write_flows()) {
      std::visit([&](const auto& write) { replies_.emplace_back(perform(write, each.sent_at)); },
                 each.write);
    } else {
      in_flight_.push_back(std::move(each));
    }
  }
  for (Reply& reply : std::exchange(replies_, {})) {
    if (write_flows()) {
      std::visit(Overloaded{[this](WriteResult& each) {
                              scheduler_->finish_write(std::move(each), its_time());
                            },
                            [this](ClaimResult& each) {
                              scheduler_->finish_claim_write(std::move(each), its_time());
                            }},
                 reply);
    } else {
      replies_.push_back(std::move(reply));
    }
  }
}

void World::carry_out_effects() {
  const auto send = [this](const PodWrite& write) {
    sent(write);
    in_flight_.push_back({write, now()});
  };
  const auto answer = [this](const BindAnswer& each) {
    kube_scheduler_.receive(answers_.emplace_back(each));
  };
  for (const Effect& effect : scheduler_->take_effects()) {
    emitted(effect);
    std::visit(Overloaded{send, answer, [this](const Event& each) { events_.push_back(each); },
                          [this](const NodeMark& each) { mark(each); },
                          [this](const MigReconfigure& each) { recuts.push_back(each); },
                          [](const UtilizationRequest&) {},
                          [this](const ClaimWrite& each) { in_flight_.push_back({each, now()}); },
                          [this](const CapacityWrite& each) { capacity_writes.push_back(each); }},
               effect);
  }
}

WriteResult World::perform(const PodWrite& write, Time sent_at) {
  const std::string& uid = write.pod.uid;
  ++writes_sent_;
  switch (fate(write)) {
    case Fate::served: return apply(write);
    case Fate::refused:
      if (std::holds_alternative<PodWrite::Touch>(write.action) && pods().contains(uid)) {
        return read(uid);
      }
      return {uid, Outcome::refused, "forbidden"};
    case Fate::lost: break;
    case Fate::reply_lost: apply(write); break;
    case Fate::straggles: stragglers_.push_back({write, sent_at}); break;
  }
  return {uid, Outcome::unclear, "timed out"};
}

// The read that follows a failed write mostly fails too. It succeeds beside a straggler.
ClaimResult World::perform(const ClaimWrite& write, Time sent_at) {
  ++writes_sent_;
  ClaimResult timed_out{write.ref, Outcome::unclear, "timed out"};
  switch (claim_fate(write)) {
    case Fate::served: return claims().apply(write);
    case Fate::refused: return {write.ref, Outcome::refused, "forbidden"};
    case Fate::lost: break;
    case Fate::reply_lost: claims().apply(write); break;
    case Fate::straggles:
      stragglers_.push_back({write, sent_at});
      timed_out.claim = claims().read(write.ref.name);
      break;
  }
  return timed_out;
}

const Event* World::latest_event(const std::string& uid) const {
  const auto found = std::find_if(events_.rbegin(), events_.rend(),
                                  [&](const Event& each) { return each.uid == uid; });
  return found == events_.rend() ? nullptr : &*found;
}

std::string World::where(const std::string& uid) const {
  if (!pod(uid).node.empty()) return pod(uid).node + ':' + pod(uid).gpus.to_string();
  return latest_event(uid) != nullptr ? latest_event(uid)->reason : "";
}

std::string World::why(const std::string& uid) const {
  return latest_event(uid) != nullptr ? latest_event(uid)->text : "";
}

}  // namespace weft
