#include "codec/settings_book.h"

#include "base/errors.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace weft {
namespace {

constexpr int kSavedVersion = 1;
constexpr const char* kSavedKey = "accepted.json";

std::vector<std::string> merge_documents(const Documents& documents, Settings& settings) {
  std::vector<std::string> warnings;
  for (const auto& entry : documents) {
    const std::string context = "key " + quote(entry.first);
    for (const std::string& warning :
         in_context(context, [&] { return merge_settings(entry.second, settings); })) {
      warnings.push_back(fmt::format("{}: {}", context, warning));
    }
  }
  return warnings;
}

}  // namespace

void SettingsBook::upsert(SettingsSource source) {
  const std::string name = source.name;
  newest_[name] = std::move(source);
}

bool SettingsBook::remove(const std::string& name, const std::string& uid) {
  const auto entry = newest_.find(name);
  if (entry == newest_.end() || entry->second.uid != uid) return false;
  newest_.erase(entry);
  return true;
}

SettingsBook::Outcome SettingsBook::settle() {
  Outcome outcome;
  std::map<std::string, Documents> in_force;
  std::set<std::string> told;
  for (const auto& entry : newest_) {
    const SettingsSource& source = entry.second;
    const auto tell = [&](std::string reason, std::string text) {
      if (const auto& key = *told.insert(source.uid + text).first; told_.contains(key)) return;
      outcome.notices.push_back({.about = Notice::About::config_map,
                                 .ns = ns_,
                                 .name = source.name,
                                 .uid = source.uid,
                                 .reason = std::move(reason),
                                 .text = std::move(text)});
    };
    const auto accept = [&](const Documents& documents) {
      Settings merged = outcome.settings;
      const std::vector<std::string> warnings = merge_documents(documents, merged);
      outcome.settings = std::move(merged);
      in_force[source.name] = documents;
      if (!warnings.empty()) tell("IgnoredSettings", join(warnings, "; "));
    };
    try {
      accept(source.documents);
    } catch (const BadInput& error) {
      outcome.all_valid = false;
      try {
        if (in_force_.contains(source.name)) accept(in_force_[source.name]);
      } catch (const BadInput& older) {
        tell("InvalidSettings",
             fmt::format("Its last good version no longer applies either: {}", older.what()));
      }
      tell("InvalidSettings",
           fmt::format("{}: {}",
                       in_force.contains(source.name)
                           ? "The edit is refused, and the last good version stays in force"
                           : "None of this ConfigMap is in force",
                       error.what()));
    }
  }
  in_force_ = std::move(in_force);
  told_ = std::move(told);
  return outcome;
}

std::string SettingsBook::save(const std::string& name) const {
  const JsonValue saved = {{"version", kSavedVersion}, {"configMaps", in_force_}};
  return to_text({{"apiVersion", "v1"},
                  {"kind", "ConfigMap"},
                  {"metadata", {{"name", name}, {"namespace", ns_}}},
                  {"data", {{kSavedKey, to_text(saved)}}}});
}

void SettingsBook::restore(Json config_map) {
  const JsonDocument saved(config_map["data"][kSavedKey].text());
  if (const auto version = saved.root()["version"].integer(); version != kSavedVersion) {
    throw BadInput("it has version {}, and this weft reads version {}", version, kSavedVersion);
  }
  for (const auto& [name, documents] : saved.root()["configMaps"].members()) {
    Documents& restored = in_force_[std::string(name)];
    for (const auto& [key, text] : documents.members()) restored[std::string(key)] = text.text();
  }
}

}  // namespace weft
