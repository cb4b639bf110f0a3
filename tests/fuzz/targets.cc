#include "tests/fuzz/targets.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/duration.h"
#include "base/encoding.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "base/quantity.h"
#include "base/text.h"
#include "codec/k8s/extender.h"
#include "codec/k8s/pod.h"
#include "codec/k8s/terms.h"
#include "codec/settings/settings_files.h"
#include "codec/workloads/membership.h"
#include "codec/yaml/to_json.h"
#include "dra/selector.h"
#include "sim/traces.h"
#include "topology/formats.h"
#include "topology/slurm_network.h"

namespace weft::fuzz {
namespace {

void require(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error(fmt::format("broken promise: {}", promise));
}

void require_readable(std::string_view message) {
  constexpr std::size_t kLongest = 2000;
  require(!message.empty() && message.size() <= kLongest && printable(message) == message,
          "a message is one short, printable line: " + printable(message));
}

// For what weft itself wrote, where even a refusal is a find.
auto read_back(const auto& read) {
  try {
    return read();
  } catch (const BadInput& error) {
    throw std::logic_error(fmt::format("weft refuses what it wrote: {}", error.what()));
  }
}

JsonDocument parse_reply(const std::string& text) {
  return read_back([&] { return JsonDocument(text); });
}

void fuzz_topology(std::string_view bytes) {
  const Topology topology = read_topology(bytes);
  const std::string json = write_topology_json(topology);
  const Topology again = read_back([&] { return read_topology_json(json); });
  require(write_topology_json(again) == json, "a topology survives its JSON");
  const std::string drawing = draw_topology(topology);
  for (const std::string_view line : split(drawing, '\n')) {
    require(printable(line) == line, "a drawing is printable");
  }
  require(topology.nics_for(topology.healthy()).size() <= topology.nics.size(),
          "a GPU takes one NIC");
}

void fuzz_slurm(std::string_view bytes) {
  const LabelledNetwork network = label_network(read_slurm_conf(bytes));
  for (const auto& [node, labels] : network.nodes) {
    require(labels.size() == network.levels.size(), "a node has every level's label");
    require(node.find_first_of(" \t\n;&|$`'\"") == std::string::npos, "a name is safe in a shell");
  }
}

void fuzz_selector(std::string_view bytes) {
  static const dra::PublishedDevice device =
      dra::DeviceInterner().publish({.driver = "gpu.nvidia.com",
                                     .attributes = {{"gpu.nvidia.com/type", "gpu"},
                                                    {"gpu.nvidia.com/uuid", "GPU-\xc3\xa9"},
                                                    {"gpu.nvidia.com/index", 3},
                                                    {"gpu.nvidia.com/healthy", true},
                                                    {"gpu.nvidia.com/driverVersion",
                                                     dra::Version::parse("570.1.0-rc.1").value()}},
                                     .capacities = {{"memory", {80'000}}}},
                                    "node");
  const dra::Selector selector(bytes);
  const dra::Match match = selector.evaluate(device);
  require(!match.is_met || match.error.empty(), "an error selects nothing");
  if (!match.error.empty()) require_readable(match.error);
  const dra::Match anonymous = selector.evaluate({device.device});
  require(selector.reads_identifiers() || anonymous.is_met == match.is_met,
          "a selector that reads an identifier says so");
}

void fuzz_quantity(std::string_view bytes) {
  constexpr std::int64_t kFarFromTheCap = std::int64_t{1} << 50;
  const std::int64_t whole = parse_quantity(bytes);
  const std::int64_t milli = read_back([&] { return parse_milli_quantity(bytes); });
  require(parse_quantity(std::to_string(whole)) == whole, "a quantity survives its digits");
  require((whole < 0) == (milli < 0), "both scales have one sign");
  require(std::abs(whole) > kFarFromTheCap || (std::abs(milli) + 999) / 1000 == std::abs(whole),
          "thousandths round up to the whole");
  require_readable(format_bytes(whole));
}

void fuzz_duration(std::string_view bytes) {
  if (bytes.find(':') != std::string_view::npos) {
    const Time time = parse_time(bytes);
    require(read_back([&] { return parse_time(format_time(time)); }) == time,
            "a time survives its text");
    return;
  }
  const Duration duration = parse_duration(bytes);
  require(read_back([&] { return parse_duration(format_duration(duration)); }) == duration,
          "a duration survives its text");
}

// Lines of KEY=VALUE are a pod's annotations, which few mutations of its JSON would reach.
std::string as_pod(std::string_view bytes) {
  if (bytes.starts_with('{')) return std::string(bytes);
  JsonValue pod = {{"spec", {{"schedulerName", "weft"}}}};
  for (const std::string_view line : split(bytes, '\n')) {
    const std::size_t sign = line.find('=');
    if (sign == std::string_view::npos) continue;
    const std::string key(line.substr(0, sign));
    (key == "nodeName" ? pod["spec"] : pod["metadata"]["annotations"])[key] = line.substr(sign + 1);
  }
  return to_text(pod);
}

void check_stored_forms(const PodSpec& pod) {
  if (!pod.node.empty() && !pod.terms.queue.empty()) {
    const JsonDocument bound =
        parse_reply(to_text({{"metadata", {{"annotations", encode_terms(pod.terms)}}}}));
    require(decode_terms(bound.root()) == pod.terms, "terms survive their annotations");
  }
  if (pod.preemption_record) {
    const JsonDocument patch =
        parse_reply(encode_preemption_record("uid", pod.preemption_record.copy()));
    require(decode_preemption_record(patch.root()["status"]) == pod.preemption_record,
            "a claim survives its condition");
  }
}

// The pod's member "owner" stands for whichever object it refers to.
void fuzz_pod(std::string_view bytes) {
  const JsonDocument document(as_pod(bytes));
  const Json root = document.root();
  PodSpec pod = decode_pod(root, "weft");
  check_stored_forms(pod);
  std::map<const Kind*, Owner> owners;
  resolve_membership(pod, decode_hints(root), [&](const Kind& kind, const std::string&) {
    if (!root["owner"]) return Lookup();
    return Lookup{Lookup::found,
                  &owners.emplace(&kind, decode_owner(root["owner"], kind)).first->second};
  });
  if (!pod.invalid.empty()) throw BadInput("{}", pod.invalid);
  const Membership& membership = pod.membership;
  require(membership.minimum >= 0 && membership.minimum <= kMaxGangSize, "a gang has a limit");
  for (const FutureMembers& later : *membership.later) {
    require(later.count >= 0 && later.count <= kMaxGangSize, "so have its later stages");
  }
  for (const Role& role : *membership.roles) {
    require(role.minimum >= 0 && role.min_sub_roles >= 0, "no role's minimum is negative");
  }
  require(std::ranges::is_sorted(membership.layout->groups), "parallel groups nest");
  const Resources& wanted = pod.request.resources;
  require(wanted.gpus >= 0 && wanted.cpu_milli >= 0 && wanted.memory_bytes >= 0,
          "no request is negative");
}

void fuzz_settings(std::string_view bytes) {
  SettingsFiles files;
  files.add("file", bytes);
  const SettingsFiles::Report report = files.check();
  std::ranges::for_each(report.errors, require_readable);
  std::ranges::for_each(report.warnings, require_readable);
  require(report.settings.has_value() == report.errors.empty(), "settings or errors, not both");
  // Manifests share the YAML reader.
  read_manifest_objects(bytes);
  if (!report.settings) throw BadInput("{}", report.errors.front());
  const QueueTree& tree = *report.settings->queues;
  for (const Queue& queue : tree.queues()) {
    require(tree[queue.leaf].leaf == queue.leaf, "a queue's pods are charged to a leaf");
    require(std::ranges::all_of(queue.guarantee, [](auto each) { return each.value_or(0) >= 0; }),
            "no guarantee is negative");
  }
}

void check_filter_replies(const ExtenderArgs& args) {
  const auto passed = [&](const std::string& reply) {
    const JsonDocument document = parse_reply(reply);
    const Json root = document.root();
    return (args.by_name ? root["NodeNames"] : root["Nodes"]["items"]).items().size();
  };
  const std::size_t offered = args.node_names.size();
  require(passed(encode_pass_all(args)) == offered, "all nodes pass");
  require(passed(encode_pass_none(args, "no capacity")) == 0, "no node passes");
  require(offered == 0 || passed(encode_pass_one(args, args.node_names.back())) > 0,
          "the held node passes");
  const JsonDocument scores = parse_reply(encode_scores(args, std::vector<int>(offered)));
  require(scores.root().items().size() == offered, "each node has a score");
}

void fuzz_extender(std::string_view bytes) {
  const JsonDocument document(bytes);
  const Json body = document.root();
  if (body["PodName"]) {
    const std::string path = decode_bind_args(body).pod.path();
    require(std::ranges::count(path, '/') == 1 && path.find_first_of("%?#") == std::string::npos &&
                !path.starts_with('.') && path.find("/.") == std::string::npos,
            "a pod's name cannot leave its place in a URL");
  } else if (body["NodeNameToVictims"] || body["NodeNameToMetaVictims"]) {
    parse_reply(answer_preemption(body, "weft"));
  } else {
    check_filter_replies(decode_extender_args(body, "weft"));
  }
}

void fuzz_trace(std::string_view bytes) {
  sim::Scenario scenario;
  const std::string text = decode_text(std::string(bytes));
  const bool is_of_nodes = to_lower(text).find("sn") != std::string::npos;
  if (is_of_nodes) {
    sim::read_node_list(text, scenario);
  } else {
    sim::read_trace(text, {.shares_by_milli = bytes.size() % 2 == 0}, scenario);
  }
  std::ranges::for_each(scenario.notes, require_readable);
  for (const NodeSpec& node : scenario.nodes) {
    require(!node.name.empty() && std::cmp_less_equal(node.gpu_capacity, kMaxGpusPerNode),
            "a node has a name, and no more GPUs than the limit");
  }
  for (const sim::Job& job : scenario.jobs) {
    require(job.submitted >= 0s && job.gpu_parts >= 0, "no time or demand is negative");
    require(!job.members.empty() && job.members.size() <= kMaxGangSize, "a gang has a limit");
    require(job.members.front().runs_for >= 0s, "no job ends before it starts");
  }
}

constexpr auto kTargets = std::to_array<Target>({
    {"duration", fuzz_duration},
    {"extender", fuzz_extender},
    {"pod", fuzz_pod},
    {"quantity", fuzz_quantity},
    {"selector", fuzz_selector},
    {"settings", fuzz_settings},
    {"slurm", fuzz_slurm},
    {"topology", fuzz_topology},
    {"trace", fuzz_trace},
});

}  // namespace

bool Target::accepts(std::string_view bytes) const {
  try {
    read(bytes);
    return true;
  } catch (const BadInput& error) {
    require_readable(error.what());
    return false;
  }
}

std::span<const Target> targets() { return kTargets; }

}  // namespace weft::fuzz
