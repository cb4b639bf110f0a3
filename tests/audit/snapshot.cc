#include "tests/audit/snapshot.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "tests/audit/roles.h"

namespace audit {
namespace {

// How many pods of the job one node has the capacity for.
struct Slots {
  const Node* node = nullptr;
  int count = 0;
};

bool accepts(const Pod& pod, const Node& node) { return pod.pool.empty() || pod.pool == node.pool; }

// As in Kubernetes, a cordoned node's rack counts, and a terminating pod does not. A pod for which
// capacity is withheld counts only where it is in the way.
bool keeps_spread(const Snapshot& snapshot, const Pod& pod, const std::string& rack) {
  if (pod.spread_group.empty()) return true;
  std::map<std::string, int> by_rack;
  for (const auto& [name, node] : snapshot.nodes) {
    if (!accepts(pod, node)) continue;
    by_rack[node.rack] +=
        static_cast<int>(std::ranges::count_if(snapshot.pods, [&, &name = name](const Pod& other) {
          return other.node == name && other.spread_group == pod.spread_group && !other.terminating;
        }));
  }
  const auto expected = std::ranges::count_if(snapshot.withheld, [&](const auto& each) {
    const auto node = snapshot.nodes.find(each.node);  // A reservation can outlive its node.
    return each.spread_group == pod.spread_group && node != snapshot.nodes.end() &&
           node->second.rack == rack;
  });
  by_rack.at(rack) += static_cast<int>(expected);
  return by_rack.at(rack) == std::ranges::min(std::views::values(by_rack));
}

// A running member holds a gang or a role that needs one rack to its own.
bool is_beside_peers(const Snapshot& snapshot, const Pod& pod, const std::string& rack) {
  return std::ranges::all_of(snapshot.pods, [&](const Pod& other) {
    if (other.terminating || !must_share_a_rack(pod, other)) return true;
    const auto node = snapshot.nodes.find(other.node);
    return node == snapshot.nodes.end() || node->second.rack == rack;
  });
}

// kube-scheduler only counts percents, so a share on a failed GPU takes up a healthy one's too.
int count_percent_left(const Snapshot& snapshot, const std::string& name) {
  const Node& node = snapshot.nodes.at(name);
  int left = kCard * (node.cards - static_cast<int>(node.failed_cards.size()));
  for (const Pod& pod : snapshot.pods) left -= pod.node == name && pod.asks < kCard ? pod.asks : 0;
  return left;
}

int count_slots(const Snapshot& snapshot, const Pod& pod, const std::string& name) {
  const Node& node = snapshot.nodes.at(name);
  std::vector<int> taken(static_cast<std::size_t>(node.cards));
  const auto load_of = [&](int card) -> int& { return taken.at(static_cast<std::size_t>(card)); };
  int foreign = 0;
  // kube-scheduler only counts whole GPUs, so a pod on a failed one takes up a healthy one too.
  int allocatable = node.cards - static_cast<int>(node.failed_cards.size());
  for (const Pod& other : snapshot.pods) {
    if (other.node != name) continue;
    if (!pod.apart_group.empty() && other.apart_group == pod.apart_group) return 0;
    for (const int card : other.cards) load_of(card) += std::min(other.asks, kCard);
    foreign += other.is_foreign() ? other.asks / kCard : 0;
    allocatable -= other.asks / kCard;
  }
  for (const Snapshot::Withheld& each : snapshot.withheld) {
    if (each.node != name) continue;
    if (!pod.apart_group.empty() && each.apart_group == pod.apart_group) return 0;
    for (const int card : each.cards) {
      allocatable -= load_of(card) < kCard && each.amount >= kCard ? 1 : 0;
      load_of(card) += std::min(each.amount, kCard);
    }
  }
  for (const int card : node.failed_cards) load_of(card) = kCard;

  const int empty = static_cast<int>(std::ranges::count(taken, 0)) - foreign;
  if (pod.asks < kCard) {
    const auto has_room = [&](int load) { return load > 0 && load + pod.asks <= kCard; };
    const bool has_a_card = empty > 0 || std::ranges::any_of(taken, has_room);
    return has_a_card && pod.asks <= count_percent_left(snapshot, name) ? 1 : 0;
  }
  const int slots = std::max(std::min(empty, allocatable), 0) / (pod.asks / kCard);
  return pod.apart_group.empty() ? slots : std::min(slots, 1);
}

// Tries each way to deal `count` pods out to the nodes.
bool deal(const Pod& pod, int count, std::span<const Slots> nodes, Usage& usage,
          const std::string& guarantor, std::vector<const std::string*>& models) {
  if (count == 0) {
    return std::ranges::none_of(models, [&](const std::string* model) {
      return usage.is_past_limit(pod.queue, *model) ||
             (!guarantor.empty() && usage.is_past_guarantee(guarantor, *model));
    });
  }
  if (nodes.empty()) return false;
  const std::string& model = nodes.front().node->model;
  for (int here = std::min(count, nodes.front().count); here > 0; --here) {
    usage.add(pod, model, here);
    models.push_back(&model);
    const bool is_dealt = deal(pod, count - here, nodes.subspan(1), usage, guarantor, models);
    models.pop_back();
    usage.add(pod, model, -here);
    if (is_dealt) return true;
  }
  return deal(pod, count, nodes.subspan(1), usage, guarantor, models);
}

// Tries each node for each member of a gang whose members differ.
class UnlikeSearch {
 public:
  UnlikeSearch(const Snapshot& snapshot, Pod like, const std::string& guarantor)
      : snapshot_(snapshot), guarantor_(guarantor), usage_(snapshot.usage()) {
    like.asks = kCard;
    for (const auto& [name, node] : snapshot.nodes) {
      if (node.is_cordoned || !accepts(like, node)) continue;
      free_.push_back({&node, count_slots(snapshot, like, name)});
    }
  }

