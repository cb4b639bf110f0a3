#include "tests/faults/restart_check.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

// weft has acted on a change this long after its watch has shown it.
constexpr Duration kReaction = 500ms;
// A successor may plan nothing for this long, while Bindings of the last run can land.
constexpr Duration kSuccessorsWait = 2s;
constexpr Duration kLeastBackoff = 1min;

}  // namespace

audit::Members RestartCheck::History::list_running() const {
  audit::Members running;
  for (const auto& [uid, member] : members) {
    if (member.runs()) running.push_back(&member.pod);
  }
  return running;
}

void RestartCheck::see(const std::string& uid, const PodSpec* pod) {
  if (pod != nullptr ? pod->membership.gang.empty() : !gangs_.contains(job_of(uid))) return;
  const Time now = world_.now();
  History& gang = gangs_[job_of(uid)];
  Member& member = gang.members.try_emplace(uid, Member{.created_at = now}).first->second;
  const bool was_running = member.runs();
  if (pod != nullptr) {
    member.pod = show(*pod);
    member.bound_at = pod->terms.bound_at;
  }
  if (pod == nullptr || pod->terminating) member.lost_at = std::min(member.lost_at, now);
  if (pod == nullptr || !pod->node.empty()) member.waits_until = std::min(member.waits_until, now);
  if (!member.pod.is_starting) member.starts_until = std::min(member.starts_until, now);

  const audit::Members running = gang.list_running();
  const bool is_loss = was_running && !member.runs();
  const bool was_whole = std::exchange(gang.is_whole, audit::meets_minimums(running));
  if (gang.is_whole != was_whole) (was_whole ? gang.short_since : gang.whole_since) = now;
  if (gang.is_whole != was_whole || is_loss) gang.changed_at = std::max(gang.changed_at, now);
  gang.is_broken = !gang.is_whole && !running.empty() && (gang.is_broken || (is_loss && was_whole));
  gang.may_seem_broken |= is_loss;
}

void RestartCheck::see_step() {
  for (auto& [name, gang] : gangs_) {
    if (!gang.is_whole || world_.shown_until() <= gang.changed_at + kReaction) continue;
    gang.may_seem_broken = gang.is_growth_unsaved = false;
  }
  see_gpus();
}

void RestartCheck::see_gpus() {
  for (auto& [gpu, until] : failed_until_) until = std::min(until, world_.now());
  for (const auto& [name, node] : world_.nodes()) {
    if (!node.topology) continue;
    for (const int card : show(node).failed_cards) failed_until_[{name, card}] = kNever;
  }
}

void RestartCheck::see_crash() {
  victims_.clear();
  for (auto& [name, gang] : gangs_) {
    gang.backs_off_until = {};
    const Time since = std::max(gang.changed_at, gang.short_since);
    gang.is_growth_unsaved |= gang.is_whole || world_.saved_until() <= since + kReaction;
    gang.changed_at = world_.now() + kSuccessorsWait;
  }
}

void RestartCheck::examine(const RoundView& round) {
  for (const RestartView& restart : round.restarts) {
    if (std::ranges::includes(victims_, restart.victims)) continue;
    see_gpus();
    victims_.insert(restart.victims.begin(), restart.victims.end());
    examine(restart);
  }
}

