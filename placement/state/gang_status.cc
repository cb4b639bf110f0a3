#include "placement/state/gang_status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace weft {
namespace {

bool is_pending(const Pod* pod) { return pod->phase == Phase::waiting || pod->holds(); }
bool is_present(const Pod* pod) {
  return pod->runs() || pod->phase == Phase::succeeded || pod->is_being_bound();
}

// A member that does not exist yet is taken to be like one that keeps away from its own kind.
SharedProfile guess_profile(const SharedProfile& member, const PodIndex& index) {
  const auto selects_itself = [&](const AffinityTerm& term) {
    return index.selects(term.pods, *member);
  };
  return member && std::ranges::any_of(member->rules.anti_affinity, selects_itself) ? member
                                                                                    : nullptr;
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
  return not_ready_reason_;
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

void GangStatus::count_members() {
  // Most gangs in a round have only pending members, and need none of the sets below.
  if (std::ranges::all_of(gang_.members, is_pending)) {
    needed_ = minimum_;
    return;
  }
  // A member that succeeded under another controller belongs to an earlier run of the job, unless
  // some member is still running.
  std::set<std::string_view> makers = {""};
  for (const Pod* pod : pending_) makers.insert(pod->membership().made_by);
  const bool any_runs = std::ranges::any_of(
      gang_.members, [](const Pod* pod) { return pod->runs() && pod->in_whole_start; });
  const auto is_history = [&](const Pod* pod) {
    return pod->phase == Phase::succeeded && !any_runs &&
           !makers.contains(pod->membership().made_by);
  };

  std::set<std::string_view> unbound;
  int binding = 0;
  for (const Pod* pod : gang_.members) {
    if (pod->phase < Phase::bound) unbound.insert(pod->uid());
    if (pod->membership().stage != stage_ || is_history(pod)) continue;
    present_ += is_present(pod) ? 1 : 0;
    binding += pod->is_being_bound() ? 1 : 0;
  }
  bool started = false;
  for (Pod* pod : gang_.members) {
    if (!pod->runs()) continue;
    const std::string& start = pod->spec.start_id;
    const bool in_stage = pod->membership().stage == stage_;
    const bool marked_whole =
        !start.empty() && !unbound.contains(start) && !gang_.partial_binds.contains(start);
    const bool is_whole = pod->in_whole_start || marked_whole ||
                          (in_stage && minimum_ > 0 && present_ - binding >= minimum_);
    if (is_whole && !pod->in_whole_start) newly_whole_.push_back(pod);
    if (!is_whole && !start.empty()) stranded_.push_back(pod);
    started = started || (in_stage && is_whole);
    ++running_;
  }
  needed_ = started && stranded_.empty() ? 0 : std::max(minimum_ - present_, 0);
}

int GangStatus::shortfall(int stage) const {
  const auto there = std::ranges::count_if(gang_.members, [&](const Pod* pod) {
    return pod->membership().stage == stage && (is_present(pod) || pod->holds());
  });
  return std::max(minimum_of(stage) - static_cast<int>(there), 0);
}

Duration GangStatus::longest_stay(const State& state) const {
  Duration longest{};
  for (const Pod* pod : available_) {
    const std::optional<Duration> runtime = pod->runtime_in(state.queue_of(gang_));
    if (!runtime || !state.pdbs().covering(pod->spec).empty()) return Duration::max();
    longest = std::max(longest, *runtime + pod->spec.grace);
  }
  return longest;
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
    for (const FutureMembers& newcomers : pod->membership().later) {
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

std::optional<Refusal> GangStatus::find_disagreement() const {
  if (pending_.size() < 2) return std::nullopt;
  using Read = std::string (*)(const PodSpec&);
  // Each reader returns an empty string for a member that omits the key.
  constexpr auto kMustAgree = std::to_array<std::pair<std::string_view, Read>>({
      {"weft.scheduler/gang-size",
       [](const PodSpec& pod) {
         return pod.membership.minimum > 0 ? std::to_string(pod.membership.minimum) : "";
       }},
      {"weft.scheduler/queue", [](const PodSpec& pod) { return pod.membership.queue.name; }},
      {"priority", [](const PodSpec& pod) { return std::to_string(pod.priority); }},
      {"weft.scheduler/require-topology",
       [](const PodSpec& pod) { return pod.membership.layout->required.name; }},
  });
  for (const auto& [key, read] : kMustAgree) {
    const Pod* first = nullptr;
    std::string value;
    for (const Pod* pod : pending_) {
      std::string own = read(pod->spec);
      if (own.empty() || own == value) continue;
      if (first != nullptr) {
        return Refusal{
            Reason::invalid,
            fmt::format("The members of gang {} disagree on {}: {} has {} and {} has {}.",
                        printable(gang_.name), key, first->spec.ref.name, quote(value),
                        pod->spec.ref.name, quote(own))};
      }
      first = pod;
      value = std::move(own);
    }
  }
  return std::nullopt;
}

std::optional<Refusal> GangStatus::find_not_ready_reason() const {
  if (pending_.empty()) return std::nullopt;
  for (const Pod* pod : pending_) {
    if (!pod->membership().awaits.empty()) {
      return Refusal{Reason::gang_incomplete, pod->membership().awaits};
    }
  }
  if (auto disagreement = find_disagreement()) return disagreement;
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
  if (layout_.groups.empty() || running_ > 0) return std::nullopt;
  // Elastic members may or may not be counted in the product.
  std::int64_t gpus = 0;
  for (const FutureMembers& later : pending_[0]->membership().later) {
    gpus += later.count * later.request.resources.gpus;
  }
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    gpus += pending_[i]->spec.request.resources.gpus;
    if (std::cmp_greater_equal(i + 1, needed_) && gpus == layout_.groups.back()) {
      return std::nullopt;
    }
  }
  if (present_ > 0) return std::nullopt;
  return Refusal{Reason::invalid,
                 fmt::format("weft.scheduler/parallelism: its product is {}, but the gang has {}.",
                             layout_.groups.back(), count_of(gpus, "GPU"))};
}

std::optional<GangAsk> GangStatus::ask_for_next() const {
  const std::ptrdiff_t lacking = std::max<std::ptrdiff_t>(needed_ - std::ssize(holders_), 1);
  if (std::ssize(available_) < lacking) return std::nullopt;
  const std::ptrdiff_t asked =
      std::clamp<std::ptrdiff_t>(layout_.segment_size, lacking, std::ssize(available_));
  std::vector<int> later_stages;
  return ask_for(std::span(available_).first(static_cast<std::size_t>(asked)), &later_stages);
}

GangAsk GangStatus::ask_for(std::span<Pod* const> members, std::vector<int>* later_stages) const {
  // A lost member keeps its place among the ranks, so that the segments do not shift.
  std::vector<Rank> ranks;
  for (const Pod* pod : gang_.members) {
    if (layout_.segment_size > 0 && pod->spec.request.resources.gpus > 0) {
      ranks.push_back(pod->membership().rank);
    }
  }
  const std::span<const Reservation> reserved = reservations_.of(gang_, Reservation::Kind::member);
  for (const Reservation& member : reserved) {
    if (member.rank && !member.allocations.front().gpus.empty()) ranks.push_back(*member.rank);
  }
  std::ranges::sort(ranks);
  ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
  const auto ordinal = [&](const Pod* pod) {
    return static_cast<std::size_t>(std::ranges::lower_bound(ranks, pod->membership().rank) -
                                    ranks.begin());
  };

  GangAsk ask{.layout = layout_, .name = gang_.name};
  const auto add = [&](const Pod* pod) {
    Ask& added = ask.members.emplace_back(
        Ask{&pod->spec.request, pod->rejected, std::nullopt, ordinal(pod), pod->profile});
    if (pod->offered) added.only = *pod->offered;
  };
  std::ranges::for_each(members, add);
  for (const Pod* pod : gang_.members) {
    if (pod->allocation && !pod->spec.terminating && !pod->is_victim()) {
      ask.peers.push_back({pod->allocation->node, pod->allocation->gpus, ordinal(pod)});
    }
  }
  for (const Reservation& member : reserved) {
    const Allocation& allocation = member.allocations.front();
    ask.peers.push_back({.node = allocation.node, .gpus = allocation.gpus, .pins = false});
  }

  if (later_stages == nullptr || running_ > 0 || members.empty()) return ask;
  std::ranges::for_each(followers_, add);
  later_stages->assign(followers_.size(), stage_);
  std::size_t next_ordinal = ranks.size();
  const SharedProfile profile =
      guess_profile(members.front()->profile, reservations_.cluster().pods());
  for (const FutureMembers& newcomers : members.front()->membership().later) {
    for (int i = 0; i < newcomers.count; ++i) {
      ask.members.push_back(
          {.request = &newcomers.request, .ordinal = next_ordinal++, .profile = profile});
      later_stages->push_back(newcomers.stage);
    }
  }
  return ask;
}

}  // namespace weft
