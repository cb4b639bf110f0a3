#include "placement/actions/gang_capacity.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace weft {
namespace {

using RequestedPods = CapacityRequest::PodSet;

// A ProvisioningRequest may have no more.
constexpr std::size_t kMaxPodSets = 32;
constexpr std::size_t kMaxGangNameInARequest = 30;

void add_pods(std::vector<RequestedPods>& sets, RequestedPods more) {
  const auto equal = std::ranges::find(sets, more.request, &RequestedPods::request);
  if (equal != sets.end()) {
    equal->count += more.count;
  } else if (sets.size() < kMaxPodSets) {
    sets.push_back(std::move(more));
  }
}

// Neither API knows topology, so a template has to name the domain: the one in which the gang runs,
// or else the one that needs the fewest new nodes. It is empty if no domain is required or exists.
Labels choose_domain(const Gang& gang, const GangStatus& status, Planner& planner,
                     const Cluster& cluster) {
  const Network& network = planner.networks().for_layout(status.layout());
  const std::size_t depth = network.depth_of(status.layout().required.name).value_or(0);
  if (!status.layout().required || depth == 0 || depth >= network.node_depth()) return {};
  const std::string& label = network.levels()[depth - 1].label;
  std::map<std::string, std::int64_t> worth;
  const auto add = [&](NodeId id, std::int64_t amount) {
    const Labels& labels = cluster[id].spec.labels;
    if (const auto value = labels.find(label); value != labels.end()) {
      worth[value->second] += amount;
    }
  };
  const Request& request = gang.largest_member().spec.request;
  const NodeIndex::Entry& nodes = planner.nodes().of(request);
  nodes.permitted.for_each([&](NodeId id) {
    if (could_ever_hold(cluster[id], request)) {
      add(id, count_slots(cluster[id], request, kMaxGangSize));
    }
  });
  for (const Pod* pod : gang.members) {
    if (pod->runs()) add(pod->allocation->node, kMaxAmount / kMaxGangSize);
  }
  if (worth.empty()) return {};
  return {
      {label, std::ranges::max_element(worth, {}, [](auto& each) { return each.second; })->first}};
}

// The specs of both APIs are treated as immutable, so a request for other pods has another name.
// A restarted weft arrives at the same name.
std::string name_request(const Gang& gang, const CapacityRequest& request, std::size_t index) {
  std::string identity =
      fmt::format("{} {} {}", request.owner_uid, request.provisioning_class, index);
  for (const RequestedPods& set : request.pod_sets) {
    identity += fmt::format(" {}", set.count);
    for (const auto& [key, value] : set.request.rules.selector) identity += ' ' + value;
  }
  std::string stem = to_lower(clip(gang.name, kMaxGangNameInARequest));
  std::ranges::replace_if(
      stem, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '-');
  return fmt::format("{}{}-{:08x}", kCapacityRequestPrefix, stem,
                     static_cast<std::uint32_t>(std::hash<std::string>()(identity)));
}

}  // namespace

std::vector<CapacityRequest> describe_capacity(CapacityApi api, const Gang& gang,
                                               const GangStatus& status,
                                               std::span<Pod* const> members, Planner& planner,
                                               const Cluster& cluster) {
  const bool is_a_buffer = api == CapacityApi::capacity_buffer;
  const Labels domain = choose_domain(gang, status, planner, cluster);
  const Pod& lead = *members.front();
  std::vector<RequestedPods> sets;
  for (const Pod* pod : is_a_buffer&& domain.empty() ? members.first(0) : members) {
    add_pods(sets, {pod->spec.request, list_claim_templates(*pod->spec.claims), 1});
  }
  for (const FutureMembers& later : status.list_future_members(lead)) {
    add_pods(sets, {later.request, later.claim_templates, later.count});
  }
  for (RequestedPods& set : sets) {
    if (least_gpu_parts(set.request.resources, set.request.isolation) == 0) continue;
    set.request.rules.selector.insert(domain.begin(), domain.end());
  }

  const CapacityRequest empty{
      .api = api,
      .ns = lead.spec.ref.ns,
      .owner_name = lead.spec.ref.name,
      .owner_uid = lead.uid(),
      .provisioning_class = is_a_buffer ? "" : cluster.settings().autoscaler.provisioning_class};
  std::vector<CapacityRequest> requests;
  for (RequestedPods& set : sets) {
    if (is_a_buffer || requests.empty()) requests.push_back(empty);
    requests.back().pod_sets.push_back(std::move(set));
  }
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].name = name_request(gang, requests[i], i);
  }
  return requests;
}

}  // namespace weft
