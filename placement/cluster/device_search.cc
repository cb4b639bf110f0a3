#include "placement/cluster/device_search.h"

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <ranges>
#include <set>
#include <tuple>

#include "quota/amounts.h"

namespace weft {
namespace {

using DeviceCandidate = DeviceProblem::Candidate;
using DeviceCandidates = std::vector<const DeviceCandidate*>;

// Work is counted in looks at a candidate. One try that fails must leave work for the next.
constexpr std::int64_t kWorkForOneTry = 60'000;
constexpr std::int64_t kWorkForAllTries = 600'000;

// The alternative that was chosen for one request, and its candidates that are free.
struct Slot {
  const DeviceProblem::Option* option = nullptr;
  DeviceCandidates free;
};

bool is_whole_gpu(const DeviceCandidate& candidate) {
  return candidate.parts == kWholeGpu && !candidate.is_share;
}

bool has_gpus(const Slot& slot) {
  return std::ranges::any_of(slot.free, [](const auto* each) { return each->parts > 0; });
}

// Fills the slots in order by backtracking, and tries the best device first at every step.
class Assignment {
 public:
  Assignment(const DeviceProblem& problem, const DeviceQuery& query, std::span<const Slot> slots,
             GpuSet favoured)
      : problem_(problem),
        query_(query),
        slots_(slots),
        favoured_(favoured),
        usage_(query.inventory, query.taken),
        values_(problem.constraints.size()) {
    for (const dra::Take& take : query.taken) {
      const std::optional<GpuIndex> card = query.layout.cards[take.device];
      const dra::Device& device = *query.inventory.devices[take.device].device;
      if (card) parts_on_.at(*card) += gpu_parts_of(device, take.is_share, take.consumed);
    }
  }

  std::optional<DeviceSelection> find() {
    return begin_slot(0) ? std::optional(describe()) : std::nullopt;
  }
  std::int64_t work() const { return work_; }

 private:
  struct Choice {
    const DeviceProblem::Option* option;
    const DeviceCandidate* candidate;
  };
  // A lower rank is better.
  using Rank = std::array<std::int64_t, 5>;

  bool begin_slot(std::size_t slot) {
    if (slot == slots_.size()) return true;
    const DeviceProblem::Option& option = *slots_[slot].option;
    GpuSet cards;
    for (const DeviceCandidate* each : slots_[slot].free) {
      const std::optional<GpuIndex> card = query_.layout.cards[each->device];
      if (card && is_whole_gpu(*each) && admits(option, *each)) cards.add(*card);
    }
    const auto count = static_cast<int>(option.most);
    // Whichever GPUs kube-scheduler chooses must meet the locality.
    if (option.is_forecast && !query_.chooser.any_choice_meets(cards, count, query_.locality)) {
      return false;
    }
    if ((cards & favoured_).size() >= count) cards = cards & favoured_;
    const std::optional<DeviceChoice> best = query_.chooser.choose(cards, count, {});
    return fill(slot, 0, slots_[slot].free, best ? best->gpus : GpuSet());
  }

  bool fill(std::size_t slot, std::size_t filled, DeviceCandidates rest, GpuSet best) {
    const DeviceProblem::Option& option = *slots_[slot].option;
    if (filled == option.most) return begin_slot(slot + 1);
    work_ += std::ssize(rest);
    std::erase_if(rest, [&](const DeviceCandidate* each) { return !admits(option, *each); });
    sort_by_rank(rest, option, best);
    for (auto next = rest.begin(); next != rest.end() && work_ < kWorkForOneTry; ++next) {
      if (filled + static_cast<std::size_t>(rest.end() - next) < option.least) break;
      choose({&option, *next});
      if (leaves_enough_after(slot) && fill(slot, filled + 1, {next + 1, rest.end()}, best)) {
        return true;
      }
      undo();
    }
    return filled >= option.least && work_ < kWorkForOneTry && begin_slot(slot + 1);
  }

  bool leaves_enough_after(std::size_t slot) {
    return std::ranges::all_of(slots_.subspan(slot + 1), [this](const Slot& later) {
      std::size_t found = 0;
      for (auto each = later.free.begin(); each != later.free.end() && found < later.option->least;
           ++each, ++work_) {
        found += is_free_and_allowed(*later.option, **each) ? 1U : 0U;
      }
      return found >= later.option->least;
    });
  }

