#include "codec/k8s/terms.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/duration.h"
#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "quota/amounts.h"

namespace weft {
namespace {

constexpr int kRecordVersion = 1;

// Returns nullopt for a missing or invalid value, since a pod's owner can overwrite these values.
template <typename Parse>
auto read_if_valid(Json text, const Parse& parse) -> std::optional<decltype(parse(""))> {
  try {
    if (!text.text().empty()) return parse(text.text());
  } catch (const BadInput&) {
    return std::nullopt;
  }
  return std::nullopt;
}

Json find_condition(Json status, std::string_view type) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

PreemptionRecord parse_preemption_record(std::string_view text) {
  const JsonDocument document(text);
  if (document.root()["version"].integer() != kRecordVersion) throw BadInput("unsupported version");
  PreemptionRecord record{.victims = document.root()["victims"].strings(),
                          .is_move = document.root()["moves"].flag(),
                          .idle_victims = document.root()["idleVictims"].integer()};
  for (const auto& [node, gpus] : document.root()["gpus"].members()) {
    record.parts_by_node.emplace(node,
                                 std::llround(std::clamp(gpus.number(), 0.0, 65536.0) * kWholeGpu));
  }
  return record;
}

}  // namespace

Duration parse_runtime(std::string_view text) {
  const Duration runtime = parse_duration(text);
  if (runtime < 1s) {
    throw BadInput("{} is less than a second; for no limit, leave it out", quote(text));
  }
  return runtime;
}

std::string parse_cost_center(std::string_view text) {
  const auto is_control = [](char c) { return std::iscntrl(static_cast<unsigned char>(c)) != 0; };
  if (text.size() > 63 || std::ranges::any_of(text, is_control)) {
    throw BadInput("{} is not printable text of at most 63 bytes", quote(text));
  }
  return std::string(text);
}

std::string spell_preemptible(const Terms& terms) {
  if (terms.scavenger) return "always";
  return terms.preemptible ? "" : "false";
}

Labels encode_terms(const Terms& terms) {
  const bool is_recorded = !terms.queue.empty();
  return {{std::string(keys::kBoundQueue), terms.queue},
          {std::string(keys::kBoundAt), is_recorded ? format_time(terms.bound_at) : ""},
          {std::string(keys::kBoundRuntime), terms.runtime ? format_duration(*terms.runtime) : ""},
          {std::string(keys::kBoundCostCenter), terms.cost_center},
          {std::string(keys::kBoundPreemptible), spell_preemptible(terms)}};
}

bool is_start_confirmed(Json pod) {
  const Json condition = find_condition(pod["status"], "PodScheduled");
  return condition["status"].text() == "True" && condition["lastTransitionTime"];
}

Terms decode_terms(Json pod) {
  const Json annotations = pod["metadata"]["annotations"];
  const Json condition = find_condition(pod["status"], "PodScheduled");
  const std::optional<Time> scheduled = read_if_valid(condition["lastTransitionTime"], parse_time);
  const auto created = read_if_valid(pod["metadata"]["creationTimestamp"], parse_time);
  Terms terms{.bound_at = scheduled.value_or(created.value_or(Time()))};
  terms.queue = annotations[keys::kBoundQueue].text();
  if (terms.queue.empty()) return terms;
  const bool is_confirmed = scheduled && is_start_confirmed(pod);
  const std::optional<Time> recorded = read_if_valid(annotations[keys::kBoundAt], parse_time);
  if (recorded && (!is_confirmed || std::chrono::abs(*recorded - *scheduled) <= kClockTolerance)) {
    terms.bound_at = *recorded;
  }
  terms.runtime = read_if_valid(annotations[keys::kBoundRuntime], parse_runtime);
  terms.cost_center =
      read_if_valid(annotations[keys::kBoundCostCenter], parse_cost_center).value_or("");
  terms.preemptible = annotations[keys::kBoundPreemptible].text() != "false";
  terms.scavenger = annotations[keys::kBoundPreemptible].text() == "always";
  return terms;
}

std::string encode_preemption_record(std::string_view uid,
                                     const std::optional<PreemptionRecord>& record) {
  JsonValue condition = {{"type", keys::kPreemptionCondition}};
  if (record) {
    JsonValue gpus = JsonValue::object();
    for (const auto& [node, parts] : record->parts_by_node) gpus[node] = to_gpus(parts);
    condition["status"] = "True";
    condition["reason"] = "Preempting";
    JsonValue message = {{"version", kRecordVersion}, {"gpus", gpus}, {"victims", record->victims}};
    if (record->is_move) message["moves"] = true;
    if (record->idle_victims > 0) message["idleVictims"] = record->idle_victims;
    condition["message"] = to_text(message);
  } else {
    condition["$patch"] = "delete";
  }
  return to_text({{"metadata", {{"uid", uid}}},
                  {"status", {{"conditions", JsonValue::array({std::move(condition)})}}}});
}

std::optional<PreemptionRecord> decode_preemption_record(Json status) {
  const Json condition = find_condition(status, keys::kPreemptionCondition);
  if (!condition) return std::nullopt;
  return read_if_valid(condition["message"], parse_preemption_record).value_or(PreemptionRecord());
}

}  // namespace weft
