#include "codec/k8s/pod.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/dra.h"
#include "codec/k8s/effective_request.h"
#include "codec/k8s/fields.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/pod_rules.h"
#include "codec/k8s/scale_up.h"
#include "codec/k8s/terms.h"

namespace weft {
namespace {

Json find_key(Json metadata, std::string_view key) {
  const Json annotation = metadata["annotations"][key];
  return annotation ? annotation : metadata["labels"][key];
}

Locality parse_locality(std::string_view text) {
  // A label value cannot contain a comma, so '.', '_', '-' and spaces are separators too.
  std::string words = to_lower(text);
  std::ranges::replace_if(
      words, [](char c) { return c == '.' || c == '_' || c == '-' || c == ' '; }, ',');
  Locality locality;
  for (const std::string_view part : split(words, ',')) {
    const std::string_view word = trim(part);
    if (word == "nvlink") {
      locality.nvlink = true;
    } else if (word == "numa") {
      locality.numa = true;
    } else if (word == "nic") {
      locality.nic = true;
    } else if (!word.empty()) {
      constexpr auto kKnown = std::to_array<std::string_view>({"nvlink", "numa", "nic"});
      throw BadInput("{} is not understood; {}", quote(text), suggest(word, kKnown));
    }
  }
  return locality;
}

NodeRules decode_rules(Json spec) {
  NodeRules rules{.selector = decode_labels(spec["nodeSelector"])};
  const Json affinity = spec["affinity"]["nodeAffinity"];
  if (const Json required = affinity["requiredDuringSchedulingIgnoredDuringExecution"]) {
    rules.required.push_back(decode_node_selector(required));
  }
  for (const Json each : affinity["preferredDuringSchedulingIgnoredDuringExecution"].items()) {
    const auto weight = std::clamp<std::int64_t>(each["weight"].integer(), 0, 100);
    rules.preferred.push_back({static_cast<int>(weight), decode_node_term(each["preference"])});
  }
  for (const Json each : spec["tolerations"].items()) {
    // Lt and Gt are assumed to tolerate any value. kube-scheduler's own filter does the exact
    // check.
    const std::string_view op = each["operator"].text();
    rules.tolerations.push_back({.key = each["key"].string(),
                                 .effect = each["effect"].string(),
                                 .value = each["value"].string(),
                                 .any_value = !op.empty() && op != "Equal"});
  }
  return rules;
}

void decode_parked(Json status, PodSpec& out) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() != "PodScheduled" ||
        condition["reason"].text() != "Unschedulable") {
      continue;
    }
    const bool is_wefts =
        condition["message"].text().find(keys::kSignature) != std::string_view::npos;
    out.parked = is_wefts ? Parked::by_weft : Parked::in_tree;
  }
}

Disruption decode_disruption(Json status) {
  constexpr auto kReasons = std::to_array<std::pair<std::string_view, Disruption>>(
      {{"PreemptionByScheduler", Disruption::scheduler},
       {"EvictionByEvictionAPI", Disruption::eviction_api},
       {"DeletionByTaintManager", Disruption::taint_manager},
       {"DeletionByPodGC", Disruption::pod_gc},
       {"TerminationByKubelet", Disruption::kubelet}});
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() != "DisruptionTarget" || condition["status"].text() != "True") {
      continue;
    }
    for (const auto& [reason, disruption] : kReasons) {
      if (condition["reason"].text() == reason) return disruption;
    }
  }
  return Disruption::none;
}

// A pod gets the larger of its total GPU percent and its total GPU memory. That is enough for all
// its containers only if each container that requests one also requests the other.
void refuse_mixed_shares(Json pod, const Resources& wanted) {
  if (wanted.other(kGpuPercent) == 0 || wanted.other(kGpuMemoryGib) == 0) return;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Json container : pod["spec"][list].items()) {
      const Json limits = container["resources"]["limits"];
      if ((decode_amount(limits[kGpuPercent]) > 0) == (decode_amount(limits[kGpuMemoryGib]) > 0)) {
        continue;
      }
      throw BadInput("{}: container {} must request both this and {}, because the pod uses both",
                     kGpuPercent, quote(container["name"].text()), kGpuMemoryGib);
    }
  }
}

Time decode_running_since(Json status) {
  if (status["containerStatuses"].items().empty()) return {};
  Time since = kNever;
  for (const Json container : status["containerStatuses"].items()) {
    // A snapshot of an earlier release has no states.
    if (!container["state"]) return {};
    const Json started = container["state"]["running"]["startedAt"];
    if (!started.text().empty()) since = std::min(since, parse_time(started.text()));
  }
  return since;
}

