#include "placement/explain/rationale.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "placement/cluster/holdings.h"
#include "placement/cluster/span.h"

namespace weft {
namespace {

// How many domains the nodes span at each level, from the widest level down. Fewer is more compact.
std::vector<std::size_t> count_domains(const Network& network, std::span<const NodeId> nodes) {
  std::vector<std::size_t> counts;
  for (std::size_t depth = 1; depth <= network.node_depth(); ++depth) {
    counts.push_back(domains_at(network, nodes, depth).size());
  }
  return counts;
}

// Returns a phrase such as "4 nodes in 2 racks within spine s1".
std::string describe_span(const Network& network, std::span<const NodeId> nodes) {
  const std::size_t shared = shared_depth(network, nodes);
  std::vector<std::string> counts;
  for (std::size_t depth = network.node_depth(); depth > shared; --depth) {
    counts.push_back(
        count_of(std::ssize(domains_at(network, nodes, depth)), network.name_of_depth(depth)));
  }
  if (shared == 0) return join(counts, " in ");
  return fmt::format("{}{}{} {}", join(counts, " in "), counts.empty() ? "" : " within ",
                     network.name_of_depth(shared),
                     network[*domains_at(network, nodes, shared).begin()].name);
}

std::string describe_devices(const Node& node, const Allocation& allocation) {
  const GpuSet cards = holding_of(allocation).cards;
  if (cards.empty()) return "";
  std::string text = fmt::format("It has {}GPU{} {}", allocation.slices.empty() ? "" : "part of ",
                                 cards.size() == 1 ? "" : "s", cards.to_string());
  const std::string_view locality = name_locality(node, cards);
  if (locality == "nvlink") text += ", all joined by NVLink";
  if (locality == "numa") text += ", on one NUMA node";
  if (locality == "spread") text += ", which share neither NVLink nor a NUMA node";
  if (!allocation.devices->empty()) return text + ", through DRA. ";
  if (!node.topology.mode) return text + "; no agent runs there, so nothing enforces that choice. ";
  return text + (node.topology.mode == AgentMode::discover
                     ? "; the stock device plugin runs there, and may assign other GPUs. "
                     : ". ");
}

// Returns a phrase that follows a node's name, and gives the first criterion on which `better`
// wins.
std::string describe_lead(const Cost& better, const Cost& worse) {
  const auto leads = std::to_array<std::pair<bool, std::string>>({
      {better.wishes != worse.wishes, "meets more of the pod's preferences"},
      {better.minus_slowest_link != worse.minus_slowest_link,
       fmt::format("has faster links between the GPUs: its slowest link is a nominal {} GB/s, "
                   "against {} GB/s",
                   -better.minus_slowest_link, -worse.minus_slowest_link)},
      {better.minus_bandwidth != worse.minus_bandwidth, "has more bandwidth among the GPUs"},
      {better.whole_cards != worse.whole_cards, "uses fewer whole GPUs"},
      {better.slices_left != worse.slices_left, "packs a shared GPU more tightly"},
      {better.newly_stranded != worse.newly_stranded,
       "causes less GPU fragmentation for recent pod sizes"},
      {better.share_left != worse.share_left, "packs a shared GPU more tightly"},
      {better.gpus_left != worse.gpus_left,
       fmt::format("is the tighter fit: {} left, against {}", count_of(better.gpus_left, "GPU"),
                   count_of(worse.gpus_left, "GPU"))},
      {better.numa_nodes != worse.numa_nodes, "has the GPUs on fewer NUMA nodes"},
      {better.minus_nic_bandwidth != worse.minus_nic_bandwidth, "has nearer NICs"},
      {better.minus_busy_until != worse.minus_busy_until, "stays in use for longer anyway"},
      {better.cpu_left != worse.cpu_left, "is the tighter fit in CPU"},
  });
  const auto* first = std::ranges::find(leads, true, &std::pair<bool, std::string>::first);
  return first == leads.end() ? "is as good, and comes first by name" : first->second;
}

bool is_decided_by_domain(const Fit& chosen, const Fit& other, const NodeScorer& scorer) {
  return scorer.is_better(other, chosen) && scorer.fit_equally_well(chosen, other);
}

std::string describe_domain_choice(const std::string& rival) {
  return fmt::format(
      "{} fits as well. Among such nodes, weft prefers one in a domain that is in use already, and "
      "beside work that ends at about the same time.",
      rival);
}

Rationale justify_single_pod(const Cluster& cluster, const Planner& planner, const Pod& pod) {
  const Node& own = cluster[pod.allocation->node];
  const NodeScorer scorer(cluster, planner.fragmentation(), pod.spec.request);
  std::optional<Fit> other;
  std::int64_t feasible_nodes = 0;
  for (const Node& node : cluster.nodes()) {
    const auto fit = &node == &own ? std::nullopt : scorer.score(cluster.id_of(node));
    feasible_nodes += fit ? 1 : 0;
    scorer.keep_better(other, fit);
  }
  Rationale rationale{.why_there = describe_devices(own, *pod.allocation)};
  if (!other) {
    rationale.why_there += "No other node has capacity for it now.";
    return rationale;
  }
  const std::string& rival = rationale.runner_up.emplace_back(cluster[other->node].spec.name);
  const std::optional<Fit> here = scorer.score(pod.allocation->node);
  if (here && is_decided_by_domain(*here, *other, scorer)) {
    rationale.why_there += fmt::format("No node fits it better, of {} with free capacity.",
                                       count_of(feasible_nodes + 1, "node"));
    rationale.why_not = describe_domain_choice(rival);
    return rationale;
  }
  std::optional<Fit> best = here;
  scorer.keep_better(best, other);
  if (best->node == pod.allocation->node) {
    rationale.why_there += fmt::format("It is the best of {} with free capacity.",
                                       count_of(feasible_nodes + 1, "node"));
    rationale.why_not =
        fmt::format("{} {}.", own.spec.name, describe_lead(here->cost, other->cost));
    return rationale;
  }
  rationale.why_there +=
      pod.membership().service.empty()
          ? "The cluster has changed since it was placed, or a quota or another filter decided."
          : "Replicas of one service are spread apart, which takes precedence over the best fit.";
  rationale.why_not = here
                          ? fmt::format("Now {} {}.", rival, describe_lead(other->cost, here->cost))
                          : fmt::format("It would not be placed on {} now.", own.spec.name);
  return rationale;
}

Rationale justify_gang(const Cluster& cluster, Planner& planner, std::vector<const Pod*> members) {
  std::ranges::sort(members, in_rank_order);
  std::set<NodeId> distinct;
  for (const Pod* pod : members) distinct.insert(pod->allocation->node);
  const std::vector<NodeId> own(distinct.begin(), distinct.end());

  const Layout& layout = *members.back()->membership().layout;
  GangAsk ask{.layout = {.required = layout.required, .preferred = layout.preferred},
              .name = members.front()->membership().gang};
  if (planner.check(ask.layout)) ask.layout = {};
  for (const Pod* pod : members) {
    ask.members.push_back(
        {.request = &pod->spec.request, .rejected = own, .ordinal = ask.members.size()});
  }
  const std::optional<std::vector<Allocation>> elsewhere = planner.place(ask);
  const Network& network = planner.networks().for_layout(ask.layout);
  Rationale rationale{.why_there =
                          fmt::format("Its members are on {}.", describe_span(network, own))};
  if (!elsewhere) {
    rationale.why_there += " The other nodes have no capacity for all of them.";
    return rationale;
  }
  distinct.clear();
  for (const Allocation& allocation : *elsewhere) distinct.insert(allocation.node);
  const std::vector<NodeId> others(distinct.begin(), distinct.end());
  for (const NodeId node : others) rationale.runner_up.push_back(cluster[node].spec.name);
  const auto order = count_domains(network, own) <=> count_domains(network, others);
  std::string_view verdict = "is no more compact";
  if (order != 0) {
    verdict = order < 0 ? "is wider" : "is tighter, and has become free since the gang was placed";
  }
  rationale.why_not = others.size() == 1 ? fmt::format("That {}.", verdict)
                                         : fmt::format("That is {}, which {}.",
                                                       describe_span(network, others), verdict);
  return rationale;
}

std::string compare_with_next_best(Cluster& cluster, Planner& planner, const Pod& pod) {
  const NodeId own = pod.allocation->node;
  const NodeScorer scorer(cluster, planner.fragmentation(), pod.spec.request);
  const std::optional<Fit> here = scorer.score(own);
  std::optional<std::vector<Allocation>> elsewhere;
  {
    const Trial undone(cluster);
    elsewhere = planner.place({.members = {{.request = &pod.spec.request, .rejected = {&own, 1}}}});
  }
  if (!elsewhere) return "No other node had capacity for it.";
  const std::optional<Fit> other = scorer.score(elsewhere->front().node);
  const std::string& rival = cluster[elsewhere->front().node].spec.name;
  if (here && other && scorer.is_better(*here, *other)) {
    return fmt::format("Compared with {}, the next best node, {} {}.", rival,
                       cluster[own].spec.name, describe_lead(here->cost, other->cost));
  }
  if (here && other && is_decided_by_domain(*here, *other, scorer)) {
    return describe_domain_choice(rival);
  }
  if (!pod.membership().service.empty()) {
    return fmt::format("{} fitted better, but replicas of one service are spread apart.", rival);
  }
  return fmt::format(
      "By the time of the Binding {} fitted better, apart from reservations, quotas and rules "
      "about other pods.",
      rival);
}

}  // namespace

std::string justify_binding(Cluster& cluster, Planner& planner,
                            std::span<const Pod* const> members) {
  Trial without_them(cluster);
  for (const Pod* pod : members) without_them.release(*pod->allocation);
  if (members.size() == 1) {
    const Pod& pod = *members.front();
    return describe_devices(cluster[pod.allocation->node], *pod.allocation) +
           compare_with_next_best(cluster, planner, pod);
  }
  const Rationale rationale = justify_gang(cluster, planner, {members.begin(), members.end()});
  if (rationale.runner_up.empty()) return rationale.why_there;
  const std::int64_t others = std::ssize(rationale.runner_up) - 1;
  return fmt::format("{} The next best place was {}{}. {}", rationale.why_there,
                     rationale.runner_up.front(),
                     others > 0 ? " and " + count_of(others, "other node") : "", rationale.why_not);
}

Rationale find_rationale(Cluster& cluster, Planner& planner, std::span<const Pod* const> members) {
  Trial without_them(cluster);
  for (const Pod* pod : members) without_them.release(*pod->allocation);
  return members.size() == 1 ? justify_single_pod(cluster, planner, *members.front())
                             : justify_gang(cluster, planner, {members.begin(), members.end()});
}

}  // namespace weft
