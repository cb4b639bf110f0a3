#include "agent/choice.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "base/text.h"
#include "placement/cluster/sharing.h"
#include "quota/amounts.h"

namespace weft {
namespace {

// Over all its containers.
DeviceIds given_to(const NodePod& pod, const Checkpoint& checkpoint) {
  DeviceIds all;
  const auto containers = checkpoint.find(pod.uid);
  if (containers == checkpoint.end()) return all;
  for (const auto& [name, given] : containers->second) {
    for (const auto& [resource, ids] : given) all[resource].insert(ids.begin(), ids.end());
  }
  return all;
}

Holding holding_for(const Topology& topology, const DeviceIds& devices) {
  Holding holding;
  for (const auto& [resource, ids] : devices) {
    for (const std::string& id : ids) {
      const auto card = card_of(topology, id);
      if (!card) continue;
      holding.cards.add(*card);
      if (is_part_of_a_card(id) && !is_share(resource)) holding.slices[resource].push_back(*card);
    }
  }
  for (auto& [resource, cards] : holding.slices) std::ranges::sort(cards);
  return holding;
}

class Chooser {
 public:
  Chooser(const Topology& topology, const NodeView& view, const DeviceQuestion& question)
      : topology_(topology),
        question_(question),
        pod_(*find_admittee(view, question.resource, question.size).pod),
        own_(given_to(pod_, view.checkpoint)),
        is_mig_(mig_profile_of(question.resource).has_value()),
        shared_(topology.gpus.size()) {
    for (const Gpu& gpu : topology.gpus) sharing_.memory_mib.push_back(gpu.memory_mib.value_or(0));
    for (const std::string& id : question.available) {
      const auto card = card_of(topology, id);
      if (card && std::ranges::count(question.must_include, id) == 0) free_[*card].push_back(id);
    }
    for (auto& [card, ids] : free_) std::ranges::sort(ids);
    for (const NodePod& other : view.pods) {
      if (&other != &pod_) {
        note(other,
             view.listed.contains(other.path) ? given_to(other, view.checkpoint) : DeviceIds());
      }
    }
  }

  std::vector<std::string> choose() const {
    const GpuSet named = pod_.stated.cards;
    const GpuSet unhealthy = named - topology_.healthy();
    if (!unhealthy.empty()) {
      throw BadInput("GPU {} of pod {} has failed", unhealthy.to_string(), pod_.path);
    }
    const GpuSet clashing =
        named & (is_share(question_.resource) ? given_whole_ : given_whole_ | given_in_parts_);
    if (!is_mig_ && !(clashing - cards_of_its_slices()).empty()) {
      throw BadInput("GPU {} of pod {} is still held by another pod", clashing.to_string(),
                     pod_.path);
    }
    // With its GPUs free but not on offer, the kubelet's Topology Manager has chosen a NUMA node.
    for (const auto& wanted : {as_bound(), as_anyone()}) {
      if (auto ids = take(wanted); ids.size() == question_.size) return ids;
    }
    throw BadInput("the {} that pod {} asks for would be those of another pod", question_.resource,
                   pod_.path);
  }

 private:
  using Wanted = std::map<GpuIndex, std::size_t>;  // The most to take on each card.

  void note(const NodePod& other, const DeviceIds& given) {
    const GpuSet held = holding_for(topology_, given).cards;
    const GpuSet cards = (held.empty() ? other.stated.cards : held) & GpuSet::first(shared_.size());
    const bool has_share = sharing_.share_of(0, other.asked) > 0;
    if (other.asked.gpus == 0 && !has_share) return;
    (has_share ? given_in_parts_ : given_whole_) =
        (has_share ? given_in_parts_ : given_whole_) | held;
    for (const GpuIndex card : cards) {
      shared_[card] += has_share ? sharing_.share_of(card, other.asked) : kWholeGpu;
    }
  }

  GpuSet cards_of_its_slices() const {
    GpuSet cards;
    for (const auto& [resource, on] : pod_.stated.slices) {
      for (const GpuIndex card : on) cards.add(card);
    }
    return cards;
  }

  // Its earlier containers have settled which card its share is on.
  std::optional<GpuIndex> card_of_its_share() const {
    for (const auto& [resource, ids] : own_) {
      if (is_share(resource) && !ids.empty()) return card_of(topology_, *ids.begin());
    }
    return std::nullopt;
  }

  Wanted as_bound() const {
    Wanted wanted;
    if (!is_mig_) {
      const auto settled = is_share(question_.resource) ? card_of_its_share() : std::nullopt;
      for (const GpuIndex card :
           settled ? GpuSet{*settled} : pod_.stated.cards - cards_of_its_slices()) {
        wanted[card] = question_.size;
      }
      return wanted;
    }
    Holding given = holding_for(topology_, own_);
    if (const auto named = pod_.stated.slices.find(question_.resource);
        named != pod_.stated.slices.end()) {
      for (const GpuIndex card : named->second) ++wanted[card];
    }
    for (const GpuIndex card : given.slices[question_.resource]) {
      wanted[card] -= wanted[card] > 0 ? 1U : 0U;
    }
    return wanted;
  }