  bool admits(const DeviceProblem::Option& option, const DeviceCandidate& candidate) const {
    return is_free_and_allowed(option, candidate) && is_local_enough(candidate);
  }

  bool is_free_and_allowed(const DeviceProblem::Option& option,
                           const DeviceCandidate& candidate) const {
    const auto allows = [&](std::size_t index) {
      const DeviceProblem::Constraint& constraint = problem_.constraints[index];
      const auto equal = std::ranges::count(values_[index], constraint.values[candidate.device]);
      return equal == (constraint.is_distinct ? 0 : std::ssize(values_[index]));
    };
    // A driver may publish one card as several devices that share no counter.
    const std::optional<GpuIndex> card = query_.layout.cards[candidate.device];
    const bool is_card_taken =
        card && (whole_cards_.has(*card) || (is_whole_gpu(candidate) && parts_on_.at(*card) > 0));
    return !is_card_taken && usage_.admits(candidate) &&
           std::ranges::all_of(option.constraints, allows);
  }

  bool is_local_enough(const DeviceCandidate& candidate) const {
    if (query_.locality == Locality()) return true;
    if (candidate.parts > 0) {
      const std::optional<GpuIndex> card = query_.layout.cards[candidate.device];
      const GpuSet cards = card ? cards_ | GpuSet{*card} : GpuSet();
      return card && query_.chooser.any_choice_meets(cards, cards.size(), query_.locality);
    }
    const bool is_a_nic =
        query_.inventory.devices[candidate.device].device->driver == dra::kNetworkDriver;
    if (!query_.locality.nic || !is_a_nic || cards_.empty()) return true;
    return !(cards_ & list_cards_beside(query_.layout, candidate.device)).empty();
  }

  void sort_by_rank(DeviceCandidates& candidates, const DeviceProblem::Option& option,
                    GpuSet best) const {
    std::vector<std::pair<Rank, const DeviceCandidate*>> ranked;
    for (const DeviceCandidate* each : candidates) {
      Rank rank = each->parts > 0 ? rank_gpu(*each, best) : rank_other(*each);
      rank[0] = option.is_forecast ? -each->parts : each->parts;
      ranked.emplace_back(rank, each);
    }
    std::ranges::sort(ranked);  // Ties go by address, which is the order of the inventory.
    std::ranges::copy(ranked | std::views::values, candidates.begin());
  }

  Rank rank_gpu(const DeviceCandidate& candidate, GpuSet best) const {
    const std::optional<GpuIndex> card = query_.layout.cards[candidate.device];
    if (!card) return {0, INT_MAX};
    if (!is_whole_gpu(candidate)) return {0, -parts_on_.at(*card), candidate.overlaps};
    std::int64_t bandwidth = 0;
    for (const GpuIndex peer : cards_) bandwidth += query_.chooser.facts().link(*card, peer);
    return {0, best.has(*card) ? 0 : 1, favoured_.has(*card) ? 0 : 1, -bandwidth};
  }

  // The best device is the one that most improves some GPU's link to a device of this kind.
  Rank rank_other(const DeviceCandidate& candidate) const {
    const std::vector<Link>& links = query_.layout.links[candidate.device];
    int gain = 0;
    int nearest = 0;
    for (const GpuIndex card : links.empty() ? GpuSet() : cards_) {
      gain = std::max(gain, links[card].bandwidth() - nearest_to(card));
      nearest = std::max(nearest, links[card].bandwidth());
    }
    const bool is_shared_already = std::ranges::any_of(
        query_.taken, [&](const dra::Take& take) { return take.device == candidate.device; });
    return {0, -gain, -nearest, is_shared_already ? 0 : 1, candidate.overlaps};
  }

  int nearest_to(GpuIndex card) const {
    int nearest = 0;
    for (const Choice& each : choices_) {
      const std::vector<Link>& links = query_.layout.links[each.candidate->device];
      if (!links.empty()) nearest = std::max(nearest, links[card].bandwidth());
    }
    return nearest;
  }

  void choose(const Choice& choice) {
    choices_.push_back(choice);
    usage_.add(*choice.candidate);
    for (const std::size_t index : choice.option->constraints) {
      values_[index].push_back(problem_.constraints[index].values[choice.candidate->device]);
    }
    count_on_card(*choice.candidate, 1);
  }

