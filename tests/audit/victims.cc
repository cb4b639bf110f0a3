#include "tests/audit/victims.h"

#include <algorithm>
#include <ranges>

#include "tests/audit/roles.h"

namespace audit {
namespace {

// Pods that are evicted at once: a whole job, or some of the members past a gang's minimum. An
// elastic preemptor takes those members one by one, and then the minimum.
using Unit = std::vector<const Pod*>;

std::vector<Unit> list_units(const Snapshot& snapshot, const Ask& ask) {
  std::map<std::string, Unit> jobs;
  for (const Pod& pod : snapshot.pods) {
    if (!pod.is_foreign() && !pod.terminating) jobs[pod.job].push_back(&pod);
  }
  std::vector<Unit> units;
  for (auto& [name, members] : jobs) {
    std::ranges::sort(members, {}, &Pod::rank);
    Unit core = members;
    std::vector<Unit> subsets(1);
    const std::vector<Members> surplus = list_surplus(members);
    for (const Members& elastic : surplus | std::views::reverse) {
      std::erase_if(core, [&](const Pod* pod) { return std::ranges::count(elastic, pod) > 0; });
      for (Unit subset : ask.is_elastic ? std::vector<Unit>(1) : subsets) {
        std::ranges::copy(elastic, std::back_inserter(subset));
        subsets.push_back(std::move(subset));
      }
    }
    units.insert(units.end(), subsets.begin() + 1, subsets.end());
    units.push_back(ask.is_elastic ? core : members);
  }
  return units;
}

// Visits every set of victims that some legal order of evictions leads to.
class Search {
 public:
  using Goal = std::function<bool(const Uids&)>;

  // Without a guarantor, the job evicts only scavengers and lower priorities of its own queue.
  Search(const Snapshot& snapshot, const Ask& ask, const std::string& guarantor)
      : snapshot_(snapshot), preemptor_(ask.pod), guarantor_(guarantor), usage_(snapshot.usage()) {
    for (const Unit& unit : list_units(snapshot, ask)) {
      last_units_[unit.front()->job] = unit;
      if (is_exposed(unit)) units_.push_back(unit);
    }
  }

  void keep_only(const std::function<bool(const Pod&)>& may_go) {
    std::erase_if(units_, [&](const Unit& unit) {
      return !std::ranges::all_of(unit, [&](const Pod* pod) { return may_go(*pod); });
    });
  }

  // Every pod that some set could include.
  Uids list_pods() const {
    Uids uids;
    for (const Unit& unit : units_) {
      if (!is_borrowed(unit)) continue;
      for (const Pod* pod : unit) uids.insert(pod->uid);
    }
    return uids;
  }

  std::optional<Uids> find(const Goal& is_goal) {
    if (!visited_.insert(gone_).second) return std::nullopt;
    if (is_goal(gone_)) return gone_;
    for (const Unit& unit : units_) {
      Unit rest = unit;
      std::erase_if(rest, [this](const Pod* pod) { return gone_.contains(pod->uid); });
      if (rest.empty() || strands_members(unit) || !is_borrowed(rest) || !is_within_budget(rest)) {
        continue;
      }
      set_gone(rest, true);
      std::optional<Uids> found = find(is_goal);
      set_gone(rest, false);
      if (found) return found;
    }
    return std::nullopt;
  }

 private:
  bool is_exposed(const Unit& unit) const {
    const Pod& pod = *unit.front();
    if (preemptor_.is_scavenger || !pod.is_preemptible || pod.job == preemptor_.job) return false;
    if (pod.is_scavenger) return true;
    if (pod.queue == preemptor_.queue) return pod.priority < preemptor_.priority;
    return !guarantor_.empty() && !contains(*snapshot_.queues, guarantor_, pod.queue);
  }

  // A gang's minimum goes only after its other members.
  bool strands_members(const Unit& unit) const {
    return unit == last_units_.at(unit.front()->job) &&
           std::ranges::any_of(snapshot_.pods, [&](const Pod& pod) {
             return pod.job == unit.front()->job && !pod.terminating && !gone_.contains(pod.uid) &&
                    std::ranges::count(unit, &pod) == 0;
           });
  }

