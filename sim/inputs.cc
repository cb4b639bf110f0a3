#include "sim/inputs.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/node.h"
#include "codec/offline/manifests.h"
#include "codec/stored/snapshot.h"
#include "codec/yaml/to_json.h"
#include "sim/claims_as_gpus.h"
#include "sim/traces.h"

namespace weft::sim {
namespace {

enum class Format : std::uint8_t { csv, manifests, snapshot };

Format format_of(std::string_view text) {
  const std::string head = '\n' + normalize_text(text.substr(0, 64U << 10));
  const auto has = [&](std::string_view part) { return head.find(part) != std::string::npos; };
  if (!trim(head).starts_with('{')) {
    if (has("\napiVersion:") || has("\nkind:")) return Format::manifests;
    // JSON with a comment or a shell prompt above it still goes to the JSON reader, which rejects
    // it.
    if (!has("\n{\n") && !has("\n{\"")) return Format::csv;
  }
  constexpr std::string_view kKind = "\"WeftSnapshot\"";
  const bool is_snapshot = has(kKind) || text.find(kKind) != std::string_view::npos;
  return is_snapshot ? Format::snapshot : Format::manifests;
}

StateSnapshot state_of(const Snapshot& snapshot, Scenario& scenario) {
  StateSnapshot state =
      decode_state(snapshot.list, snapshot.weft, snapshot.taken_at, {}, scenario.notes);
  if (count_claims_as_gpus(state)) {
    scenario.notes.emplace_back(
        "GPUs that are offered through DRA are simulated as plain GPUs, and claims as plain "
        "requests.");
  }
  return state;
}

// A Node written by hand gets what the API server and the kubelet would fill in.
NodeSpec read_node(Json object) {
  constexpr std::int64_t kKubeletsPods = 110;
  NodeSpec node = decode_node(object);
  if (node.name.empty()) throw BadInput("it needs metadata.name");
  if (!object["status"]["allocatable"]) {
    node.allocatable = decode_resources(object["status"]["capacity"], node.vendor);
  }
  if (node.allocatable == Resources()) throw BadInput("it needs status.allocatable");
  if (node.allocatable.pods == 0) node.allocatable.pods = kKubeletsPods;
  node.labels.emplace(kHostnameLabel, node.name);
  return node;
}

void read_node_manifests(std::string_view text, Scenario& scenario) {
  if (text.size() > 16U << 20) throw BadInput("it is over the limit of 16 MiB for manifests");
  for (const ManifestObject& object : read_manifest_objects(text)) {
    in_context(fmt::format("the object at line {}", object.line), [&] {
      const Json root = object.json.root();
      // The items of a NodeList have no kind.
      if (!root["kind"] || root["kind"].text() == "Node") scenario.nodes.push_back(read_node(root));
    });
  }
}

// If the nodes came from a snapshot, the parts of it that are needed to read the jobs.
struct NodesSource {
  std::optional<Snapshot> snapshot;
  std::optional<std::vector<PodSpec>> pods;  // Set if the same snapshot supplies the jobs.
};

NodesSource read_nodes(const Inputs& inputs, Scenario& scenario) {
  NodesSource source;
  const std::string_view text = inputs.nodes.text;
  const Format format = format_of(text);
  if (format == Format::csv) read_node_list(text, scenario);
  if (format == Format::manifests) read_node_manifests(text, scenario);
  if (format == Format::snapshot) {
    StateSnapshot state = state_of(source.snapshot.emplace(text), scenario);
    if (inputs.jobs.text == text) source.pods = state.pods;
    scenario.epoch = state.as_of;
    scenario.nodes = std::move(state.nodes);
    scenario.residents = std::move(state.pods);
    if (!inputs.settings) scenario.settings = std::move(state.settings);
  }
  if (scenario.nodes.empty()) throw BadInput("it has no nodes");
  if (scenario.nodes.size() > kMaxNodes) throw BadInput("the limit is {} nodes", kMaxNodes);
  std::set<std::string_view> names;
  for (const NodeSpec& node : scenario.nodes) {
    if (!names.insert(node.name).second) {
      throw BadInput("node {} is listed twice", quote(node.name));
    }
    if (!node.topology_error.empty()) {
      scenario.notes.push_back(fmt::format(
          "The topology of node {} is invalid, so its GPUs are treated as interchangeable: {}",
          quote(node.name), node.topology_error));
    }
  }
  std::erase_if(scenario.residents, [&](const PodSpec& pod) {
    return pod.finished || pod.terminating || !names.contains(pod.node);
  });
  return source;
}

// Returns the pod as it was when it was created, but with no controller to replace it.
PodSpec as_new(PodSpec pod) {
  Membership& membership = pod.membership;
  if (membership.queue.name.empty()) membership.queue = {pod.terms.queue, /*is_foreign=*/true};
  membership.controller.clear();
  membership.owner_unseen = false;
  pod.terms.queue.clear();
  return {.ref = std::move(pod.ref),
          .priority = pod.priority,
          .may_preempt = pod.may_preempt,
          .grace = pod.grace,
          .created = pod.created,
          .request = std::move(pod.request),
          .membership = std::move(membership),
          .terms = std::move(pod.terms),
          .invalid = std::move(pod.invalid)};
}

// The clock starts when the oldest pod was created. Each pod runs until its runtime limit.
void group_into_jobs(std::vector<PodSpec> pods, Scenario& scenario) {
  if (pods.size() > kMaxPods) throw BadInput("the limit is {} pods", kMaxPods);
  std::vector<std::pair<Time, std::size_t>> by_age;
  by_age.reserve(pods.size());
  for (const PodSpec& pod : pods) by_age.emplace_back(pod.created, by_age.size());
  std::ranges::sort(by_age);
  std::map<std::string, std::size_t> gangs;
  for (const auto& [created, index] : by_age) {
    PodSpec pod = as_new(std::move(pods[index]));
    const std::string& gang = pod.membership.gang;
    const std::string name = pod.ref.ns + '/' + (gang.empty() ? pod.ref.name : gang);
    std::size_t place = scenario.jobs.size();
    if (!gang.empty()) place = gangs.try_emplace(name, place).first->second;
    if (place == scenario.jobs.size()) scenario.jobs.push_back({name, created - by_age[0].first});
    Job& job = scenario.jobs[place];
    job.gpu_parts += least_gpu_parts(pod.request.resources, pod.request.isolation);
    const Duration length = pod.terms.runtime.value_or(kForEver);
    job.members.push_back({std::move(pod), length});
  }
}

void read_snapshot_jobs(std::vector<PodSpec> pods, Scenario& scenario) {
  std::erase_if(pods,
                [](const PodSpec& pod) { return !pod.ours || pod.finished || pod.terminating; });
  std::set<std::string_view> uids;
  for (const PodSpec& pod : pods) uids.insert(pod.ref.uid);
  std::erase_if(scenario.residents, [&](const PodSpec& pod) { return uids.contains(pod.ref.uid); });
  group_into_jobs(std::move(pods), scenario);
}

void read_job_manifests(std::string_view text, const std::optional<Snapshot>& snapshot,
                        Scenario& scenario) {
  const ListObjects empty = [](std::string_view collection, const auto&) {
    return collection == collections::kPriorities;
  };
  Manifests manifests =
      read_manifests(text, {.cluster = snapshot ? snapshot->list : empty,
                            .scheduler_name = snapshot ? snapshot->weft.scheduler : "weft",
                            .default_namespace = "default",
                            .now = scenario.epoch});
  scenario.notes.insert(scenario.notes.end(), manifests.notes.begin(), manifests.notes.end());
  group_into_jobs(std::move(manifests.pods), scenario);
}

// Drops the levels that no node has, since every placement would look optimal at such a level.
void drop_absent_levels(Scenario& scenario) {
  std::erase_if(scenario.settings.levels, [&](const Level& level) {
    const auto has_it = [&](const NodeSpec& node) { return node.labels.contains(level.label); };
    if (std::ranges::any_of(scenario.nodes, has_it)) return false;
    scenario.notes.push_back(
        fmt::format("No node has the level {}, so it is left out.", quote(level.name)));
    return true;
  });
}

}  // namespace

Scenario read_scenario(const Inputs& inputs) {
  Scenario scenario{.mode = inputs.mode.value_or(Mode::replay),
                    .settings = inputs.settings.value_or(Settings())};
  NodesSource source = in_context(inputs.nodes.name, [&] { return read_nodes(inputs, scenario); });
  drop_absent_levels(scenario);
  for (const AddedNodes& each : inputs.added_nodes) {
    scenario.additions.push_back(
        in_context("--add-nodes", [&] { return add_nodes(each, scenario); }));
  }
  in_context(inputs.jobs.name, [&] {
    const std::string_view text = inputs.jobs.text;
    const TraceOptions options{inputs.mode, format_of(inputs.nodes.text) == Format::csv};
    switch (format_of(text)) {
      case Format::csv: read_trace(text, options, scenario); break;
      case Format::manifests: read_job_manifests(text, source.snapshot, scenario); break;
      case Format::snapshot:
        if (!source.pods) source.pods = state_of(Snapshot(text), scenario).pods;
        read_snapshot_jobs(*std::move(source.pods), scenario);
        break;
    }
  });
  for (PodSpec& pod : scenario.residents) {
    pod.ours = false;
    pod.membership = {};
    pod.terms = {};
  }
  if (scenario.jobs.empty()) scenario.notes.push_back(inputs.jobs.name + " has no jobs.");
  if (!scenario.residents.empty()) {
    scenario.notes.push_back(fmt::format(
        "The capacity used by {} in the snapshot stays allocated for the whole simulation.",
        count_of(std::ssize(scenario.residents), "running pod")));
  }
  return scenario;
}

}  // namespace weft::sim
