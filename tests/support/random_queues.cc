#include "tests/support/random_queues.h"

#include <span>

#include "tests/support/audited.h"
#include "tests/support/builders.h"

namespace weft {
namespace {

using audit::kAllModels;
using audit::kCard;

// Together the guarantees may come to more than the cluster has.
audit::Queue draw_leaf(Random& random, bool names_models) {
  audit::Queue queue;
  if (!one_in(random, 4)) queue.limit[kAllModels] = pick(random, 6, 16) * kCard;
  int named = 0;
  for (const char* model : std::span(kGpuModels).first(names_models ? 2 : 0)) {
    if (one_in(random, 3)) named += queue.guarantee[model] = pick(random, 1, 6) * kCard;
    if (one_in(random, 5)) queue.limit[model] = pick(random, 3, 8) * kCard;
  }
  if (named == 0 || one_in(random, 2)) {
    queue.guarantee[kAllModels] = named + pick(random, 0, named == 0 ? 9 : 4) * kCard;
  }
  return queue;
}

// What a parent that states no guarantee has.
audit::Queue sum_guarantees(const audit::Queues& queues, const std::vector<std::string>& children) {
  audit::Queue sum;
  int total = 0;
  for (const std::string& name : children) {
    audit::Queue child = queues.at(name);
    const audit::Amounts& guarantee = child.guarantee;
    const int for_any_model = guarantee.contains(kAllModels) ? guarantee.at(kAllModels) : 0;
    for (const char* model : kGpuModels) {
      sum.flexible[model] += guarantee.contains(model) ? child.flexible[model] : for_any_model;
    }
    for (const auto& [model, amount] : guarantee) {
      sum.guarantee[model] += amount;
      total += !guarantee.contains(kAllModels) || model == kAllModels ? amount : 0;
    }
  }
  if (sum.guarantee.contains(kAllModels)) sum.guarantee[kAllModels] = total;
  return sum;
}

// Returns whether the parent states a guarantee of its own.
bool add_parent(Random& random, audit::Queues& queues, const std::string& name,
                const std::vector<std::string>& children) {
  audit::Queue parent = sum_guarantees(queues, children);
  for (const std::string& child : children) queues.at(child).parent = name;
  if (one_in(random, 2)) parent.limit[kAllModels] = pick(random, 8, 18) * kCard;
  const bool states_its_own = parent.guarantee.contains(kAllModels) && one_in(random, 2);
  if (states_its_own) {
    parent.guarantee[kAllModels] += pick(random, 0, 4) * kCard;
    parent.flexible.clear();
  }
  queues[name] = parent;
  return states_its_own;
}

}  // namespace

RandomQueues::RandomQueues(Random& random, Shape shape) : queues{{kGuest, {}}} {
  for (int leaf = 0; leaf < shape.leaves; ++leaf) {
    const auto name = static_cast<char>('a' + leaf);
    queues[leaves.emplace_back(1, name)] = draw_leaf(random, shape.names_models);
  }
  std::set<std::string> unstated;
  const auto nest = [&](const std::string& parent, const std::vector<std::string>& children) {
    if (!add_parent(random, queues, parent, children)) unstated.insert(parent);
  };
  if (shape.is_nested && shape.leaves >= 3) nest("p", {"a", "b"});
  if (shape.is_nested && shape.leaves >= 4) nest("q", {"c", one_in(random, 2) ? "d" : "p"});

  std::vector<QueueSpec> specs;
  for (const auto& [name, queue] : queues) {
    specs.emplace_back(to_spec(name, queue)).idle = shape.idle;
    if (unstated.contains(name)) specs.back().guaranteed.clear();
  }
  settings = with_queues(std::move(specs));
}

}  // namespace weft
