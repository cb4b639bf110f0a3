#include "codec/settings/settings_files.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/yaml/entry.h"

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

}  // namespace

void SettingsFiles::add(const std::string& name, std::string_view text) {
  for (const Entry& root : reader_.parse(text, name)) {
    reader_.attempt(name, [&] { add_document(name, root); });
  }
}

void SettingsFiles::add_document(const std::string& file, const Entry& root) {
  const Entry kind = member(root, "kind");
  if (!is_there(kind)) {
    SettingsPart part{.source = {.name = file}};
    reader_.read(root, file, part);
    parts_.emplace(file, std::move(part));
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
    parts_.emplace(source.ref.name, std::move(part));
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

SettingsFiles::Report SettingsFiles::check() const {
  Report report{reader_.errors, warnings_};
  if (report.errors.size() >= SettingsReader::kMaxErrors) {
    report.errors.push_back(fmt::format("reading stops at {} errors", SettingsReader::kMaxErrors));
  }
  std::vector<const SettingsPart*> parts;
  for (const auto& [name, part] : parts_) parts.push_back(&part);
  if (!report.errors.empty()) return report;
  try {
    if (parts.empty()) {
      throw BadInput("found no settings: expected plain settings, or a ConfigMap with the label {}",
                     keys::kConfig);
    }
    report.settings = merge_settings(parts);
    std::ranges::copy(report.settings->queues->find_warnings(),
                      std::back_inserter(report.warnings));
  } catch (const BadInput& error) {
    report.errors.emplace_back(error.what());
  }
  return report;
}

}  // namespace weft