  void undo() {
    const Choice choice = choices_.back();
    choices_.pop_back();
    usage_.remove(*choice.candidate);
    for (const std::size_t index : choice.option->constraints) values_[index].pop_back();
    count_on_card(*choice.candidate, -1);
  }

  void count_on_card(const DeviceCandidate& candidate, int times) {
    const std::optional<GpuIndex> card = query_.layout.cards[candidate.device];
    if (!card) return;
    parts_on_.at(*card) += times * candidate.parts;
    own_devices_on_.at(*card) += times;
    own_devices_on_.at(*card) > 0 ? cards_.add(*card) : cards_.remove(*card);
    if (is_whole_gpu(candidate)) times > 0 ? whole_cards_.add(*card) : whole_cards_.remove(*card);
  }

  DeviceSelection describe() const {
    DeviceSelection selection{.cards = cards_,
                              .whole_cards = whole_cards_,
                              .wiring = query_.chooser.facts().measure(whole_cards_)};
    for (const auto& [option, candidate] : choices_) {
      selection.picks.push_back({*candidate, option->claim, option->request, option->is_forecast});
      selection.gpus += is_whole_gpu(*candidate) ? 1 : 0;
      selection.parts += candidate->parts;
    }
    for (const Slot& slot : slots_) selection.fallbacks += slot.option->fallbacks;
    int to_claimed_nics = 0;
    for (const GpuIndex card : cards_) {
      to_claimed_nics += nearest_to(card);
      selection.parts_left += std::max<std::int64_t>(kWholeGpu - parts_on_.at(card), 0);
    }
    if (to_claimed_nics > 0) selection.wiring.nic_bandwidth = to_claimed_nics;
    return selection;
  }

  const DeviceProblem& problem_;
  const DeviceQuery& query_;
  const std::span<const Slot> slots_;
  const GpuSet favoured_;  // The best cards for the whole GPUs of all the slots together.
  dra::DeviceUsage usage_;
  std::vector<Choice> choices_;
  std::vector<std::vector<int>> values_;  // By constraint: those of the chosen devices.
  GpuSet cards_;
  GpuSet whole_cards_;
  std::array<std::int64_t, kMaxGpusPerNode> parts_on_{};  // Other pods' parts count too.
  std::array<int, kMaxGpusPerNode> own_devices_on_{};
  std::int64_t work_ = 0;
};

// Chooses the alternatives, and the starting points from which an Assignment is tried.
class AlternativeSearch {
 public:
  AlternativeSearch(const DeviceProblem& problem, const DeviceQuery& query)
      : problem_(problem), query_(query), usage_(query.inventory, query.taken) {}

  std::optional<DeviceSelection> run() && {
    choose_alternatives(0);
    return std::move(best_);
  }

 private:
  void choose_alternatives(std::size_t request) {
    if (request == problem_.requests.size()) {
      try_each_value();
      return;
    }
    for (const DeviceProblem::Option& option : problem_.requests[request]) {
      if (best_ || work_ >= kWorkForAllTries) return;
      if (query_.only && option.is_forecast) {
        choose_alternatives(request + 1);
        return;
      }
      slots_.push_back({&option, list_free(option)});
      if (may_suffice(slots_)) choose_alternatives(request + 1);
      slots_.pop_back();
    }
  }

  DeviceCandidates list_free(const DeviceProblem::Option& option) {
    DeviceCandidates free;
    work_ += 1 + std::ssize(option.candidates);
    for (const DeviceCandidate& each : option.candidates) {
      const std::optional<GpuIndex> card = query_.layout.cards[each.device];
      const auto is_listed = [&](const DeviceSelection::Pick& pick) {
        return pick.claim == option.claim && pick.request == option.request &&
               pick.device == each.device && pick.consumed == each.consumed;
      };
      const auto lacks_attribute = [&](std::size_t index) {
        return problem_.constraints[index].values[each.device] ==
               DeviceProblem::Constraint::kMissing;
      };
      if ((card && query_.closed_cards.has(*card)) || !usage_.admits(each) ||
          std::ranges::any_of(option.constraints, lacks_attribute) ||
          (query_.only && std::ranges::none_of(*query_.only, is_listed))) {
        continue;
      }
      free.push_back(&each);
    }
    return free;
  }

