#include "placement/state/gang_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "placement/search/fit.h"
#include "placement/state/gang_ask_builder.h"
#include "placement/state/gang_validation.h"
#include "placement/state/queue_stop.h"

namespace weft {
namespace {

bool is_pending(const Pod* pod) { return pod->phase == Phase::waiting || pod->holds(); }
bool is_present(const Pod* pod) {
  return pod->runs() || pod->phase == Phase::succeeded || pod->is_being_bound();
}

void add_role_levels(const RolePath& path, Layout& layout) {
  for (const Role& role : path) {
    for (const LevelName* level : {&role.required, &role.preferred}) {
      if (*level && std::ranges::count(layout.role_levels, *level) == 0) {
        layout.role_levels.push_back(*level);
      }
    }
  }
}

Duration find_longest_stay(std::span<Pod* const> members, const Gang& gang, const State& state) {
  Duration longest{};
  for (const Pod* pod : members) {
    const std::optional<Duration> runtime = pod->runtime_in(state.queue_of(gang));
    if (!runtime || !state.pdbs().covering(pod->spec).empty()) return Duration::max();
    longest = std::max(longest, *runtime + pod->spec.grace);
  }
  return longest;
}

}  // namespace

GangStatus::GangStatus(const Gang& gang, const Reservations& reservations)
    : gang_(gang), reservations_(reservations) {
  pending_.reserve(gang.members.size());
  std::ranges::copy_if(gang.members, std::back_inserter(pending_), is_pending);
  const auto stage_of = [](const Pod* pod) { return pod->membership().stage; };
  if (!gang.members.empty()) {
    stage_ = stage_of(pending_.empty() ? std::ranges::max(gang.members, {}, stage_of)
                                       : std::ranges::min(pending_, {}, stage_of));
  }
  std::erase_if(pending_, [&](const Pod* pod) {
    return stage_of(pod) != stage_ || !pod->spec.invalid.empty();
  });
  std::ranges::sort(pending_, in_rank_order);
  minimum_ = minimum_of(stage_);
  has_role_minimums_ = has_role_minimums(gang.members);
  count_members();

  merge_layouts();
  if (!gang.name.empty()) read_pod_affinity();
  not_ready_reason_ = find_not_ready_reason();
  if (!followers_.empty()) {
    needed_ =
        std::clamp(needed_ - static_cast<int>(followers_.size()), std::min(needed_, 1), needed_);
  }
  available_.reserve(pending_.size());
  for (Pod* pod : pending_) {
    if (pod->holds()) holders_.push_back(pod);
    if (!pod->holds() && !pod->pause && std::ranges::count(followers_, pod) == 0) {
      available_.push_back(pod);
    }
  }
  if (has_role_minimums_) select_by_role();
}

// `standing_of` is asked about the members that are present or pending.
RoleTree GangStatus::count_roles(const std::function<Standing(const Pod&)>& standing_of) const {
  std::vector<Pod*> members = gang_.members;
  std::ranges::sort(members, in_rank_order);
  const Completions completions = count_completions(stage_);
  const int minimum = minimum_ - completions.counted + completions.seen;
  return {members, minimum, [&](const Pod& pod) {
            if (pod.membership().stage != stage_ || is_history(pod)) return Standing::absent;
            const bool counts = is_present(&pod) || (is_pending(&pod) && pod.spec.invalid.empty());
            return counts ? standing_of(pod) : Standing::absent;
          }};
}

// When roles have minimums, a count of members does not show that the gang is complete. So the gate
// waits for every member that holds capacity.
void GangStatus::select_by_role() {
  const std::set<const Pod*> stranded(stranded_.begin(), stranded_.end());
  roles_ = count_roles([&](const Pod& pod) {
    // A role that was bound in part has yet to start, so the rest of it is placed together.
    if (is_present(&pod)) return stranded.contains(&pod) ? Standing::holding : Standing::present;
    if (pod.holds() || std::ranges::count(followers_, &pod) > 0) return Standing::holding;
    return pod.pause ? Standing::absent : Standing::available;
  });
  needed_ = 0;
  if (!has_started_ || roles_->has_starting_role()) {
    std::optional<std::vector<Pod*>> way = choose_way_to_start();
    // If there is no way, the gang needs more members than it has.
    needed_ = static_cast<int>(holders_.size() + (way ? way->size() : available_.size() + 1));
    if (!way) return;
    next_ = *std::move(way);
    if (!next_.empty()) return;
  }
  std::vector<Addition> additions = list_additions(*roles_);
  if (additions.empty()) return;
  for (Addition& each : additions) {
    if (!each.is_whole) each.members.resize(1);
  }
  // Of a surplus, the smallest part is the likeliest to be within the guarantee and to find
  // victims.
  const auto gpus_of = [](const Addition& each) {
    double gpus = 0;
    for (const Pod* pod : each.members) gpus += pod->gpus_asked();
    return gpus;
  };
  const auto next = roles_->shortfall() > 0 ? additions.begin()
                                            : std::ranges::min_element(additions, {}, gpus_of);
  next_ = std::move(next->members);
}

// Returns the first way, unless it has a member that no node could hold and another way has none.
std::optional<std::vector<Pod*>> GangStatus::choose_way_to_start() const {
  std::vector<std::vector<Pod*>> ways = list_completions(*roles_, !has_started_, 1);
  if (ways.empty()) return std::nullopt;
  const auto could_ever_start = [this](const std::vector<Pod*>& way) {
    const Request* last = nullptr;
    return std::ranges::all_of(way, [&](const Pod* pod) {
      const Request& request = pod->spec.request;
      const Request* before = std::exchange(last, &request);
      return (before != nullptr && *before == request) ||
             std::ranges::any_of(reservations_.cluster().nodes(),
                                 [&](const Node& node) { return could_ever_hold(node, request); });
    });
  };
  if (ways.front().size() == available_.size() || could_ever_start(ways.front())) {
    return std::move(ways.front());
  }
  ways = list_ways_to_start();
  const auto feasible = std::ranges::find_if(ways, could_ever_start);
  return std::move(feasible != ways.end() ? *feasible : ways.front());
}

std::vector<std::vector<Pod*>> GangStatus::list_ways_to_start() const {
  constexpr std::size_t kMaxWays = 32;
  return list_completions(*roles_, !has_started_, kMaxWays);
}

std::vector<Pod*> GangStatus::list_replacements() const {
  const auto lacking = static_cast<std::size_t>(shortfall(stage_));
  std::vector<Pod*> members = available_;
  if (roles_ && lacking > 0) {
    std::vector<std::vector<Pod*>> ways = list_completions(*roles_, /*starts_gang=*/true, 1);
    return ways.empty() ? std::vector<Pod*>() : std::move(ways.front());
  }
  members.resize(std::min(members.size(), lacking));
  return members;
}

GangStatus GangStatus::refresh(Gang& gang, const Reservations& reservations) {
  GangStatus status(gang, reservations);
  for (Pod* pod : status.newly_whole_) pod->in_whole_start = true;
  return status;
}

std::optional<Refusal> GangStatus::find_obstacle(Planner& planner) const {
  if (auto problem = planner.check(layout_)) return Refusal{Reason::invalid, *std::move(problem)};
  const bool is_invalid = not_ready_reason_ && not_ready_reason_->reason == Reason::invalid;
  if (!gang_.queue_problem.empty() && !is_invalid) {
    return Refusal{Reason::invalid, gang_.queue_problem};
  }
  if (not_ready_reason_ || !is_stopped()) return not_ready_reason_;
  return describe_stop(gang_.queue, reservations_.accounts());
}

bool GangStatus::is_stopped() const {
  if (gang_.queue == kNoQueue || !reservations_.accounts().find_stop(gang_.queue)) return false;
  const bool is_broken = (!gang_.is_intact || stage_ > 0) && !has_its_minimum() &&
                         std::ranges::any_of(gang_.members, &Pod::runs);
  return !is_broken && holders_.empty() && !has_reservation(Reservation::Kind::member) &&
         !has_reservation(Reservation::Kind::preemption);
}

std::size_t GangStatus::count_owed_members() const {
  return std::max(static_cast<std::size_t>(shortfall(stage_)),
                  reservations_.of(gang_, Reservation::Kind::member).size());
}

// The minimum of a pending member wins, because an owner's size can change.
int GangStatus::minimum_of(int stage) const {
  std::pair<bool, int> best{false, gang_.name.empty() ? 1 : 0};
  for (const Pod* pod : gang_.members) {
    const Membership& membership = pod->membership();
    if (membership.stage == stage && membership.minimum > 0) {
      best = std::max(best, {is_pending(pod), membership.minimum});
    }
  }
  return best.second;
}

// A member that succeeded under another controller belongs to an earlier run of the job, unless
// some member is still running, or it started beside an owner that needs others for the minimum.
bool GangStatus::is_history(const Pod& pod) const {
  const std::string& maker = pod.membership().made_by;
  return pod.phase == Phase::succeeded && current_makers_ && !maker.empty() &&
         !current_makers_->contains(maker) && pod.spec.terms.bound_at < shared_since_;
}

// The owner also knows of the completed members that have been deleted. They count toward the
// minimum only once so many have completed that fewer than the minimum are left to run.
GangStatus::Completions GangStatus::count_completions(int stage) const {
  int seen = 0;
  int by_owner = 0;
  int spare = 0;
  for (const Pod* pod : gang_.members) {
    if (pod->membership().stage != stage || is_history(*pod)) continue;
    if (pod->phase == Phase::succeeded) {
      ++seen;
      continue;
    }
    const Ownership& owner = *pod->membership().owner;
    by_owner = std::max(by_owner, owner.completed);
    spare = std::max(spare, owner.spare_completions);
  }
  return {seen, std::max(std::max(seen, by_owner) - spare, 0)};
}

void GangStatus::count_members() {
  // Most gangs in a round have only pending members, and need none of the sets below.
  if (std::ranges::all_of(gang_.members, is_pending)) {
    present_ = gang_.name.empty() ? 0 : count_completions(stage_).counted;
    needed_ = std::max(minimum_ - present_, 0);
    return;
  }
  if (std::ranges::none_of(gang_.members,
                           [](const Pod* pod) { return pod->runs() && pod->in_whole_start; })) {
    current_makers_.emplace();
    for (const Pod* pod : pending_) {
      current_makers_->insert(pod->membership().made_by);
      shared_since_ = std::min(shared_since_, pod->membership().owner->shares_gang_since);
    }
  }

  Uids unbound;
  int binding = 0;
  present_ = count_completions(stage_).counted;
  for (const Pod* pod : gang_.members) {
    if (pod->phase < Phase::bound) unbound.insert(pod->uid());
    if (pod->membership().stage != stage_) continue;
    present_ += pod->runs() || pod->is_being_bound() ? 1 : 0;
    binding += pod->is_being_bound() ? 1 : 0;
  }
  count_running(unbound, /*are_enough_bound=*/minimum_ > 0 && present_ - binding >= minimum_);
}

bool GangStatus::is_marked_whole(const Pod& pod, const Uids& unbound) const {
  const std::string& start = pod.spec.start_id;
  return pod.in_whole_start ||
         (!start.empty() && !unbound.contains(start) && !gang_.partial_binds.contains(start));
}

// A role that is bound in part may be rolled back, so the roles above it cannot count on it.
RoleTree GangStatus::count_bound_roles(const Uids& unbound) const {
  return count_roles([&](const Pod& pod) {
    if (!pod.runs()) return pod.phase == Phase::succeeded ? Standing::present : Standing::absent;
    const bool stays = pod.spec.start_id.empty() || is_marked_whole(pod, unbound);
    return stays ? Standing::present : Standing::holding;
  });
}

// Tells the running members whose start is whole from those that are stranded.
void GangStatus::count_running(const Uids& unbound, bool are_enough_bound) {
  std::set<const Pod*> in_short_roles;
  if (has_role_minimums_) {
    const auto if_present = [](const Pod& pod) {
      return is_present(&pod) ? Standing::present : Standing::absent;
    };
    lacks_a_role_ = count_roles(if_present).shortfall() > 0;
    in_short_roles = count_bound_roles(unbound).list_in_short_roles();
  }
  bool started = false;
  for (Pod* pod : gang_.members) {
    if (!pod->runs()) continue;
    const std::string& start = pod->spec.start_id;
    const bool in_stage = pod->membership().stage == stage_;
    const bool is_whole = is_marked_whole(*pod, unbound) ||
                          (in_stage && are_enough_bound && !in_short_roles.contains(pod));
    if (is_whole && !pod->in_whole_start) newly_whole_.push_back(pod);
    if (!is_whole && !start.empty()) stranded_.push_back(pod);
    started = started || (in_stage && is_whole);
    ++running_;
  }
  has_started_ = started && stranded_.empty();
  needed_ = has_started_ ? 0 : std::max(minimum_ - present_, 0);
}

int GangStatus::shortfall(int stage) const {
  if (has_role_minimums_ && stage == stage_) {
    const auto if_holding = [](const Pod& pod) {
      if (is_present(&pod)) return Standing::present;
      return pod.holds() ? Standing::holding : Standing::absent;
    };
    return count_roles(if_holding).shortfall();
  }
  const auto there = std::ranges::count_if(gang_.members, [&](const Pod* pod) {
    return pod->membership().stage == stage &&
           (pod->runs() || pod->is_being_bound() || pod->holds());
  });
  return std::max(minimum_of(stage) - static_cast<int>(there) - count_completions(stage).counted,
                  0);
}

Duration GangStatus::longest_stay(const State& state) const {
  std::vector<Pod*> running;
  if (available_.empty() && holders_.empty()) {
    std::ranges::copy_if(gang_.members, std::back_inserter(running), &Pod::runs);
  }
  return find_longest_stay(available_.empty() ? running : available_, gang_, state);
}

Duration GangStatus::longest_stay_with_holders(const State& state) const {
  return std::max(longest_stay(state), find_longest_stay(holders_, gang_, state));
}

int GangStatus::still_to_come(int stage) const {
  int expected = 0;
  int placed = 0;
  int waiting = 0;
  bool led = false;
  for (const Pod* pod : gang_.members) {
    const bool is_placed = pod->holds() || pod->runs() || pod->phase == Phase::binding;
    if (pod->membership().stage == stage) {
      led = led || is_placed;
      placed += is_placed || pod->phase == Phase::succeeded ? 1 : 0;
      waiting += pod->phase == Phase::waiting ? 1 : 0;
    }
    int its_count = 0;
    for (const FutureMembers& newcomers : *pod->membership().later) {
      its_count += newcomers.stage == stage ? newcomers.count : 0;
    }
    if (is_placed) expected = std::max(expected, its_count);
  }
  // Members that follow another by pod affinity share its stage, and exist already.
  return std::max(expected - placed, led ? waiting : 0);
}

// A member that omits a key takes the value of the others, including those that run.
void GangStatus::merge_layouts() {
  for (const Pod* pod : gang_.members) {
    if (!is_pending(pod) && !pod->runs()) continue;
    const Layout& own = *pod->membership().layout;
    const auto take = [&](auto& merged, const auto& stated) {
      const std::remove_cvref_t<decltype(stated)> unsaid{};
      if (stated != unsaid && (merged == unsaid || is_pending(pod))) merged = stated;
    };
    take(layout_.required, own.required);
    take(layout_.preferred, own.preferred);
    add_role_levels(*pod->membership().roles, layout_);
    for (const FutureMembers& later : *pod->membership().later) {
      add_role_levels(later.roles, layout_);
    }
    if (pod->membership().stage != stage_) continue;
    take(layout_.segment_size, own.segment_size);
    take(layout_.segment_level, own.segment_level);
    take(layout_.groups, own.groups);
  }
}

bool GangStatus::selects(const AffinityTerm& term, const Pod& pod) const {
  return pod.profile && reservations_.cluster().pods().selects(term.pods, *pod.profile);
}

void GangStatus::read_affinity(const AffinityTerm& term, const std::vector<Pod*>& owners) {
  // The term applies to the whole gang only if it covers every member that has GPUs.
  const std::set<const Pod*> owning(owners.begin(), owners.end());
  const auto is_covered = [&](const Pod* pod) {
    return pod->spec.request.resources.gpus == 0 || owning.contains(pod) || selects(term, *pod);
  };
  const auto has_gpus = [](const Pod* pod) { return pod->spec.request.resources.gpus > 0; };
  const bool among_workers =
      std::ranges::any_of(owners, has_gpus) || std::ranges::none_of(gang_.members, has_gpus);
  if (!layout_.required && among_workers && std::ranges::all_of(gang_.members, is_covered)) {
    layout_.required = {term.topology_key, "podAffinity"};
  }

  if (std::ranges::any_of(gang_.members,
                          [&](const Pod* pod) { return pod->runs() && selects(term, *pod); })) {
    return;
  }
  for (Pod* pod : owners) {
    if (is_pending(pod) && !selects(term, *pod) && std::ranges::count(followers_, pod) == 0) {
      followers_.push_back(pod);
    }
  }
}

void GangStatus::read_pod_affinity() {
  std::map<AffinityTerm, std::vector<Pod*>> owners;
  for (Pod* pod : gang_.members) {
    for (const AffinityTerm& term : pod->spec.pod_rules->affinity) owners[term].push_back(pod);
  }
  for (const auto& entry : owners) {
    const auto is_selected = [&](const Pod* pod) { return selects(entry.first, *pod); };
    if (std::ranges::any_of(gang_.members, is_selected)) read_affinity(entry.first, entry.second);
  }
  if (followers_.size() >= pending_.size()) followers_.clear();
}

std::optional<Refusal> GangStatus::find_not_ready_reason() const {
  if (pending_.empty()) return std::nullopt;
  for (const Pod* pod : pending_) {
    if (!pod->membership().awaits.empty()) {
      return Refusal{Reason::gang_incomplete, pod->membership().awaits};
    }
  }
  if (auto disagreement = find_disagreement(gang_, pending_)) return disagreement;
  if (minimum_ == 0) {
    return Refusal{
        Reason::invalid,
        fmt::format("weft.scheduler/gang-size: no member or owner of gang {} gives its size.",
                    printable(gang_.name))};
  }
  if (std::ssize(pending_) < needed_) {
    std::string text = fmt::format("Gang {} needs {} to start, and has {} so far.",
                                   printable(gang_.name), count_of(minimum_, "member"),
                                   count_of(present_ + std::ssize(pending_), "member"));
    const auto unfit = std::ranges::find_if(gang_.members, [](const Pod* pod) {
      return pod->spec.gated || (is_pending(pod) && !pod->spec.invalid.empty());
    });
    if (unfit != gang_.members.end()) {
      text +=
          fmt::format(" {} does not count: {}.", (*unfit)->spec.ref.name,
                      (*unfit)->spec.gated ? "it has a scheduling gate" : (*unfit)->spec.invalid);
    }
    return Refusal{Reason::gang_incomplete, std::move(text)};
  }
  if (has_role_minimums_ && !has_started_) {
    const RoleTree roles = count_roles(
        [](const Pod& pod) { return is_present(&pod) ? Standing::present : Standing::holding; });
    if (roles.shortfall() > 0) {
      return Refusal{
          Reason::gang_incomplete,
          fmt::format("Gang {} needs {}.", printable(gang_.name), roles.describe_shortfall())};
    }
  }
  if (running_ > 0 || present_ > 0) return std::nullopt;
  return check_parallelism(layout_, pending_, needed_);
}

std::optional<GangAsk> GangStatus::ask_for_next() const {
  std::vector<int> later_stages;
  if (roles_) return next_.empty() ? std::nullopt : std::optional(ask_for(next_, &later_stages));
  const std::ptrdiff_t lacking = std::max<std::ptrdiff_t>(needed_ - std::ssize(holders_), 1);
  if (std::ssize(available_) < lacking) return std::nullopt;
  const std::ptrdiff_t asked =
      std::clamp<std::ptrdiff_t>(layout_.segment_size, lacking, std::ssize(available_));
  return ask_for(std::span(available_).first(static_cast<std::size_t>(asked)), &later_stages);
}

GangAsk GangStatus::ask_afresh(std::span<Pod* const> members) const {
  GangAsk ask = ask_for(members);
  ask.peers.clear();
  return ask;
}

GangAsk GangStatus::ask_for(std::span<Pod* const> members, std::vector<int>* later_stages) const {
  GangAskBuilder builder(gang_, reservations_, layout_);
  builder.add_members(members);
  builder.add_peers();
  if (later_stages != nullptr && running_ == 0 && !members.empty()) {
    builder.add_members(followers_);
    later_stages->assign(followers_.size(), stage_);
    if (!gang_.starts_alone) builder.add_future_members(*members.front(), *later_stages);
  }
  return std::move(builder).finish();
}

}  // namespace weft
