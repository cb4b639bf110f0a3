// Nodes and pods with defaults, so that a case states only what matters to it.
#pragma once

#include <string>

#include "placement/cluster/node.h"
#include "placement/model/pod_spec.h"

namespace weft {

// Selects the pods of the default namespace that have this label.
inline PodSelector pods_with(const std::string& key, const std::string& value = "") {
  return {LabelSelector{{key, Requirement::Operator::in, {value}}}, {"default"}};
}

struct MakeNode : NodeSpec {
  MakeNode(const std::string& node_name, int gpus) {
    name = uid = node_name;
    allocatable = {.gpus = gpus, .cpu_milli = 64'000, .memory_bytes = 512LL << 30, .pods = 110};
    gpu_capacity = gpus;
  }
  MakeNode& wired(Topology wiring) { return topology = std::move(wiring), *this; }
  MakeNode& label(const std::string& key, const std::string& value) {
    return labels[key] = value, *this;
  }
  MakeNode& with_hostname() { return label(std::string(kHostnameLabel), name); }
  MakeNode& taint(const std::string& key, const std::string& effect = "NoSchedule") {
    return taints.push_back({key, "", effect}), *this;
  }
  MakeNode& model(const std::string& product) { return label("nvidia.com/gpu.product", product); }
  MakeNode& offers(std::string_view resource, std::int64_t count) {
    return allocatable.others[std::string(resource)] = count, *this;
  }
  MakeNode& cpus(std::int64_t count) { return allocatable.cpu_milli = count * 1000, *this; }
  MakeNode& with_uid(const std::string& other) { return uid = other, *this; }
};

struct MakePod : PodSpec {
  MakePod(const std::string& name, int gpus) {
    ref = {name, "default", name};
    request.resources = {.gpus = gpus, .pods = 1};
  }
  MakePod& cpus(std::int64_t count) { return request.resources.cpu_milli = count * 1000, *this; }
  MakePod& needs(Locality locality) { return request.locality = locality, *this; }
  MakePod& select(const std::string& key, const std::string& value) {
    return request.rules.selector[key] = value, *this;
  }
  MakePod& prefer(const std::string& key, int weight) {
    return request.rules.preferred.push_back({weight, {{{key, Requirement::Operator::exists}}}}),
           *this;
  }
  MakePod& tolerate(const std::string& key) {
    return request.rules.tolerations.push_back({.key = key, .any_value = true}), *this;
  }
  MakePod& port(int number) { return request.ports.push_back({number}), *this; }
  MakePod& with_priority(int value) { return priority = value, *this; }
  MakePod& on(const std::string& node_name, GpuSet held = {}) {
    return node = node_name, gpus = held, *this;
  }
  MakePod& in_gang(const std::string& name, int minimum, int rank = 0) {
    membership.gang = name;
    membership.minimum = minimum;
    membership.rank.index = rank;
    return *this;
  }
  MakePod& within(const std::string& level) {
    Layout layout = *membership.layout;
    layout.required = {level, "require-topology"};
    return membership.layout = std::move(layout), *this;
  }
  // The gang needs `sub_roles` of its top-level roles.
  MakePod& with_roles(int sub_roles, RolePath path) {
    path.insert(path.begin(), {.min_sub_roles = sub_roles});
    return membership.roles = std::move(path), *this;
  }
  MakePod& controlled() { return membership.controller = "controller", *this; }
  // The owner creates its pods again.
  MakePod& owned_by(const std::string& owner) {
    return membership.owner = Ownership{.ref = {.kind = "Job", .name = owner, .uid = owner},
                                        .recreates_pods = true},
           *this;
  }
  MakePod& movable(const std::string& owner) {
    return owned_by(owner).hint(&SchedulingHints::movable, true);
  }
  MakePod& expecting(Duration runtime) { return hint(&SchedulingHints::expected_runtime, runtime); }
  MakePod& waiting_for_a_domain(Duration wait) {
    return hint(&SchedulingHints::topology_wait, wait);
  }
  MakePod& claiming(const std::string& name) {
    std::vector<ClaimRef> all = *claims;
    all.push_back({name});
    return claims = std::move(all), *this;
  }
  MakePod& foreign() { return ours = false, *this; }
  MakePod& in_queue(const std::string& name) { return membership.queue.name = name, *this; }
  MakePod& for_at_most(Duration runtime) { return grace = 0s, terms.runtime = runtime, *this; }
  MakePod& behind_the_gate() { return awaits_admission = true, *this; }
  MakePod& polite() { return may_preempt = false, *this; }
  MakePod& asks(std::string_view resource, std::int64_t count) {
    return request.resources.others[std::string(resource)] = count, *this;
  }
  MakePod& accepts(Isolation least) { return request.isolation = least, *this; }
  MakePod& non_preemptible() { return terms.preemptible = false, *this; }
  MakePod& scavenger() { return terms.scavenger = true, *this; }
  MakePod& service() { return membership.is_service = true, *this; }
  MakePod& label(const std::string& key, const std::string& value = "") {
    return membership.labels[key] = value, *this;
  }
  MakePod& in_namespace(const std::string& name) { return ref.ns = name, *this; }

  // Required pod affinity and anti-affinity, preferred terms and topology spread, by a node label.
  MakePod& near(PodSelector pods, std::string_view key) {
    return add(&PodRules::affinity, {std::move(pods), std::string(key)});
  }
  MakePod& apart_from(PodSelector pods, std::string_view key) {
    return add(&PodRules::anti_affinity, {std::move(pods), std::string(key)});
  }
  MakePod& rather_near(PodSelector pods, std::string_view key, int weight = 100) {
    return add(&PodRules::preferred, {std::move(pods), std::string(key), weight});
  }
  MakePod& rather_apart_from(PodSelector pods, std::string_view key, int weight = 100) {
    return rather_near(std::move(pods), key, -weight);
  }
  MakePod& spread(SpreadConstraint constraint) {
    return add(&PodRules::spread, std::move(constraint));
  }
  MakePod& spread(PodSelector pods, std::string_view key, int max_skew = 1) {
    return spread({std::move(pods), std::string(key), max_skew});
  }

 private:
  template <class Value>
  MakePod& hint(std::optional<Value> SchedulingHints::* key, Value value) {
    SchedulingHints hints = *membership.hints;
    hints.*key = value;
    return membership.hints = hints, *this;
  }
  template <class Rule>
  MakePod& add(std::vector<Rule> PodRules::* list, Rule rule) {
    PodRules rules = *pod_rules;
    (rules.*list).push_back(std::move(rule));
    return pod_rules = std::move(rules), *this;
  }
};

struct MakeQueue : QueueSpec {
  explicit MakeQueue(const std::string& queue_name) { name = queue_name; }

  MakeQueue& under(const std::string& above) { return parent = above, *this; }
  MakeQueue& open_to(const std::string& pattern) { return namespaces.push_back(pattern), *this; }
  MakeQueue& promised(int gpus, const std::string& of = "gpu") {
    return guaranteed[of] = gpus * kWholeGpu, *this;
  }
  MakeQueue& limited(int gpus, const std::string& of = "gpu") {
    return limit[of] = gpus * kWholeGpu, *this;
  }
  MakeQueue& weighing(double value) { return weight = value, *this; }
  MakeQueue& shortest_first() { return order = QueueOrder::shortest_first, *this; }
  MakeQueue& safe_for(Duration time) { return min_runtime = time, *this; }
};

inline Settings with_queues(std::vector<QueueSpec> queues) {
  return {.queues = std::make_shared<QueueTree>(std::move(queues))};
}

}  // namespace weft