  // For another scheduler's pod: whatever no other pod has or is about to get.
  Wanted as_anyone() const {
    Wanted wanted;
    for (const auto& [card, ids] : free_) {
      if (!is_share(question_.resource)) {
        if (is_mig_ || shared_[card] == 0) wanted[card] = question_.size;
      } else if (!card_of_its_share() && ids.size() >= question_.size &&
                 shared_[card] + sharing_.share_of(card, pod_.asked) <= kWholeGpu &&
                 (wanted.empty() || shared_[card] > shared_[wanted.begin()->first])) {
        wanted = {{card, question_.size}};
      }
    }
    return wanted;
  }

  std::vector<std::string> take(const Wanted& wanted) const {
    std::vector<std::string> ids = question_.must_include;
    for (const auto& [card, most] : wanted) {
      const auto free = free_.find(card);
      if (free == free_.end() || ids.size() >= question_.size) continue;
      const std::size_t count = std::min({most, free->second.size(), question_.size - ids.size()});
      std::copy_n(free->second.begin(), count, std::back_inserter(ids));
    }
    return ids;
  }

  const Topology& topology_;
  const DeviceQuestion& question_;
  const NodePod& pod_;
  const DeviceIds own_;
  const bool is_mig_;
  Sharing sharing_;
  std::map<GpuIndex, std::vector<std::string>> free_;
  // Of the other pods: the cards that they have, and by card, the parts that they have or will get.
  GpuSet given_whole_;
  GpuSet given_in_parts_;
  std::vector<std::int64_t> shared_;
};

bool is_within(const Holding& held, const Holding& stated) {
  return stated.cards.contains(held.cards) &&
         std::ranges::all_of(held.slices, [&](const auto& slices) {
           const auto named = stated.slices.find(slices.first);
           return named != stated.slices.end() &&
                  std::ranges::includes(named->second, slices.second);
         });
}

}  // namespace

Admittee find_admittee(const NodeView& view, const std::string& resource, std::size_t size) {
  std::vector<Admittee> found;
  for (const NodePod& pod : view.pods) {
    if (!view.listed.contains(pod.path)) continue;
    const auto given = view.checkpoint.find(pod.uid);
    const auto next =
        std::ranges::find_if(pod.containers, [&](const NodePod::Container& container) {
          const bool is_served = given != view.checkpoint.end() &&
                                 given->second.contains(container.name) &&
                                 given->second.at(container.name).contains(resource);
          return container.asked.other(resource) > 0 && !is_served;
        });
    if (next != pod.containers.end() && std::cmp_equal(next->asked.other(resource), size)) {
      found.push_back({&pod, &*next});
    }
  }
  // One that began before the resource was first offered runs without it for good.
  const auto is_running = [](const Admittee& each) { return each.pod->is_running; };
  if (!std::ranges::all_of(found, is_running)) std::erase_if(found, is_running);
  if (found.size() == 1) return found.front();
  throw BadInput("cannot tell which pod is being admitted: {} on this node lack {} of {}",
                 count_of(std::ssize(found), "pod"), size, resource);
}

std::vector<std::string> choose_devices(const Topology& topology, const NodeView& view,
                                        const DeviceQuestion& question) {
  return Chooser(topology, view, question).choose();
}

void refuse_double_use(const Topology& topology, const NodeView& view, const std::string& resource,
                       std::span<const std::string> ids) {
  const GpuSet cards = holding_for(topology, {{resource, {ids.begin(), ids.end()}}}).cards;
  for (const NodePod& pod : view.pods) {
    if (!view.listed.contains(pod.path)) continue;
    DeviceIds of_the_other_kind = given_to(pod, view.checkpoint);
    std::erase_if(of_the_other_kind,
                  [&](const auto& each) { return is_share(each.first) == is_share(resource); });
    const GpuSet clashing = cards & holding_for(topology, of_the_other_kind).cards;
    if (clashing.empty()) continue;
    throw BadInput("the kubelet chose GPU {}, which pod {} holds {}", clashing.to_string(),
                   pod.path, is_share(resource) ? "whole" : "a share of");
  }
}

std::map<std::string, Holding> find_differences(const Topology& topology,
                                                std::span<const NodePod> pods,
                                                const KubeletPods& listed) {
  std::map<std::string, Holding> differences;
  for (const NodePod& pod : pods) {
    const auto devices = listed.find(pod.path);
    if (devices == listed.end()) continue;
    Holding held = holding_for(topology, devices->second);
    if (!is_within(held, pod.stated)) differences[pod.uid] = std::move(held);
  }
  return differences;
}

}  // namespace weft
