#include "tests/audit/record_check.h"

#include <algorithm>
#include <ranges>

namespace audit {
namespace {

bool is_reclaimed(const Pod& victim, const Pod& preemptor) {
  return victim.queue != preemptor.queue && !victim.is_scavenger && !victim.is_idle;
}

// Whether the job stays within the guarantee of a queue that contains none of those reclaimed from.
bool has_guarantor(const Snapshot& staying, const Pod& preemptor, const Record& record,
                   const std::vector<Pod>& victims) {
  const Queues& queues = *staying.queues;
  Usage usage = staying.usage();
  for (const auto& [node, amount] : record.capacity) {
    usage.add(preemptor.queue, staying.nodes.at(node).model, amount,
              Usage::Toward::limits_and_guarantees);
  }
  return std::ranges::any_of(path_of(queues, preemptor.queue), [&](const std::string& queue) {
    const auto is_inside = [&](const Pod& victim) {
      return is_reclaimed(victim, preemptor) && contains(queues, queue, victim.queue);
    };
    const auto borrows = [&](const std::string& node) {
      return usage.is_past_guarantee(queue, staying.nodes.at(node).model);
    };
    return std::ranges::none_of(victims, is_inside) &&
           std::ranges::none_of(std::views::keys(record.capacity), borrows);
  });
}

bool shares_a_rule(const Pod& a, const Pod& b) {
  return (!a.apart_group.empty() && a.apart_group == b.apart_group) ||
         (!a.spread_group.empty() && a.spread_group == b.spread_group);
}

// The other victims alone would free all the capacity reserved, and all the quota. Free GPUs are
// left out of account, since weft may have promised those to pods that do not show it yet.
bool is_needless(const std::string& job, const Snapshot& staying, const Pod& preemptor,
                 const Record& record, const std::vector<Pod>& victims,
                 const std::set<std::string>& reserved_nodes) {
  const std::string root = path_of(*staying.queues, preemptor.queue).back();
  Amounts lacking = record.capacity;  // By node.
  Amounts quota_lacking;
  for (auto& [name, amount] : lacking) {
    const Node& node = staying.nodes.at(name);
    quota_lacking[node.model] += amount;
    amount += kCard * static_cast<int>(node.failed_cards.size());
  }
  const bool is_reclaim = std::ranges::any_of(victims, [&](const Pod& victim) {
    return victim.job == job && is_reclaimed(victim, preemptor);
  });
  bool frees_quota = false;
  bool reclaims = false;  // Then its queue has to come down to its guarantee, however far.
  for (const Pod& victim : victims) {
    if (victim.job == job) {
      if (shares_a_rule(victim, preemptor)) return false;
      frees_quota = frees_quota || contains(*staying.queues, root, victim.queue);
      continue;
    }
    reclaims = reclaims || is_reclaimed(victim, preemptor);
    // Shares may lie on any cards. A pod that goes to bring its queue within the guarantee may
    // leave its GPUs to a waiting job that has reserved them. So may one that goes for its quota,
    // or with its gang.
    const bool earns_guarantee =
        is_reclaim && victim.queue == preemptor.queue && !victim.is_scavenger;
    const bool may_be_reserved =
        reserved_nodes.contains(victim.node) &&
        (victim.minimum > 1 || contains(*staying.queues, root, victim.queue));
    if (victim.asks >= kCard && !earns_guarantee && !may_be_reserved) {
      lacking[victim.node] -= victim.asks;
    }
    if (victim.queue == preemptor.queue) {
      quota_lacking[staying.nodes.at(victim.node).model] -= victim.asks;
    }
  }
  const auto is_covered = [](const Amounts& amounts) {
    return std::ranges::all_of(std::views::values(amounts), [](int each) { return each <= 0; });
  };
  return is_covered(lacking) && (!frees_quota || (is_covered(quota_lacking) && !reclaims));
}

}  // namespace

std::vector<std::string> examine_record(const Snapshot& staying, const Pod& preemptor,
                                        const Record& record, const std::vector<Pod>& victims,
                                        const std::set<std::string>& reserved_nodes) {
  std::vector<std::string> findings;
  std::set<std::string> jobs;
  for (const Pod& victim : victims) {
    const auto find = [&](const char* why) {
      findings.push_back(victim.uid + " is to go for " + preemptor.job + ", " + why);
    };
    jobs.insert(victim.job);
    if (victim.is_foreign() || !victim.is_preemptible) {
      find("though it may not be evicted");
    } else if (preemptor.is_scavenger) {
      find("which is a scavenger");
    } else if (record.is_move) {
      if (!victim.is_movable || victim.minimum > 1) find("though it is not movable");
    } else if (is_reclaimed(victim, preemptor)) {
      if (!has_guarantor(staying, preemptor, record, victims)) {
        find("which is past its queue's guarantee");
      }
    } else if (!victim.is_scavenger && !victim.is_idle && victim.priority >= preemptor.priority) {
      find("whose priority is no higher");
    }
  }
  // Which victims are needed depends on whether weft knew of the idleness yet.
  if (std::ranges::any_of(victims, &Pod::is_idle)) return findings;
  for (const std::string& job : jobs) {
    if (is_needless(job, staying, preemptor, record, victims, reserved_nodes)) {
      findings.push_back(job + " is a needless victim of " + preemptor.job);
    }
  }
  return findings;
}

}  // namespace audit
