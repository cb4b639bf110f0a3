// Reads JSON and keys by the paths of codec/workloads/conventions.h.
#pragma once

#include <string>

#include "base/json.h"
#include "codec/workloads/conventions.h"
#include "placement/model/membership.h"

namespace weft {

// The cap on counts. It is above every limit on pods, so a capped count is still rejected, and it
// is small enough that the product of two counts fits in an int.
inline constexpr int kMostCounted = 2 * kMaxGangSize;
inline constexpr int kMaxCompletions = 1 << 30;
inline constexpr std::size_t kMaxRoles = 1024;

Json follow(Json from, std::string_view paths);
std::string text_at(Json from, std::string_view paths);
int count_at(Json from, std::string_view paths, int fallback);
// Clamps a count to the range from 0 to kMaxCompletions.
int cap_completions(std::int64_t count);

// One item of a list or a map.
struct Item {
  std::string name;
  Json json;
  std::string field;  // Its path, such as "spec.tasks[1]", for messages.

  // Throws BadInput, naming the item's field at `path`.
  [[noreturn]] void refuse(std::string_view path, std::string_view problem) const;
  // Like `count_at`, but it refuses a negative number.
  int minimum_at(std::string_view path, int fallback) const;
  // Reads the required and the preferred topology level that `fields` lead to.
  void read_topology(const Fields& fields, Role& role) const;
};
// Throws BadInput if there are more than kMaxRoles.
std::vector<Item> list_items(Json object, const Items& where);

// Adds each field that is set, under its key.
void read_fields(Json from, const Fields& fields, Labels& keys);

// Returns the value of the first key in `alternatives` ("a|b") that exists.
std::string first_of(const Labels& keys, std::string_view alternatives);

}  // namespace weft
