// A preemption, from the choice of victims until the gang is bound.

#include "placement/scheduler.h"

namespace weft {
namespace {

// How long kube-scheduler is given to say that a pod could not start even if there were room.
constexpr Duration kVerdictWait = 1s;

}  // namespace

bool Scheduler::preempt(Gang& gang, const RollCall& roll, const GangAsk& ask, Time now) {
  Pod& lead = *roll.available().front();
  const auto may_preempt = [](const Pod* pod) { return pod->spec.may_preempt; };
  if (!cluster_.settings().evictions || !std::ranges::all_of(roll.available(), may_preempt) ||
      gang.evicted_in_vain_at == gang.roster) {
    if (gang.evicted_in_vain_at != gang.roster) gang.hindrance.reset();
    return false;
  }
  const std::vector<Payer> payers = list_payers(gang, demand_of(ask), now);
  if (payers.empty()) {
    gang.hindrance.reset();
    gang.awaits_verdict = false;
    return false;
  }
  gang.awaits_verdict = lead.spec.parked == Parked::no && now < lead.seen_at + kVerdictWait;
  if (gang.awaits_verdict) {
    gang.retry_at = std::min(gang.retry_at, lead.seen_at + kVerdictWait);
    return false;
  }
  // One at a time: another's victims may yet be spared, so their room cannot be counted on.
  for (const auto& [arrival, other] : preempting_) {
    const Preemption& under_way = *other->preemption;
    if (under_way.victims.empty() || now >= under_way.stalls_at) continue;
    gang.retry_at = std::min(gang.retry_at, under_way.stalls_at);
    return false;
  }
  const bool reclaims =
      std::ranges::any_of(payers, [](const Payer& each) { return each.within != kNoQueue; });
  const auto search = reclaims ? Futility::Search::reclaim : Futility::Search::preemption;
  if (const auto* failure = find_failure(search, gang, now)) {
    gang.hindrance = failure->hindrance;
    return false;
  }

  std::vector<std::vector<NodeId>> repelled;
  std::optional<Choice> choice = choose_victims(gang, keep_apart(ask, roll, repelled), payers, now);
  if (!choice) {
    const std::int64_t pods = reclaims ? books_.count_tenants()
                                       : std::ssize(books_.list_lower(gang.queue, gang.priority()));
    futility_.note(search, gang,
                   {now, rest_after(pods + std::ssize(cluster_.nodes())), gang.hindrance});
    return false;
  }
  gang.hindrance.reset();
  Preemption& preemption = begin_preemption(gang, lead, std::move(choice->room), now);
  if (gang.is_fenced) preemption.reserved_for_head = reservation_->room;
  for (Gang* whole : choice->wholes) {
    drop_vacancies(*whole);
    books_.enter(*whole);
    mark_changed(whole);
  }
  for (Pod* victim : choice->victims) doom(*victim, gang, now);
  RoomClaim claim{.victims = {preemption.victims.begin(), preemption.victims.end()}};
  for (const Claim& each : preemption.room) {
    const Node& node = cluster_[each.node];
    claim.parts_by_node[node.spec.name] += node.parts_of(each.resources);
  }
  lead.writer.claim(std::move(claim));
  attend(lead, now);
  return true;
}

Preemption& Scheduler::begin_preemption(Gang& gang, const Pod& lead, std::vector<Claim> room,
                                        Time now) {
  Time until = now;
  for (const Claim& claim : room) {
    for (const Pod* tenant : books_.tenants(claim.node)) {
      if (tenant->is_leaving(now)) until = std::max(until, tenant->ends_by(now));
    }
  }
  preempting_[gang.turn.arrival] = &gang;
  if (reservation_) reservation_->is_stale = true;
  return gang.preemption.emplace(Preemption{.lead = lead.uid(),
                                            .room = std::move(room),
                                            .began = now,
                                            .until = until + kPatience,
                                            .stalls_at = now + kStall,
                                            .roster = gang.roster});
}

// After a restart.
void Scheduler::resume_preemption(Pod& lead, Time now) {
  const RoomClaim& claim = *lead.spec.room_claim;
  Gang& gang = *lead.gang;
  if (gang.preemption) return;
  std::vector<Claim> room;
  for (const auto& [name, parts] : claim.parts_by_node) {
    const auto node = cluster_.find(name);
    if (node) room.push_back({*node, {.gpus = (parts + kWholeGpu - 1) / kWholeGpu}});
  }
  Preemption& preemption = begin_preemption(gang, lead, std::move(room), now);
  preemption.is_room_rough = true;
  for (const std::string& uid : claim.victims) {
    Pod* victim = find(uid);
    const bool is_there = victim != nullptr && victim->stage == Stage::bound && victim->spec.ours;
    if (is_there && !victim->evicted) doom(*victim, gang, now);
    preemption.has_evicted |= !is_there || victim->spec.terminating;
  }
  lead.writer.claim(claim);
}

// Before anyone has a turn, since a count does not say which cards are whose.
void Scheduler::replan_preemptions(Time now) {
  for (const auto& [arrival, gang] : preempting_) {
    if (const auto ask = RollCall(*gang).ask_for_next()) confirm_room(*gang, *ask, now);
    books_.enter(*gang);
  }
}

// Whether the gang will fit its room, which is planned anew if need be.
bool Scheduler::confirm_room(Gang& gang, GangAsk ask, Time now) {
  std::vector<Claim>& room = gang.preemption->room;
  fence_.lower();
  const Outlook outlook(*this, gang, now);
  if (!gang.preemption->is_room_rough && room.size() == ask.members.size()) {
    Trial trial(cluster_);
    std::size_t fitting = 0;
    while (fitting < room.size() &&
           can_claim(cluster_[room[fitting].node], *ask.members[fitting].request, room[fitting])) {
      trial.claim(room[fitting++]);
    }
    if (fitting == room.size() && !admission_.find_breach(room, gang.payer())) return true;
  }
  ask.allowance.assign(cluster_.nodes().size(), 0);
  for (const Claim& each : room) ask.allowance[static_cast<std::size_t>(each.node)] = kMaxAmount;
  // kube-scheduler may have rejected a node only because it had not yet seen a victim go.
  for (Ask& member : ask.members) member.rejected = {};
  auto anew = admission_.place(std::move(ask), gang.payer());
  if (!anew) return false;
  room = *std::move(anew);
  gang.preemption->is_room_rough = false;
  return true;
}

void Scheduler::review_preemption(Gang& gang, Time now) {
  Preemption& preemption = *gang.preemption;
  fence_.mark_stale();
  std::vector<Claim> taken_up;
  Pod* lead = find(preemption.lead);
  const bool is_bound = preemption.has_bound || (lead != nullptr && lead->stage >= Stage::bound);
  for (const Pod* pod : gang.members) {
    if (pod->holds() || pod->is_being_bound()) taken_up.push_back(*pod->claim);
  }
  if (is_bound && !gang.gate.is_open()) {
    gang.setbacks = 0;
    end_preemption(gang, now);
    return;
  }
  if (!taken_up.empty()) {
    if (!std::exchange(preemption.is_taken_up, true)) {
      preemption.room = std::move(taken_up);
      preemption.until = std::min(preemption.until, now + kHold);
    }
    spare_victims(preemption, now);
    return;
  }
  preemption.is_taken_up = false;

  const RollCall roll(gang);
  // A member whose last Binding is in doubt is not on the roll, and yet not missing.
  const bool is_in_doubt = std::ranges::count(gang.members, Stage::binding, &Pod::stage) > 0;
  if (lead == nullptr || lead->gang != &gang || (!is_in_doubt && objection_to(gang, roll))) {
    abandon_preemption(gang, now);
    return;
  }
  // With no ask, members are backing off, or their last Bindings are still in doubt.
  const std::optional<GangAsk> ask = roll.ask_for_next();
  const bool fits = !ask || confirm_room(gang, *ask, now);
  const bool may_evict = ask && lead->writer.has_stored_claim();
  if (fits && may_evict) evict_next(preemption, now);
  const bool is_evicting = may_evict && !preemption.victims.empty();
  if (fits && (now < preemption.until || is_evicting || is_in_doubt)) {
    preemption.doubt = {};
    if (now < preemption.until) gang.retry_at = std::min(gang.retry_at, preemption.until);
  } else if (!preemption.has_evicted || is_failure_certain(gang, *lead, now)) {
    abandon_preemption(gang, now);
  }
}

// Victims that seem late may have left long ago, unseen: the watch can lag, and the API server or
// weft itself can stand still. So what was paid for is given up only after two echoes, some seconds
// apart, have each shown that the watch is up to date.
bool Scheduler::is_failure_certain(Gang& gang, Pod& lead, Time now) {
  Preemption::Doubt& doubt = gang.preemption->doubt;
  if (now >= doubt.echo_sent_at + kStall) {
    doubt = {.echo_sent_at = now, .was_last_heard = doubt.is_heard};
    lead.writer.send_echo();
    attend(lead, now);
  }
  doubt.is_heard = lead.writer.has_heard_echo();
  gang.retry_at = std::min(gang.retry_at, doubt.echo_sent_at + kStall);
  return doubt.is_heard && doubt.was_last_heard;
}

void Scheduler::end_preemption(Gang& gang, Time now) {
  Preemption preemption = *std::exchange(gang.preemption, std::nullopt);
  preempting_.erase(gang.turn.arrival);
  spare_victims(preemption, now);
  release_claim(preemption.lead, now);
  fence_.mark_stale();
  books_.enter(gang);
  mark_changed(&gang);
  cluster_.note_gain();
}

void Scheduler::abandon_preemption(Gang& gang, Time now) {
  const Preemption& preemption = *gang.preemption;
  const bool in_vain = preemption.has_evicted && preemption.roster == gang.roster;
  if (in_vain) {
    gang.evicted_in_vain_at = gang.roster;
    gang.hindrance = gang.hindrance.value_or(Refusal{
        Reason::no_room,
        "Pods were evicted for it and it still did not start, so it evicts no more until its "
        "members change."});
  }
  gang.backs_off_until = now + backoff(gang.setbacks++, in_vain ? 10s : 1s, 5min);
  end_preemption(gang, now);
}

}  // namespace weft
