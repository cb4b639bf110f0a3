#include "codec/settings/settings_files.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"
#include "codec/k8s/keys.h"

namespace weft {
namespace {

constexpr std::size_t kMaxItems = 4096;
constexpr std::size_t kMaxNameBytes = 253;

// Returns a null entry if `key` is absent or `map` is not a map, so that calls can be chained.
Entry member(const Entry& map, std::string_view key) {
  for (const Entry& entry : map.value.IsMap() ? map.members() : std::vector<Entry>()) {
    if (entry.key == key) return entry;
  }
  return {std::string(key), 0, YAML::Node()};
}

bool is_there(const Entry& entry) { return entry.line > 0; }

bool has_config_label(const Entry& metadata) {
  const Entry labels = member(metadata, "labels");
  if (is_there(member(labels, keys::kConfig))) return true;
  for (const Entry& label : labels.value.IsMap() ? labels.members() : std::vector<Entry>()) {
    if (nearest_word(label.key, {&keys::kConfig, 1})) {
      label.refuse(fmt::format("weft will not read this; did you mean {}?", keys::kConfig));
    }
  }
  return false;
}

// No key at the top of the chart's values is also a key of the settings.
bool is_helm_values(const Entry& root) {
  constexpr auto kValuesKeys = std::to_array<std::string_view>({"settings",
                                                                "schedulerName",
                                                                "image",
                                                                "imagePullSecrets",
                                                                "global",
                                                                "commonLabels",
                                                                "serviceAccount",
                                                                "rbac",
                                                                "logLevel",
                                                                "editJobs",
                                                                "history",
                                                                "admissionPolicies",
                                                                "priorityClasses",
                                                                "scheduler",
                                                                "kubeScheduler",
                                                                "extender",
                                                                "grpc",
                                                                "tls",
                                                                "agent",
                                                                "monitoring",
                                                                "serviceMonitor",
                                                                "prometheusRule",
                                                                "dashboards",
                                                                "networkPolicy"});
  return std::ranges::any_of(kValuesKeys,
                             [&](std::string_view key) { return is_there(member(root, key)); });
}

StatedPart read_plain(SettingsReader& reader, const Entry& root, const std::string& file) {
  StatedPart stated{.part = {.source = {.name = file}}};
  reader.read(root, file, stated.part);
  if (reader.errors.empty()) stated.values = list_single_values(root, file);
  return stated;
}

}  // namespace

void SettingsFiles::add(const std::string& name, std::string_view text) {
  for (const Entry& root : reader_.parse(text, name)) {
    reader_.attempt(name, [&] { add_document(name, root); });
  }
}

void SettingsFiles::add_document(const std::string& file, const Entry& root) {
  const Entry kind = member(root, "kind");
  if (!is_there(kind)) {
    if (is_helm_values(root)) {
      add_helm_values(file, root);
    } else {
      parts_.emplace(file, read_plain(reader_, root, file));
    }
    return;
  }
  const bool is_list = kind.text().ends_with("List");
  for (const Entry& object : is_list ? member(root, "items").items(kMaxItems) : std::vector{root}) {
    const Entry its_kind = member(object, "kind");
    if (is_there(its_kind) ? its_kind.text() == "ConfigMap" : kind.text() == "ConfigMapList") {
      reader_.attempt(file, [&] { add_config_map(file, object); });
    }
  }
}

void SettingsFiles::add_config_map(const std::string& file, const Entry& object) {
  const Entry metadata = member(object, "metadata");
  const Entry name = member(metadata, "name");
  if (!is_there(name)) object.refuse("a ConfigMap needs metadata.name");
  SettingsSource source{{.name = printable(name.text())}};
  if (source.ref.name.size() > kMaxNameBytes) {
    name.refuse(fmt::format("the limit is {} bytes", kMaxNameBytes));
  }
  for (const Entry& entry : member(object, "data").members()) {
    if (!entry.value.IsScalar()) {
      entry.refuse("expected text: write `|` after it, and indent the settings below");
    }
    source.documents[entry.key] = entry.text();
    source.places[entry.key] = fmt::format(" (at line {} of {})", entry.line, file);
  }
  for (const Entry& entry : member(object, "binaryData").members()) {
    source.documents[entry.key] = decode_text(entry.read_with(decode_base64));
  }
  if (source.documents.empty()) {
    warnings_.push_back(fmt::format("{}: ConfigMap {} has no data", file, source.ref.name));
  }
  const bool is_labelled = has_config_label(metadata);
  std::vector<std::string>& errors = reader_.errors;
  const std::size_t earlier_errors = errors.size();
  SettingsPart part = reader_.read(source);
  if (errors.size() == earlier_errors) {
    // If two ConfigMaps have the same name, the last one wins, as with `kubectl apply`.
    parts_.erase(source.ref.name);
    parts_.emplace(source.ref.name, StatedPart{std::move(part), list_single_values(source)});
    config_maps_.insert(source.ref.name);
  } else if (is_labelled) {
    for (std::string& error : std::span(errors).subspan(earlier_errors)) {
      error.insert(0, file + ": ");
    }
  } else {
    // A ConfigMap without the label may belong to another program, so this is only a warning.
    warnings_.push_back(fmt::format("{}: skipped: {}", file, errors[earlier_errors]));
    errors.resize(earlier_errors);
  }
  if (!is_labelled) {
    warnings_.push_back(fmt::format("{}: ConfigMap {} lacks the label {}, so weft will not read it",
                                    file, source.ref.name, keys::kConfig));
  }
}

// As with `helm -f a -f b`, a later file's key replaces an earlier one's, unless it is a map.
void SettingsFiles::add_helm_values(const std::string& file, const Entry& root) {
  static constexpr std::string_view kKey = "settings";
  for (const Entry& entry : root.members()) {
    if (is_settings_key(entry.key)) {
      entry.refuse("in the chart's values, this goes under `settings`");
    }
    if (entry.key != kKey && nearest_word(entry.key, {&kKey, 1})) {
      entry.refuse("unknown key; " + suggest(entry.key, {&kKey, 1}));
    }
  }
  Entry settings = member(root, kKey);
  for (const Entry& entry : settings.members()) {
    for (auto& [earlier_file, earlier] : helm_values_) {
      if (!entry.value.IsMap() && earlier.value.IsMap()) earlier.value.remove(entry.key);
    }
    if (entry.value.IsNull()) settings.value.remove(entry.key);
  }
  helm_values_.emplace_back(file, std::move(settings));
}

void SettingsFiles::add_accepted(const SettingsSource& source) {
  if (!config_maps_.insert(source.ref.name).second) return;
  parts_.emplace(source.ref.name, StatedPart{reader_.read(source), list_single_values(source)});
}

SettingsFiles::Report SettingsFiles::check() const {
  SettingsReader reader = reader_;
  std::vector<StatedPart> of_helm;
  of_helm.reserve(helm_values_.size());
  for (const auto& [file, settings] : helm_values_) {
    of_helm.push_back(read_plain(reader, settings, file));
  }
  Report report{reader.errors, warnings_};
  if (report.errors.size() >= SettingsReader::kMaxErrors) {
    report.errors.push_back(fmt::format("reading stops at {} errors", SettingsReader::kMaxErrors));
  }
  std::vector<const StatedPart*> parts;
  parts.reserve(parts_.size() + of_helm.size());
  for (const auto& [name, part] : parts_) parts.push_back(&part);
  for (const StatedPart& part : of_helm) parts.push_back(&part);
  if (!report.errors.empty()) return report;
  try {
    if (parts.empty()) {
      throw BadInput("found no settings: expected plain settings, or a ConfigMap with the label {}",
                     keys::kConfig);
    }
    report.settings = merge_with_sources(parts);
    std::ranges::copy(report.settings->queues->find_warnings(),
                      std::back_inserter(report.warnings));
    for (ReplacedValue& each : find_replaced_values(parts)) {
      report.warnings.push_back(std::move(each.text));
    }
  } catch (const BadInput& error) {
    report.errors.emplace_back(error.what());
  }
  return report;
}

}  // namespace weft