void RestartCheck::examine(const RestartView& restart) {
  const std::string& name = restart.job;
  History& gang = gangs_.at(name);
  const Settings& settings = world_.settings;
  const bool is_move = restart.cause != RestartView::Cause::start_timeout;
  if (is_move && !settings.restarts_broken_gangs) {
    report_(name + " is restarted, and was to be kept");
  }
  for (const auto& [uid, member] : gang.members) {
    if (member.runs() && member.waits_until < world_.shown_until() &&
        !restart.leaving.contains(uid)) {
      report_(name + " is restarted without " + uid);
    }
  }
  const auto job = workload_.jobs().find(name);
  if (job != workload_.jobs().end() && !job->second.has_controller) {
    report_(name + " is restarted, and nothing would create it again");
  }

  switch (restart.cause) {
    case RestartView::Cause::start_timeout:
      ++examined_["restarted after a start timeout"];
      // Which members are a surplus is in doubt while some are being evicted for another reason.
      if (!is_late(gang, /*is_exact=*/restart.leaving == restart.victims)) {
        report_(name + " is restarted, and no member that it needs is late");
      }
      gang.backs_off_until = world_.now() + kLeastBackoff;
      break;
    case RestartView::Cause::failed_gpu:
      ++examined_["restarted off a failed gpu"];
      if (!is_on_a_failed_gpu(gang)) report_(name + " is restarted, and asked to leave no GPU");
      break;
    case RestartView::Cause::lost_member:
      ++examined_["restarted when broken"];
      examine_broken(name, gang);
      break;
  }
  if (is_move) examine_new_place(name, gang);
  audit_.auditor().see_gang_restart(
      {.job = name,
       .members = restart.victims,
       .new_place = restart.new_place,
       .known_until = world_.shown_until().time_since_epoch(),
       .reserved_until = (world_.now() + settings.restart_hold).time_since_epoch()});
}

bool RestartCheck::is_late(const History& gang, bool is_exact) const {
  const std::optional<Duration> timeout = world_.settings.start_timeout;
  const bool is_current = world_.behind_since() == kNever && is_exact;
  if (!timeout) return false;
  bool has_late_member = false;
  audit::Members others;
  for (const auto& [uid, member] : gang.members) {
    const bool is_overdue = !member.pod.node.empty() &&
                            std::min(member.starts_until, member.lost_at) >= world_.shown_until() &&
                            world_.its_time() >= member.bound_at + *timeout;
    has_late_member |= is_overdue;
    if (!is_overdue && member.runs()) others.push_back(&member.pod);
  }
  return has_late_member && !(is_current && audit::meets_minimums(others));
}

bool RestartCheck::is_on_a_failed_gpu(const History& gang) const {
  const Time known_until = world_.shown_until();
  return std::ranges::any_of(gang.members, [&](const auto& each) {
    const audit::Pod& pod = each.second.pod;
    const auto has_failed = [&](int card) {
      const auto until = failed_until_.find({pod.node, card});
      return until != failed_until_.end() && until->second >= known_until;
    };
    return pod.restarts_on_gpu_failure && each.second.lost_at >= known_until &&
           std::ranges::any_of(pod.cards, has_failed);
  });
}

void RestartCheck::examine_broken(const std::string& name, History& gang) {
  const Time known_until = world_.shown_until();
  const Time due_since = world_.now() - world_.settings.restart_hold;
  if (gang.is_whole && gang.whole_since < known_until) {
    report_(name + " is restarted, and is not below its minimum");
    return;
  }
  if (!gang.may_seem_broken && std::exchange(gang.is_growth_unsaved, false)) {
    audit_.auditor().count_excuse(audit::Excuse::unsaved_growth);
  } else if (!gang.may_seem_broken) {
    report_(name + " is restarted, and has lost no member");
  }
  const auto has_waited = [&](const auto& each) {
    return each.second.created_at <= due_since && each.second.waits_until >= known_until;
  };
  // weft may have yet to see that the gang was whole for a moment.
  const bool is_recent = gang.short_since > due_since &&
                         gang.whole_since + kReaction < known_until &&
                         gang.short_since > gang.whole_since + kReaction;
  if (is_recent || std::ranges::none_of(gang.members, has_waited)) {
    report_(name + " is restarted before restartHold has passed");
  }
}

void RestartCheck::examine_new_place(const std::string& name, const History& gang) {
  const auto job = workload_.jobs().find(name);
  if (world_.behind_since() != kNever || job == workload_.jobs().end()) return;
  ++examined_["restarts judged exactly"];
  const audit::Snapshot without_it =
      take_snapshot(world_, scenario_.queues).without([&](const audit::Pod& pod) {
        return pod.job == name && !pod.terminating;
      });
  const std::optional<audit::Ask> ask = ask_afresh(job->second, gang);
  if (!ask || !without_it.fits(*ask)) report_(name + " is restarted, and fits nowhere");
}

