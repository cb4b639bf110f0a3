#include "placement/cluster/device_allocator.h"

#include <algorithm>

namespace weft {
namespace {

constexpr std::size_t kMaxAnswers = 1U << 14;
constexpr std::size_t kMaxProblems = 1U << 10;
// More pods than this are not counted on one node.
constexpr int kMaxPodsCounted = 256;

std::size_t mix(std::size_t hash, std::uint64_t more) { return hash * 1'000'003 + more; }

}  // namespace

std::size_t DeviceAllocator::AskHash::operator()(const DeviceAsk& ask) const noexcept {
  return mix(mix(std::hash<TakenDevices>()(ask.taken), ask.closed_cards.bits()),
             ask.claims.number());
}

TakenDevices DeviceAllocator::share(std::vector<dra::Take> takes) const {
  if (takes.empty()) return nullptr;
  std::ranges::sort(takes);
  if (taken_.size() >= kMaxAnswers) taken_.clear();
  TakenDevices& shared = taken_[takes];
  if (!shared) shared = std::make_shared<const std::vector<dra::Take>>(std::move(takes));
  return shared;
}

DeviceAllocator::Answer& DeviceAllocator::answer(const DeviceAsk& ask) const {
  if (const auto known = answers_.find(ask); known != answers_.end()) return known->second;
  if (answers_.size() >= kMaxAnswers) answers_.clear();
  Answer& fresh = answers_[ask];
  if (auto found = search_devices(problem_for(ask), make_query(ask))) {
    fresh.selection = std::make_shared<const DeviceSelection>(*std::move(found));
  }
  return fresh;
}

int DeviceAllocator::count(const DeviceAsk& ask, int limit) const {
  limit = std::min(limit, kMaxPodsCounted);
  Answer& known = answer(ask);
  if (!known.selection || limit <= 1) return known.selection ? limit : 0;
  if (known.count < known.count_limit || limit <= known.count) return std::min(known.count, limit);

  DeviceQuery query = make_query(ask);
  std::vector<dra::Take> taken(query.taken.begin(), query.taken.end());
  known.count_limit = limit;
  known.count = 1;
  for (std::optional last = *known.selection; known.count < limit; ++known.count) {
    taken.insert(taken.end(), last->picks.begin(), last->picks.end());
    query.taken = taken;
    query.closed_cards = query.closed_cards | last->whole_cards;
    last = search_devices(problem_for(ask), query);
    if (!last) break;
  }
  return known.count;
}

bool DeviceAllocator::confirm(const DeviceAsk& ask,
                              std::span<const DeviceSelection::Pick> picks) const {
  DeviceQuery query = make_query(ask);
  query.only = picks;
  const std::optional<DeviceSelection> found = search_devices(problem_for(ask), query);
  return found && found->picks.size() == picks.size();
}

const DeviceProblem& DeviceAllocator::problem_for(const DeviceAsk& ask) const {
  const std::pair key(ask.claims.number(), ask.extended);
  if (const auto known = problems_.find(key); known != problems_.end()) return known->second;
  if (problems_.size() >= kMaxProblems) problems_.clear();
  DeviceProblem& problem = problems_[key];
  for (std::size_t claim = 0; ask.claims && claim < ask.claims->claims.size(); ++claim) {
    problem.add(*inventory_, ask.claims->claims[claim], claim);
  }
  for (std::size_t i = 0; i < ask.extended.size(); ++i) {
    if (ask.extended[i] == 0) continue;
    const dra::Inventory::ExtendedResource& resource = inventory_->extended_resources[i];
    const dra::DeviceRequest request{
        .name = resource.name, .selectors = resource.selectors, .count = ask.extended[i]};
    problem.add(*inventory_, {.requests = {{request}}, .delegation = "it is an extended resource"},
                ClaimedDevice::kUnnamedClaim);
  }
  return problem;
}

DeviceQuery DeviceAllocator::make_query(const DeviceAsk& ask) const {
  return {*inventory_, layout_, *chooser_, ask.takes(), ask.closed_cards, ask.locality};
}

std::shared_ptr<const DeviceAllocator> SharedAllocators::find_or_add(
    const Boxed<dra::Inventory>& inventory, DeviceLayout layout,
    std::shared_ptr<const DeviceChooser> chooser) {
  std::map<dra::Attribute, std::size_t> numbers;
  const auto number = [&](const dra::Attribute& value) {
    return numbers.try_emplace(value, numbers.size()).first->second;
  };
  std::vector<DeviceShape> devices;
  std::vector<std::string> identifiers;
  for (const dra::Inventory::Entry& entry : inventory->devices) {
    std::vector<std::size_t> values = {number(entry.pool)};
    for (const auto& [name, value] : entry.identifiers) {
      identifiers.push_back(name);
      values.push_back(number(value));
    }
    devices.emplace_back(entry.device.get(), entry.is_usable, entry.rule_taints, entry.counters,
                         std::move(values));
  }
  if (allocators_.size() >= sweep_at_) {
    std::erase_if(allocators_, [](const auto& each) { return each.second.use_count() == 1; });
    sweep_at_ = 2 * allocators_.size() + 16;
  }
  std::shared_ptr<const DeviceAllocator>& shared =
      allocators_[{std::move(devices), std::move(identifiers), inventory->counters,
                   inventory->extended_resources, layout, chooser.get()}];
  if (!shared) {
    shared = std::make_shared<DeviceAllocator>(inventory, std::move(layout), std::move(chooser));
  }
  return shared;
}

}  // namespace weft
