#include "codec/settings/accepted_settings.h"

#include "base/errors.h"
#include "base/text.h"
#include "codec/stored/envelope.h"

namespace weft {
namespace {

constexpr int kSavedVersion = 1;
constexpr const char* kSavedKey = "accepted.json";

}  // namespace

std::shared_ptr<const AcceptedSettings::Version> AcceptedSettings::read(SettingsSource source,
                                                                        QuotaKeys quota_keys) {
  Version version{.source = std::move(source)};
  try {
    version.stated.part = read_settings(version.source, quota_keys);
    version.stated.values = list_single_values(version.source);
  } catch (const BadInput& error) {
    version.error = error.what();
  }
  return std::make_shared<Version>(std::move(version));
}

std::vector<const StatedPart*> AcceptedSettings::list_parts(const Versions& versions) {
  std::vector<const StatedPart*> parts;
  for (const auto& [name, version] : versions) {
    if (!version->error.empty()) throw BadInput("{}", version->error);
    parts.push_back(&version->stated);
  }
  return parts;
}

Settings AcceptedSettings::merge(const Versions& versions) {
  return merge_with_sources(list_parts(versions));
}

void AcceptedSettings::upsert(SettingsSource source) {
  source.ref.ns = ns_;
  const std::string name = source.ref.name;
  newest_[name] = read(std::move(source), QuotaKeys::read);
}

bool AcceptedSettings::remove(const std::string& name, const std::string& uid) {
  const auto entry = newest_.find(name);
  if (entry == newest_.end() || entry->second->source.ref.uid != uid) return false;
  newest_.erase(entry);
  return true;
}

std::string AcceptedSettings::accept(const std::set<std::string>& edited) {
  Versions versions = in_force_;
  for (const std::string& name : edited) {
    versions.erase(name);
    if (newest_.contains(name)) versions[name] = newest_[name];
  }
  try {
    merge(versions);
  } catch (const BadInput& error) {
    return error.what();
  }
  in_force_ = std::move(versions);
  return "";
}

// Edits can depend on each other, as when a queue moves to another ConfigMap. So this tries all the
// edits together, then each one alone, then all but one. Returns the error for each rejected edit,
// by ConfigMap name.
std::map<std::string, std::string> AcceptedSettings::accept_valid_edits() {
  std::map<std::string, std::string> refusals;
  std::set<std::string> edited;
  for (const auto& [name, version] : in_force_) {
    if (!newest_.contains(name)) edited.insert(name);
  }
  for (const auto& [name, version] : newest_) {
    if (!version->error.empty()) {
      refusals[name] = version->error;
    } else if (!in_force_.contains(name) || in_force_[name] != version) {
      edited.insert(name);
    }
  }
  if (accept(edited).empty()) return refusals;

  while (std::erase_if(edited, [&](const std::string& name) { return accept({name}).empty(); }) >
         0) {
  }
  for (const std::string& left_out : std::set(edited)) {
    std::set<std::string> others = edited;
    others.erase(left_out);
    if (!accept(others).empty()) continue;
    edited = {left_out};
    break;
  }
  for (const std::string& name : edited) refusals[name] = accept({name});
  return refusals;
}

AcceptedSettings::Outcome AcceptedSettings::settle() {
  const std::map<std::string, std::string> refusals = accept_valid_edits();
  Outcome outcome{.settings = merge(in_force_), .all_valid = refusals.empty()};
  std::set<std::string> told;
  const std::vector<std::string> queue_warnings = outcome.settings.queues->find_warnings();
  const auto tell = [&](const ObjectRef& source, std::string reason, std::string text) {
    if (const auto& key = *told.insert(source.uid + text).first; told_.contains(key)) return;
    outcome.events.push_back({Event::About::config_map, ns_, source.name, source.uid, true,
                              std::move(reason), std::move(text)});
  };
  for (const auto& [name, why] : refusals) {
    const bool is_deleted = !newest_.contains(name);
    std::string_view consequence = "None of this ConfigMap's settings are in effect";
    if (in_force_.contains(name)) {
      consequence =
          is_deleted ? "This ConfigMap was deleted, but stays in effect because others depend on it"
                     : "The edit was rejected, and the last valid version stays in effect";
    }
    tell((is_deleted ? in_force_ : newest_)[name]->source.ref, "InvalidSettings",
         fmt::format("{}: {}", consequence, why));
  }
  for (const auto& [name, version] : in_force_) {
    std::vector<std::string> warnings;
    std::ranges::copy_if(queue_warnings, std::back_inserter(warnings),
                         [&name = name](const std::string& each) {
                           return each.starts_with(fmt::format("ConfigMap {}: ", name));
                         });
    if (!warnings.empty()) tell(version->source.ref, "IgnoredSettings", join(warnings, "; "));
  }
  // The author of either ConfigMap may be the one who is surprised.
  for (const ReplacedValue& each : find_replaced_values(list_parts(in_force_))) {
    tell(each.loser, "IgnoredSettings", each.text);
    if (each.winner.name != each.loser.name) tell(each.winner, "IgnoredSettings", each.text);
  }
  told_ = std::move(told);
  return outcome;
}

std::vector<SettingsSource> AcceptedSettings::list_in_force() const {
  std::vector<SettingsSource> sources;
  sources.reserve(in_force_.size());
  for (const auto& [name, version] : in_force_) sources.push_back(version->source);
  return sources;
}

std::string AcceptedSettings::save(const std::string& name) const {
  std::map<std::string, Documents> documents;
  for (const auto& [each, version] : in_force_) documents[each] = version->source.documents;
  const JsonValue saved = {{"version", kSavedVersion}, {"configMaps", documents}};
  return to_text(
      make_config_map({{"name", name}, {"namespace", ns_}}, {{kSavedKey, to_text(saved)}}));
}

void AcceptedSettings::restore(Json config_map) {
  const JsonDocument saved(config_map["data"][kSavedKey].text());
  check_version(saved.root(), kSavedVersion);
  const auto restore_with = [&](QuotaKeys quota_keys) {
    Versions versions;
    for (const auto& [name, documents] : saved.root()["configMaps"].members()) {
      SettingsSource source{{ns_, std::string(name)}};
      for (const auto& [key, text] : documents.members()) {
        source.documents.emplace(key, text.text());
      }
      versions[std::string(name)] = read(std::move(source), quota_keys);
    }
    merge(versions);
    in_force_ = std::move(versions);
  };
  try {
    restore_with(QuotaKeys::read);
  } catch (const BadInput&) {
    restore_with(QuotaKeys::skip);
  }
}

}  // namespace weft