void RestartCheck::examine_binding(const std::string& uid) {
  const auto gang = gangs_.find(job_of(uid));
  if (gang == gangs_.end() || gang->second.backs_off_until == Time()) return;
  ++examined_["bound after a start timeout"];
  if (world_.now() < gang->second.backs_off_until) {
    report_(uid + " is bound while its gang should back off");
  }
}

// The members that run, and as many of those that wait as the gang lacks.
std::optional<audit::Ask> RestartCheck::ask_afresh(const Job& job, const History& gang) const {
  const audit::Members running = gang.list_running();
  audit::Members waiting;
  for (const std::string& uid : workload_.list_waiting(job)) {
    waiting.push_back(&gang.members.at(uid).pod);
  }
  const std::vector<audit::Members> ways =
      gang.is_whole ? std::vector<audit::Members>(1)
                    : audit::list_ways_to_grow(running, waiting, /*has_started=*/false);
  if (ways.empty()) return std::nullopt;
  audit::Ask ask{job.like, static_cast<int>(running.size() + ways.front().size())};
  for (audit::Members way : job.sets.empty() ? std::vector<audit::Members>() : ways) {
    std::ranges::copy(running, std::back_inserter(way));
    std::ranges::sort(way, {}, &audit::Pod::rank);
    ask.add_way(way);
  }
  return ask;
}

std::optional<std::string> RestartCheck::find_cause_to_move(const History& gang) const {
  if (gang.is_broken) return "broken";
  if (gang.is_whole && is_on_a_failed_gpu(gang)) return "on a failed GPU";
  return std::nullopt;
}

bool RestartCheck::could_move(const Job& job, const History& gang) const {
  const std::optional<audit::Ask> ask = ask_afresh(job, gang);
  if (!ask) return false;
  const audit::Snapshot snapshot = take_snapshot(world_, scenario_.queues);
  const std::vector<ReservationView> reservations = view_reservations(world_.scheduler());
  const auto is_its = [&](const audit::Pod& pod) {
    return pod.job == job.like.job && !pod.terminating;
  };
  const ReservationRules rules(world_, workload_, snapshot, reservations);
  return rules.open_to(job).without(is_its).fits(*ask);
}

std::vector<std::string> RestartCheck::list_overdue() const {
  std::vector<std::string> findings;
  const Settings& settings = world_.settings;
  for (const auto& [name, job] : workload_.jobs()) {
    const auto entry = gangs_.find(name);
    if (entry == gangs_.end() || !job.has_controller || !settings.evictions) continue;
    const History& gang = entry->second;
    if (is_late(gang, /*is_exact=*/true)) {
      findings.push_back(name + " is left although it did not start within startTimeout");
    }
    const std::optional<std::string> cause = find_cause_to_move(gang);
    if (cause && settings.restarts_broken_gangs && could_move(job, gang)) {
      findings.push_back(name + " is left " + *cause + ", and could start elsewhere");
    }
  }
  return findings;
}

void RestartCheck::count_kept_gangs() {
  const Settings& settings = world_.settings;
  for (const auto& [name, job] : workload_.jobs()) {
    const auto entry = gangs_.find(name);
    if (entry == gangs_.end() || !job.has_controller) continue;
    const History& gang = entry->second;
    if (find_cause_to_move(gang)) {
      const bool is_kept = !settings.evictions || !settings.restarts_broken_gangs;
      examined_["left broken with no other place"] += is_kept ? 0 : 1;
      examined_["kept by the settings"] += is_kept && could_move(job, gang) ? 1 : 0;
    } else if (!gang.is_whole && !gang.list_running().empty()) {
      ++examined_["left short of a raised minimum"];
    }
  }
}

}  // namespace weft