  // Counts devices, which rules out most of what cannot fit without any backtracking.
  static bool may_suffice(std::span<const Slot> slots) {
    std::set<dra::DeviceIndex> exclusive;
    std::size_t needed = 0;
    std::map<std::size_t, std::size_t> by_claim;
    for (const auto& [option, free] : slots) {
      by_claim[option->claim] += option->is_forecast ? 0 : option->least;
      if (free.size() < option->least || by_claim[option->claim] > dra::kMaxDevicesInAClaim) {
        return false;
      }
      if (std::ranges::any_of(free, &dra::Take::is_share)) continue;
      needed += option->least;
      for (const DeviceCandidate* each : free) exclusive.insert(each->device);
    }
    return exclusive.size() >= needed;
  }

  std::optional<std::size_t> find_match(const Slot& slot) const {
    const auto match = std::ranges::find_if(slot.option->constraints, [this](std::size_t index) {
      return !problem_.constraints[index].is_distinct;
    });
    return match == slot.option->constraints.end() ? std::nullopt : std::optional(*match);
  }

  // Slots that must match each other are filled one after another, so that a dead end shows early.
  // Otherwise GPUs come first, since other devices follow them. The first attribute that must match
  // gets each of its values in turn.
  void try_each_value() {
    std::vector<Slot> slots = slots_;
    std::ranges::stable_sort(slots, {}, [this](const Slot& slot) {
      const std::optional<std::size_t> match = find_match(slot);
      return std::tuple(!match && !has_gpus(slot), match, !has_gpus(slot));
    });
    const auto first = std::ranges::find_if(
        slots, [this](const Slot& slot) { return find_match(slot) && slot.option->least > 0; });
    if (first == slots.end()) {
      try_favourites(slots);
      return;
    }
    const std::size_t match = *find_match(*first);
    const std::vector<int>& values = problem_.constraints[match].values;
    std::set<int> possible;
    for (const DeviceCandidate* each : first->free) possible.insert(values[each->device]);
    for (const int value : possible) {
      std::vector<Slot> narrowed = slots;
      for (Slot& slot : narrowed) {
        if (std::ranges::count(slot.option->constraints, match) == 0) continue;
        std::erase_if(slot.free, [&](const auto* each) { return values[each->device] != value; });
      }
      if (work_ < kWorkForAllTries && may_suffice(narrowed)) try_favourites(narrowed);
    }
  }

  // Starts from the best GPUs, and again from the best of those that have a free NIC beside them.
  void try_favourites(std::span<const Slot> slots) {
    GpuSet cards;
    GpuSet beside_a_nic;
    int count = 0;
    for (const auto& [option, free] : slots) {
      GpuSet its_cards;
      for (const DeviceCandidate* each : free) {
        const std::optional<GpuIndex> card = query_.layout.cards[each->device];
        if (card && is_whole_gpu(*each)) its_cards.add(*card);
        beside_a_nic = beside_a_nic | list_cards_beside(query_.layout, each->device);
      }
      cards = cards | its_cards;
      count += its_cards.empty() ? 0 : static_cast<int>(option->most);
    }
    const auto best_of = [&](GpuSet some) {
      return query_.chooser.choose(some, count, query_.locality).value_or(DeviceChoice()).gpus;
    };
    const GpuSet best = best_of(cards);
    const GpuSet best_with_nics = best_of(cards & beside_a_nic);
    try_from(slots, best);
    if (!best_with_nics.empty() && best_with_nics != best) try_from(slots, best_with_nics);
  }

  void try_from(std::span<const Slot> slots, GpuSet favoured) {
    Assignment assignment(problem_, query_, slots, favoured);
    std::optional<DeviceSelection> found = assignment.find();
    work_ += 1 + assignment.work();
    const auto worth = [](const DeviceSelection& each) {
      const Wiring& wiring = each.wiring;
      return std::tuple(wiring.slowest_link, wiring.bandwidth, -wiring.numa_nodes,
                        wiring.nic_bandwidth, -each.parts_left);
    };
    if (found && (!best_ || worth(*found) > worth(*best_))) best_ = std::move(found);
  }

  const DeviceProblem& problem_;
  const DeviceQuery& query_;
  const dra::DeviceUsage usage_;
  std::vector<Slot> slots_;
  std::optional<DeviceSelection> best_;
  std::int64_t work_ = 0;
};

}  // namespace

std::optional<DeviceSelection> search_devices(const DeviceProblem& problem,
                                              const DeviceQuery& query) {
  return AlternativeSearch(problem, query).run();
}

}  // namespace weft
