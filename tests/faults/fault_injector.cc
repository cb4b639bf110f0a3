#include "tests/faults/fault_injector.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {

void FaultInjector::connect() {
  if (scenario_.has_few_gangs) mix_.set(drained_members);
  world_.watch_flows = [this] {
    return world_.now() >= watch_stalls_until_ && !strikes(late_events, 4);
  };
  world_.write_flows = [this] { return !strikes(slow_writes, 2); };
  world_.fate = [this](const PodWrite& write) { return draw_fate(write); };
  world_.claim_fate = [this](const ClaimWrite& write) { return draw_fate(write); };
  world_.stops_in = [this](auto&) { return draw_time_to_stop(); };
  world_.kube_scheduler().clears_nominations = [this] {
    return !mix_[failed_writes] || pick(random_, 0, 1) == 0;
  };
}

void FaultInjector::stop() {
  world_.kube_scheduler_runs = true;
  world_.pass(std::max(watch_stalls_until_, api_down_until_) - world_.now());
  log_.note("the faults stop");
  mix_.reset();
  world_.land_stragglers();
}

bool FaultInjector::strikes(Fault fault, int once_in) {
  if (!mix_[fault] || pick(random_, 1, once_in) > 1) return false;
  ++counts_.at(fault);
  return true;
}

World::Fate FaultInjector::draw_fate() {
  Fate drawn = Fate::served;
  if (strikes(failed_writes, 6)) drawn = pick(random_, 0, 1) == 0 ? Fate::lost : Fate::reply_lost;
  if (strikes(late_writes, 10)) drawn = Fate::straggles;
  if (strikes(refused_writes, 20)) drawn = Fate::refused;
  return world_.now() < api_down_until_ ? Fate::lost : drawn;
}

World::Fate FaultInjector::draw_fate(const PodWrite& write) {
  const Fate drawn = draw_fate();
  if (drawn == Fate::served) return drawn;
  constexpr std::array kWrites = {"nomination", "touch",  "Binding", "ungating",
                                  "eviction",   "record", "mark"};
  constexpr std::array kFates = {"", "is refused", "is lost", "goes unanswered", "straggles"};
  log_.note(fmt::format("the {} of {} {}", kWrites.at(write.action.index()), write.pod.uid,
                        kFates.at(static_cast<std::size_t>(drawn))));
  observer_.see_failed_write(write, drawn);
  return drawn;
}

// Refusals would make weft leave the claim to kube-scheduler, which the checks do not expect.
World::Fate FaultInjector::draw_fate(const ClaimWrite& write) {
  const Fate drawn = draw_fate();
  if (drawn != Fate::served) log_.note("a call for the claim of " + write.ref.name + " times out");
  return drawn == Fate::refused ? Fate::lost : drawn;
}

// A pod that sticks goes after some minutes, or only when the fleet is repaired.
Duration FaultInjector::draw_time_to_stop() {
  if (strikes(stuck_pods, 12)) return one_in(random_, 3) ? 3min : 1000h;
  return 500ms * pick(random_, 0, 6);
}

void FaultInjector::upset_weft() {
  if (world_.now() < api_down_until_) return;  // No successor could list.
  world_.land_stragglers([this] { return pick(random_, 0, 40) == 0; });
  ModelWatch& watch = *world_.watches().at(static_cast<std::size_t>(pick(random_, 0, 3)));
  if (strikes(repeated_events, 4)) watch.stutter();
  if (strikes(lost_events, 40)) watch.relist(world_.now());
  if (strikes(late_events, 400)) {
    watch_stalls_until_ = begin_outage();
    log_.note("the watches stall");
  }
  if (strikes(failed_writes, 800)) {
    api_down_until_ = watch_stalls_until_ = begin_outage();
    log_.note("the API server is down");
  }
  if (strikes(crashes, 100)) {
    log_.note("weft crashes");
    crash(100ms * pick(random_, 0, 20));
  }
  if (strikes(leader_changes, 600)) {
    world_.skew = 1s * pick(random_, -600, 600);
    log_.note(fmt::format("a leader takes over whose clock is {} s ahead", world_.skew / 1s));
    crash(15s);
  }
  if (strikes(clock_jumps, 600)) {
    log_.note("weft is frozen");
    world_.jump(begin_outage() - world_.now());
  }
}

void FaultInjector::crash(Duration downtime) {
  world_.restart(downtime);
  observer_.see_crash();
}

// Returns the outage's end. Most outages are brief, and a few outlast all of weft's time-outs.
Time FaultInjector::begin_outage() {
  const Time end = world_.now() + 1s * pick(random_, 1, pick(random_, 0, 4) == 0 ? 200 : 10);
  observer_.see_outage(end);
  return end;
}

void FaultInjector::upset_cluster() {
  if (!world_.pods().empty() && strikes(rival_writes, 2)) {
    world_.edit(pick_from(random_, world_.pods()).first, [](PodSpec&) {});
  }
  if (!world_.pods().empty() && strikes(lost_pods, 30)) {
    const std::string uid = pick_from(random_, world_.pods()).first;
    observer_.see_deletion(uid);
    world_.terminate(uid);
  }
  if (strikes(kube_scheduler_deaths, 100)) {
    log_.note("kube-scheduler dies");
    world_.hang_up();
    observer_.see_hang_up();
    kube_scheduler_down_until_ = world_.now() + 1s * pick(random_, 0, 15);
  }
  world_.kube_scheduler_runs = world_.now() >= kube_scheduler_down_until_;
}

void FaultInjector::upset_fleet() {
  if (world_.nodes().size() > 2 && strikes(lost_nodes, 60)) fleet_.lose_node();
  if (strikes(cordons, 80)) fleet_.toggle_cordon();
  const int rarity = scenario_.has_few_gangs ? 40 : 200;
  if (strikes(drained_members, rarity)) fleet_.drain_member();
  if (strikes(failed_gpus, rarity)) fleet_.fail_gpu_of_member();
  if (strikes(failed_gpus, 80)) fleet_.toggle_failed_gpu();
  if (strikes(foreign_pods, 30)) fleet_.toggle_foreign_pod();
  if (one_in(random_, 20)) fleet_.replace_lost_nodes();
}

}  // namespace weft