void decode_pending(Json pod, PodSpec& out) {
  const Json annotations = pod["metadata"]["annotations"];
  for (const Json gate : pod["spec"]["schedulingGates"].items()) {
    const std::string_view name = gate["name"].text();
    if (name == keys::kAdmissionGate) {
      out.awaits_admission = true;
    } else if (nearest_word(name, {&keys::kAdmissionGate, 1})) {
      out.invalid = fmt::format("{}: no such scheduling gate; did you mean {}?", printable(name),
                                keys::kAdmissionGate);
    } else {
      out.gated = true;
    }
  }
  out.nominated_node = pod["status"]["nominatedNodeName"].text();
  decode_parked(pod["status"], out);
  out.scale_up = decode_scale_up_mark(annotations);
  out.has_binding_annotations = std::ranges::any_of(
      std::array{keys::kGpus, keys::kNics, keys::kNuma, keys::kSlices, keys::kBoundGang,
                 keys::kStart, keys::kBoundRuntime, keys::kBoundCostCenter,
                 keys::kBoundPreemptible},
      [&](std::string_view key) { return static_cast<bool>(annotations[key]); });
}

// Decodes the pod's placement constraints. Bound pods need them too, so that weft can tell on which
// other nodes they could run.
void decode_constraints(Json pod, PodSpec& out) {
  const Json metadata = pod["metadata"];
  out.request.rules = decode_rules(pod["spec"]);
  try {
    out.request.locality = in_context(keys::kRequireLocality, [&] {
      return parse_locality(find_key(metadata, keys::kRequireLocality).text());
    });
    refuse_mixed_shares(pod, out.request.resources);
    if (out.request.resources.other(keys::kAmdGpu) > 0) {
      throw BadInput("the pod cannot request both {} and {}", keys::kNvidiaGpu, keys::kAmdGpu);
    }
  } catch (const BadInput& error) {
    out.invalid = error.what();
  }
}

}  // namespace

Request decode_request(Json pod) {
  Request request = decode_effective_request(pod);
  request.rules = decode_rules(pod["spec"]);
  return request;
}

PodSpec decode_pod(Json pod, std::string_view scheduler_name) {
  const Json metadata = pod["metadata"];
  const Json spec = pod["spec"];
  const std::string_view phase = pod["status"]["phase"].text();
  PodSpec out{
      .ref = {metadata["uid"].string(), metadata["namespace"].string(), metadata["name"].string()},
      .version = metadata["resourceVersion"].string(),
      .ours = spec["schedulerName"].text() == scheduler_name,
      .is_starting = phase == "Pending" && !spec["nodeName"].text().empty(),
      .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
      .finished = phase == "Succeeded" || phase == "Failed",
      .succeeded = phase == "Succeeded",
      .priority = static_cast<std::int32_t>(spec["priority"].integer()),
      .request = decode_effective_request(pod),
      .node = spec["nodeName"].string(),
  };
  if (const Json created = metadata["creationTimestamp"]) out.created = parse_time(created.text());
  if (const Json end = metadata["deletionTimestamp"]) out.gone_by = parse_time(end.text());
  out.may_preempt = spec["preemptionPolicy"].text() != "Never";
  // Whoever deletes a pod may give it another grace period than its own.
  const std::int64_t grace = metadata["deletionGracePeriodSeconds"].integer(
      spec["terminationGracePeriodSeconds"].integer(30));
  out.grace = std::chrono::seconds(std::clamp<std::int64_t>(grace, 0, 1 << 30));
  out.membership.labels = decode_labels(metadata["labels"]);
  out.pod_rules = decode_pod_rules(pod);
  out.claims = decode_claim_refs(pod);
  if (out.ours) {
    out.preemption_record = decode_preemption_record(pod["status"]);
    decode_constraints(pod, out);
    out.is_counted_by_job =
        metadata["annotations"][keys::kUntracked] ||
        std::ranges::count(metadata["finalizers"].strings(), keys::kJobTracking) > 0;
  }
  if (!out.node.empty()) {
    out.start_id = metadata["annotations"][keys::kStart].text();
    out.terms = decode_terms(pod);
    out.is_start_confirmed = is_start_confirmed(pod);
    if (out.ours) out.disruption = decode_disruption(pod["status"]);
    out.running_since = decode_running_since(pod["status"]);
    out.is_unready = std::ranges::any_of(pod["status"]["conditions"].items(), [](Json condition) {
      return condition["type"].text() == "Ready" && condition["status"].text() != "True";
    });
    Holding holding = Holding::parse(metadata["annotations"][keys::kGpus].text(),
                                     metadata["annotations"][keys::kSlices].text());
    out.gpus = holding.cards;
    out.slices = std::move(holding.slices);
  } else if (out.ours) {
    decode_pending(pod, out);
  }
  return out;
}

}  // namespace weft
