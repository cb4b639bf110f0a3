#include "tests/audit/usage.h"

#include <algorithm>

namespace audit {
namespace {

int amount_of(const Amounts& amounts, const std::string& model) {
  const auto entry = amounts.find(model);
  return entry == amounts.end() ? 0 : entry->second;
}

int amount_of(const std::map<std::string, Amounts>& by_queue, const std::string& queue,
              const std::string& model) {
  const auto entry = by_queue.find(queue);
  return entry == by_queue.end() ? 0 : amount_of(entry->second, model);
}

}  // namespace

std::vector<std::string> path_of(const Queues& queues, const std::string& queue) {
  std::vector<std::string> path;
  for (std::string name = queue; !name.empty(); name = queues.at(name).parent) path.push_back(name);
  return path;
}

bool contains(const Queues& queues, const std::string& ancestor, const std::string& queue) {
  return std::ranges::count(path_of(queues, queue), ancestor) > 0;
}

void Usage::add(const std::string& queue, const std::string& model, int amount, Toward toward) {
  for (const std::string& name : path_of(*queues_, queue)) {
    for (const std::string& key : {model, std::string(kAllModels)}) {
      toward_limit_[name][key] += amount;
      if (toward == Toward::limits_and_guarantees) toward_guarantee_[name][key] += amount;
    }
  }
}

void Usage::add(const Pod& pod, const std::string& model, int times) {
  add(pod.queue, model, times * pod.asks,
      pod.is_scavenger ? Toward::limits : Toward::limits_and_guarantees);
}

bool Usage::is_past_limit(const std::string& queue, const std::string& model) const {
  return std::ranges::any_of(path_of(*queues_, queue), [&](const std::string& name) {
    return std::ranges::any_of(queues_->at(name).limit, [&](const auto& limit) {
      const auto& [key, most] = limit;
      return (key == model || key == kAllModels) && amount_of(toward_limit_, name, key) > most;
    });
  });
}

bool Usage::is_borrowing(const std::string& queue, const std::string& model) const {
  const Amounts& guarantee = queues_->at(queue).guarantee;
  const auto use_of = [&](const std::string& key) {
    return amount_of(toward_guarantee_, queue, key);
  };
  const int total = amount_of(guarantee, kAllModels);
  const auto guarantee_of = [&](const std::string& named) {
    const int stated = guarantee.at(named);
    const int left_by_others = total - (use_of(kAllModels) - use_of(named));
    return std::clamp(left_by_others, stated,
                      stated + amount_of(queues_->at(queue).flexible, named));
  };
  if (guarantee.contains(model)) return use_of(model) > guarantee_of(model);
  int used = use_of(kAllModels);
  int guaranteed = total;
  for (const auto& [named, amount] : guarantee) {
    if (named == kAllModels) continue;
    used -= use_of(named);
    guaranteed -= std::min(use_of(named), guarantee_of(named));
  }
  return used > std::max(guaranteed, 0);
}

bool Usage::is_past_guarantee(const std::string& queue, const std::string& model) const {
  const Queue& spec = queues_->at(queue);
  if (spec.guarantee.contains(model)) return is_borrowing(queue, model);
  int used = amount_of(toward_guarantee_, queue, kAllModels);
  for (const auto& [named, stated] : spec.guarantee) {
    if (named == kAllModels) continue;
    const int most = stated + amount_of(spec.flexible, named);
    used -= std::max(amount_of(toward_guarantee_, queue, named) - most, 0);
  }
  return used > amount_of(spec.guarantee, kAllModels);
}

}  // namespace audit
