#include "sim/pod_columns.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/quantity.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/k8s/pod.h"
#include "codec/workloads/membership.h"

namespace weft::sim {
namespace {

// Reads "NAME=VALUE|NAME=VALUE".
Labels parse_pairs(std::string_view cell) {
  Labels pairs;
  for (const std::string_view entry : split(cell, '|')) {
    if (trim(entry).empty()) continue;
    const std::size_t sign = entry.find('=');
    const std::string_view name = trim(entry.substr(0, sign));
    if (sign == std::string_view::npos || name.empty()) {
      throw BadInput("{} is not of the form NAME=VALUE", quote(entry));
    }
    const std::string_view value = trim(entry.substr(sign + 1));
    // The value of the pod key `parallelism` is the only one that has pairs of its own.
    if (value.find('=') != std::string_view::npos && !name.ends_with("parallelism")) {
      throw BadInput("{} has several entries; join them with \"|\"", quote(entry));
    }
    if (!pairs.emplace(name, value).second) throw BadInput("{} is given twice", quote(name));
  }
  return pairs;
}

Labels parse_limits(std::string_view cell, std::int64_t gpus) {
  Labels limits = parse_pairs(cell);
  for (const auto& entry : limits) {
    const std::string& name = entry.first;
    const std::int64_t amount =
        in_context(quote(name), [&] { return parse_quantity(entry.second); });
    if (amount < 0) throw BadInput("{} is negative", quote(name));
    if ((name == keys::kNvidiaGpu || name == keys::kAmdGpu) && amount != gpus) {
      throw BadInput("{} is {}, but num_gpu gives each pod {}", name, amount, gpus);
    }
  }
  if (!limits.contains(keys::kAmdGpu)) limits.emplace(keys::kNvidiaGpu, std::to_string(gpus));
  return limits;
}

// Reads entries of the form KEY[=VALUE][:EFFECT], where the key "*" is any key.
JsonValue parse_tolerations(std::string_view cell) {
  constexpr auto kEffects =
      std::to_array<std::string_view>({"NoSchedule", "PreferNoSchedule", "NoExecute"});
  JsonValue tolerations = JsonValue::array();
  for (const std::string_view entry : split(cell, '|')) {
    if (trim(entry).empty()) continue;
    const std::vector<std::string_view> halves = split(entry, ':');
    const std::vector<std::string_view> sides = split(halves.front(), '=');
    if (halves.size() > 2 || sides.size() > 2 || trim(sides.front()).empty()) {
      throw BadInput("{} is not of the form KEY=VALUE:EFFECT", quote(entry));
    }
    const std::string_view key = trim(sides.front());
    const std::string_view effect = halves.size() == 2 ? trim(halves.back()) : "";
    if (!effect.empty() && std::ranges::count(kEffects, effect) == 0) {
      throw BadInput("{} is not an effect; {}", quote(effect), suggest(effect, kEffects));
    }
    tolerations.push_back({{"key", key == "*" ? "" : key},
                           {"operator", sides.size() == 2 ? "Equal" : "Exists"},
                           {"value", sides.size() == 2 ? trim(sides.back()) : ""},
                           {"effect", effect}});
  }
  return tolerations;
}

Labels parse_annotations(std::string_view cell) {
  static const std::map<std::string_view, std::string_view> columns = {
      {"gang", "gang_id"},
      {"gang-size", "min_pods"},
      {"max-runtime", "max_runtime"},
      {"queue", "queue"}};
  Labels annotations;
  for (const auto& [key, value] : parse_pairs(cell)) {
    const std::string word = key.substr(key.starts_with(keys::kPrefix) ? keys::kPrefix.size() : 0);
    if (columns.contains(word)) {
      throw BadInput("{} belongs in the column {}", word, columns.at(word));
    }
    annotations.emplace(std::string(keys::kPrefix) + word, value);
  }
  return annotations;
}

}  // namespace

PodColumns::PodColumns(const Csv& csv, std::vector<std::string>& notes)
    : csv_(csv),
      resources_(csv.find_extension("resources", notes)),
      node_selector_(csv.find_extension("node_selector", notes)),
      tolerations_(csv.find_extension("tolerations", notes)),
      pod_keys_(csv.find_extension("pod_keys", notes)) {}

PodSpec PodColumns::read(std::int64_t gpus) const {
  const auto is_empty = [&](Csv::Column column) { return csv_.text(column).empty(); };
  if (std::ranges::all_of(std::array{resources_, node_selector_, tolerations_, pod_keys_},
                          is_empty)) {
    return {.request = {.resources = {.gpus = gpus}}};
  }
  const auto parse = [&](Csv::Column column, const auto& parse_cell) {
    return csv_.in_column(column, [&] { return JsonValue(parse_cell(csv_.text(column))); });
  };
  JsonValue pod;
  pod["metadata"]["annotations"] = parse(pod_keys_, parse_annotations);
  JsonValue& spec = pod["spec"];
  spec["schedulerName"] = "weft";
  spec["nodeSelector"] = parse(node_selector_, parse_pairs);
  spec["tolerations"] = parse(tolerations_, parse_tolerations);
  spec["containers"][0]["resources"]["limits"] =
      parse(resources_, [&](std::string_view cell) { return parse_limits(cell, gpus); });

  const JsonDocument document(to_text(pod));
  PodSpec decoded = decode_pod(document.root(), "weft");
  resolve_membership(decoded, decode_hints(document.root()),
                     [](auto&, auto&) { return Lookup{Lookup::unavailable}; });
  return decoded;
}

}  // namespace weft::sim
