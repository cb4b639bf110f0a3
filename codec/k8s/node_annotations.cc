#include "codec/k8s/node_annotations.h"

#include <algorithm>

#include "base/errors.h"
#include "base/json.h"
#include "base/json_writer.h"

namespace weft {
namespace {

constexpr int kAnnotationVersion = 1;

JsonDocument parse_annotation(std::string_view text) {
  JsonDocument document(text);
  if (document.root()["version"].integer() != kAnnotationVersion) {
    throw BadInput("its format version is not supported");
  }
  return document;
}

std::int64_t decode_total(Json pod, std::string_view key) {
  constexpr std::int64_t kLargest = 1'000'000'000'000'000;
  const std::int64_t total = pod[key].integer();
  if (total < 0 || total > kLargest) throw BadInput("{}: {} is out of range", key, total);
  return total;
}

}  // namespace

std::string encode_holdings(const std::map<std::string, Holding>& holdings) {
  JsonValue pods = JsonValue::object();
  for (const auto& [uid, holding] : holdings) {
    pods[uid]["gpus"] = holding.cards.to_string();
    if (!holding.slices.empty()) pods[uid]["slices"] = holding.slices_text();
  }
  return to_text({{"version", kAnnotationVersion}, {"pods", std::move(pods)}});
}

std::map<std::string, Holding> decode_holdings(std::string_view text) {
  const JsonDocument document = parse_annotation(text);
  std::map<std::string, Holding> holdings;
  for (const auto& [uid, held] : document.root()["pods"].members()) {
    holdings.emplace(uid, Holding::parse(held["gpus"].text(), held["slices"].text()));
  }
  return holdings;
}

std::string encode_utilization(const UtilizationReport& report) {
  JsonValue json = {{"version", kAnnotationVersion}, {"asOf", format_time(report.as_of)}};
  if (report.answers != Time()) json["answers"] = format_time(report.answers);
  JsonValue& pods = json["pods"] = JsonValue::object();
  for (const auto& [uid, pod] : report.pods) {
    pods[uid] = {{"idleSeconds", pod.totals.idle_time / 1s}, {"joules", pod.totals.joules}};
    if (pod.is_idle()) pods[uid]["idleSince"] = format_time(pod.idle_since);
  }
  return to_text(json);
}

UtilizationReport decode_utilization(std::string_view text) {
  const JsonDocument document = parse_annotation(text);
  const Json root = document.root();
  UtilizationReport report{.as_of = parse_time(root["asOf"].text())};
  if (root["answers"]) report.answers = parse_time(root["answers"].text());
  for (const auto& [uid, pod] : root["pods"].members()) {
    report.pods[std::string(uid)] = {
        pod["idleSince"] ? std::min(parse_time(pod["idleSince"].text()), report.as_of) : kNever,
        {decode_total(pod, "idleSeconds") * 1s, decode_total(pod, "joules")}};
  }
  return report;
}

std::string encode_mig_change(const MigChange& change) {
  JsonValue json = {{"version", kAnnotationVersion}, {"from", change.from}, {"to", change.to}};
  for (const auto& [layout, at] : change.failures) json["failures"][layout] = format_time(at);
  return to_text(json);
}

MigChange decode_mig_change(std::string_view text) {
  const JsonDocument document = parse_annotation(text);
  MigChange change{document.root()["from"].string(), document.root()["to"].string()};
  if (change.from.empty() != change.to.empty()) throw BadInput("it needs both `from` and `to`");
  for (const auto& [layout, at] : document.root()["failures"].members()) {
    change.failures.emplace(layout, parse_time(at.text()));
  }
  return change;
}

}  // namespace weft