  // Each queue above the victim that does not contain the preemptor borrows a model that the
  // victim or its job's last unit uses.
  bool is_borrowed(Unit unit) const {
    if (unit.front()->is_scavenger) return true;
    std::ranges::copy(last_units_.at(unit.front()->job), std::back_inserter(unit));
    const Queues& queues = *snapshot_.queues;
    return std::ranges::all_of(path_of(queues, unit.front()->queue), [&](const std::string& queue) {
      return contains(queues, queue, preemptor_.queue) ||
             std::ranges::any_of(unit, [&](const Pod* pod) {
               const auto node = snapshot_.nodes.find(pod->node);
               return node != snapshot_.nodes.end() &&
                      usage_.is_borrowing(queue, node->second.model);
             });
    });
  }

  bool is_within_budget(const Unit& unit) {
    const std::string& budget = unit.front()->budget;
    return budget.empty() ||
           disruptions_[budget] + std::ssize(unit) <= snapshot_.budgets.at(budget);
  }

  void set_gone(const Unit& unit, bool is_gone) {
    for (const Pod* pod : unit) {
      if (is_gone) {
        gone_.insert(pod->uid);
      } else {
        gone_.erase(pod->uid);
      }
      disruptions_[pod->budget] += is_gone ? 1 : -1;
      const auto node = snapshot_.nodes.find(pod->node);
      if (node != snapshot_.nodes.end()) usage_.add(*pod, node->second.model, is_gone ? -1 : 1);
    }
  }

  const Snapshot& snapshot_;
  const Pod& preemptor_;
  const std::string& guarantor_;
  std::vector<Unit> units_;
  std::map<std::string, Unit> last_units_;  // By job.
  Usage usage_;
  Uids gone_;
  std::map<std::string, int> disruptions_;  // By budget.
  std::set<Uids> visited_;
};

}  // namespace

std::optional<Uids> find_reclaimable(const Snapshot& snapshot, const Ask& ask,
                                     const std::string& guarantor) {
  if (ask.pod.is_scavenger) return std::nullopt;
  Search search(snapshot, ask, guarantor);
  search.keep_only([&](const Pod& pod) { return pod.is_scavenger || pod.queue != ask.pod.queue; });
  // More victims never do harm, except to a spread constraint.
  Ask unspread = ask;
  unspread.pod.spread_group.clear();
  if (!snapshot.without(search.list_pods()).fits(unspread, guarantor)) return std::nullopt;
  return search.find([&](const Uids& gone) { return snapshot.without(gone).fits(ask, guarantor); });
}

std::optional<Uids> find_reclaimable(const Snapshot& snapshot, const Ask& ask) {
  for (const std::string& guarantor : path_of(*snapshot.queues, ask.pod.queue)) {
    if (auto found = find_reclaimable(snapshot, ask, guarantor)) return found;
  }
  return std::nullopt;
}

bool are_legal_and_enough(const Snapshot& snapshot, const Ask& ask, const Uids& victims) {
  const Snapshot rest = snapshot.without(victims);
  std::vector<std::string> guarantors = path_of(*snapshot.queues, ask.pod.queue);
  guarantors.emplace_back();
  return std::ranges::any_of(guarantors, [&](const std::string& guarantor) {
    if (!rest.fits(ask, guarantor)) return false;
    Search search(snapshot, ask, guarantor);
    search.keep_only([&](const Pod& pod) { return victims.contains(pod.uid); });
    return search.find([&](const Uids& gone) { return gone == victims; }).has_value();
  });
}

std::optional<std::string> find_needless(const Snapshot& snapshot, const Ask& ask,
                                         const Uids& victims) {
  for (const Unit& unit : list_units(snapshot, ask)) {
    Uids others = victims;
    for (const Pod* pod : unit) others.erase(pod->uid);
    if (others == victims) continue;
    if (are_legal_and_enough(snapshot, ask, others)) return unit.front()->uid;
    for (const Pod& pod : snapshot.pods) {
      if (pod.job == unit.front()->job) others.erase(pod.uid);
    }
    if (are_legal_and_enough(snapshot, ask, others)) return unit.front()->uid;
  }
  return std::nullopt;
}

}  // namespace audit
