#include "codec/workloads/paths.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "codec/workloads/gang_keys.h"

namespace weft {

Json follow(Json from, std::string_view paths) {
  if (paths.empty()) return {};
  if (paths == ".") return from;
  for (const std::string_view path : split(paths, '|')) {
    Json at = from;
    for (const std::string_view step : split(path, '.')) {
      const std::vector<Json> items = step == "0" ? at.items() : std::vector{at[step]};
      at = items.empty() ? Json() : items.front();
    }
    if (at) return at;
  }
  return {};
}

std::string text_at(Json from, std::string_view paths) {
  const Json value = follow(from, paths);
  return value.is_text() || !value ? value.string() : value.dump();
}

int cap_completions(std::int64_t count) {
  return static_cast<int>(std::clamp<std::int64_t>(count, 0, kMaxCompletions));
}

int count_at(Json from, std::string_view paths, int fallback) {
  return static_cast<int>(
      std::clamp<std::int64_t>(follow(from, paths).integer(fallback), 0, kMostCounted));
}

void Item::refuse(std::string_view path, std::string_view problem) const {
  throw BadInput("{}{}: {}", field, path == "." ? "" : fmt::format(".{}", path), problem);
}

int Item::minimum_at(std::string_view path, int fallback) const {
  if (follow(json, path).integer() < 0) refuse(path, "it is negative");
  return count_at(json, path, fallback);
}

void Item::read_topology(const Fields& fields, Role& role) const {
  Labels keys;
  read_fields(json, fields, keys);
  GangKeys reader;
  reader.add(keys);
  const Layout layout = reader.layout();
  role.required = layout.required;
  role.preferred = layout.preferred;
  for (LevelName* level : {&role.required, &role.preferred}) {
    const auto source = std::ranges::find(fields, level->key, &Fields::value_type::first);
    if (source != fields.end()) {
      level->key = field + '.' + std::string(split(source->second, '|')[0]);
    }
  }
}

std::vector<Item> list_items(Json object, const Items& where) {
  std::vector<Item> items;
  const auto add = [&](std::string name, Json json, std::string_view suffix) {
    if (items.size() == kMaxRoles) {
      throw BadInput("{}: the limit is {} roles", where.path, kMaxRoles);
    }
    items.push_back({std::move(name), json, fmt::format("{}{}", where.path, suffix)});
  };
  const Json json = follow(object, where.path);
  if (where.form == Items::map) {
    for (const auto& [name, each] : json.members()) {
      add(std::string(name), each, '.' + printable(name));
    }
  } else if (where.form == Items::list) {
    for (const Json each : json.items()) {
      add(text_at(each, where.name), each, fmt::format("[{}]", items.size()));
    }
  } else if (json) {
    add(std::string(where.name), json, "");
  }
  return items;
}

void read_fields(Json from, const Fields& fields, Labels& keys) {
  for (const auto& [key, path] : fields) {
    // These kinds use a minimum of 0 to mean that it is not set.
    if (const std::string value = text_at(from, path); !value.empty() && value != "0") {
      keys.emplace(key, value);
    }
  }
}

std::string first_of(const Labels& keys, std::string_view alternatives) {
  for (const std::string_view key : split(alternatives, '|')) {
    if (const auto found = keys.find(key); found != keys.end()) return found->second;
  }
  return "";
}

}  // namespace weft