  bool fits(std::span<const Pod> members) {
    if (members.empty()) return is_within_quota();
    const Pod& pod = members.front();
    // Like members take their nodes in order.
    const bool follows_its_like = !placed_.empty() && placed_.back().pod->roles == pod.roles;
    for (std::size_t i = follows_its_like ? placed_.back().index : 0; i < free_.size(); ++i) {
      if (free_[i].count < pod.asks / kCard || !keeps_racks(pod, free_[i].node->rack)) continue;
      free_[i].count -= pod.asks / kCard;
      placed_.push_back({&pod, i});
      const bool is_placed = fits(members.subspan(1));
      placed_.pop_back();
      free_[i].count += pod.asks / kCard;
      if (is_placed) return true;
    }
    return false;
  }

 private:
  struct Placed {
    const Pod* pod;
    std::size_t index;  // In `free_`.
  };

  bool keeps_racks(const Pod& pod, const std::string& rack) const {
    return is_beside_peers(snapshot_, pod, rack) &&
           std::ranges::all_of(placed_, [&](const Placed& each) {
             return free_[each.index].node->rack == rack || !must_share_a_rack(pod, *each.pod);
           });
  }

  bool is_within_quota() {
    Amounts amounts;
    for (const auto& [pod, index] : placed_) amounts[free_[index].node->model] += pod->asks;
    if (!refused_.insert(amounts).second) return false;
    Usage usage = usage_;
    for (const auto& [pod, index] : placed_) usage.add(*pod, free_[index].node->model);
    return std::ranges::none_of(std::views::keys(amounts), [&](const std::string& model) {
      return usage.is_past_limit(placed_.front().pod->queue, model) ||
             (!guarantor_.empty() && usage.is_past_guarantee(guarantor_, model));
    });
  }

  const Snapshot& snapshot_;
  const std::string& guarantor_;
  const Usage usage_;
  std::vector<Slots> free_;  // In whole GPUs.
  std::vector<Placed> placed_;
  std::set<Amounts> refused_;  // The search ends at the first amounts that the quota allows.
};

}  // namespace

Snapshot Snapshot::without(const std::function<bool(const Pod&)>& is_gone) const {
  Snapshot rest = *this;
  std::erase_if(rest.pods, is_gone);
  return rest;
}

Snapshot Snapshot::without(const Uids& gone) const {
  return without([&](const Pod& pod) { return gone.contains(pod.uid); });
}

Usage Snapshot::usage() const {
  Usage usage(*queues);
  for (const Pod& pod : pods) {
    const auto node = nodes.find(pod.node);
    if (node != nodes.end() && !pod.terminating) usage.add(pod, node->second.model);
  }
  for (const Withheld& each : withheld) {
    const auto node = nodes.find(each.node);
    usage.add(each.queue, node == nodes.end() ? "" : node->second.model, each.amount,
              Usage::Toward::limits);
  }
  return usage;
}

bool Snapshot::fits(const Ask& ask, const std::string& guarantor) const {
  const Pod& pod = ask.pod;
  if (!ask.ways.empty()) {
    UnlikeSearch search(*this, pod, guarantor);
    return std::ranges::any_of(ask.ways, [&](const auto& way) { return search.fits(way); });
  }
  std::map<std::string, std::vector<Slots>> by_domain;
  for (const auto& [name, node] : nodes) {
    if (node.is_cordoned || !accepts(pod, node)) continue;
    const int count = count_slots(*this, pod, name);
    if (count > 0 && keeps_spread(*this, pod, node.rack) &&
        is_beside_peers(*this, pod, node.rack)) {
      by_domain[pod.in_one_rack ? node.rack : ""].push_back({&node, count});
    }
  }
  if (by_domain.empty()) return false;
  Usage used = usage();
  std::vector<const std::string*> models;
  return std::ranges::any_of(std::views::values(by_domain), [&](const std::vector<Slots>& slots) {
    return deal(pod, ask.count, slots, used, guarantor, models);
  });
}

}  // namespace audit
