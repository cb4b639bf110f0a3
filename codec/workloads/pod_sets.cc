#include "codec/workloads/pod_sets.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "codec/k8s/dra.h"
#include "codec/k8s/pod.h"
#include "codec/workloads/paths.h"

namespace weft {
namespace {

struct Dependency {
  std::string name;
  bool is_on_its_end = false;
};

// JobSet has a list of {name, status}, and Volcano one object with a list of names.
std::vector<Dependency> list_dependencies(Json json) {
  std::vector<Dependency> dependencies;
  if (json.is_object()) {
    for (std::string& name : json["name"].strings()) dependencies.push_back({std::move(name)});
    return dependencies;
  }
  for (const Json each : json.items()) {
    dependencies.push_back({each["name"].string(), each["status"].text() == "Complete"});
  }
  return dependencies;
}

// "1,3-5" has four.
int count_indexes(std::string_view list) {
  std::int64_t count = 0;
  for (const std::string_view range : split(list, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = ends.empty() ? std::nullopt : parse_integer(ends.front());
    const auto last = ends.empty() ? std::nullopt : parse_integer(ends.back());
    if (first && last) count += cap_completions(*last - *first) + 1;
  }
  return cap_completions(count);
}

void read_size(const Item& item, const PodSets& where, bool is_elastic, PodSet& set) {
  const int least = item.minimum_at(where.min_groups, 0);
  const int most = count_at(item.json, where.max_groups, kMostCounted);
  if (least > most) {
    item.refuse(where.min_groups, fmt::format("it is more than {}", where.max_groups));
  }
  const bool is_suspended = follow(item.json, where.suspend).flag();
  set.groups = is_suspended ? 0 : std::clamp(count_at(item.json, where.groups, 1), least, most);
  set.each = std::min(count_at(item.json, where.each, 1),
                      count_at(item.json, where.completions, kMostCounted));
  const bool scales = is_elastic && !where.min_groups.empty();
  set.minimum = scales ? std::min(least, set.groups) * set.each : set.pods();
  if (follow(item.json, where.minimum)) set.minimum = item.minimum_at(where.minimum, 0);
  if (set.minimum > set.pods() && set.pods() > 0) {
    item.refuse(where.minimum, fmt::format("it is {}, but there will be only {}", set.minimum,
                                           count_of(set.pods(), "pod")));
  }
  set.minimum = std::min(set.minimum, set.pods());
}

void read_completions(Json object, const Item& item, const PodSets& where, PodSet& set) {
  if (where.completions.empty()) return;
  const std::int64_t each = cap_completions(follow(item.json, where.completions).integer(set.each));
  set.completions = cap_completions(each * set.groups);
  std::int64_t completed = cap_completions(follow(object, where.completed_pods).integer());
  completed += count_indexes(follow(object, where.failed_indexes).text());
  for (const Json status : follow(object, where.completed_groups).items()) {
    if (status["name"].text() == set.name) {
      completed += each * cap_completions(status["succeeded"].integer());
    }
  }
  set.completed = cap_completions(completed);
}

PodSet read_pod_set(Json object, const Item& item, const PodSets& where, const Kind& kind) {
  const Json pod = follow(item.json, where.pod);
  PodSet set{.name = where.items.form == Items::map ? to_lower(item.name) : item.name,
             .scheduler = pod["spec"]["schedulerName"].string(),
             .request = decode_request(pod)};
  set.claim_templates = list_claim_templates(decode_claim_refs(pod));
  if (set.scheduler.empty()) set.scheduler = text_at(object, kind.scheduler);
  const Json leader = follow(item.json, where.leader_pod);
  set.leader_scheduler = leader ? leader["spec"]["schedulerName"].string() : set.scheduler;
  read_size(item, where, follow(object, kind.is_elastic).flag(), set);
  read_completions(object, item, where, set);
  item.read_topology(where.replica_fields, set.replica);
  const int size = count_at(item.json, where.replica_size, 0);
  if (size > 1 || set.replica.has_topology()) set.replica.minimum = std::max(size, 1);
  return set;
}

// A pod set that waits for others gets a stage of its own, since sets with different dependencies
// are not created together. Returns false if one of those has no stage yet.
bool assign_stage(std::vector<PodSet>& sets, std::size_t index, int stage, const Item& item,
                  std::string_view path) {
  int after_end_of = -1;
  const std::vector<Dependency> dependencies = list_dependencies(follow(item.json, path));
  for (const Dependency& dependency : dependencies) {
    const auto other = std::ranges::find(sets, dependency.name, &PodSet::name);
    if (other == sets.end()) {
      item.refuse(path, fmt::format("there is no role {}", quote(dependency.name)));
    }
    if (other->stage < 0) return false;
    after_end_of =
        std::max({after_end_of, other->after_end_of, dependency.is_on_its_end ? other->stage : -1});
  }
  sets[index].stage = dependencies.empty() ? 0 : stage;
  sets[index].after_end_of = after_end_of;
  return true;
}

// Each pass gives higher stages than the one before. Only a set that waits for a later one needs
// more than one pass.
void assign_stages(std::vector<PodSet>& sets, const std::vector<Item>& items,
                   std::string_view path) {
  std::vector<std::size_t> left;
  for (std::size_t index = 0; index < sets.size(); ++index) {
    sets[index].stage = -1;
    left.push_back(index);
  }
  for (std::size_t first_stage = 0; !left.empty(); first_stage += sets.size()) {
    const auto is_assigned = [&](std::size_t index) {
      return assign_stage(sets, index, static_cast<int>(first_stage + index), items[index], path);
    };
    if (std::erase_if(left, is_assigned) == 0) {
      items[left.front()].refuse(path, "the roles wait for each other in a cycle");
    }
  }
}

}  // namespace

std::vector<PodSet> decode_pod_sets(Json object, const Kind& kind) {
  std::vector<PodSet> all;
  for (const PodSets& where : kind.pod_sets) {
    const std::vector<Item> items = list_items(object, where.items);
    std::vector<PodSet> sets;
    sets.reserve(items.size());
    for (const Item& item : items) sets.push_back(read_pod_set(object, item, where, kind));
    assign_stages(sets, items, where.waits_for);
    std::ranges::move(sets, std::back_inserter(all));
  }
  return all;
}

std::vector<Json> find_pod_templates(Json object, const Kind& kind) {
  std::vector<Json> templates;
  for (const PodSets& where : kind.pod_sets) {
    for (const Item& item : list_items(object, where.items)) {
      templates.push_back(follow(item.json, where.pod));
    }
  }
  return templates;
}

}  // namespace weft
