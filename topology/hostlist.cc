#include "topology/hostlist.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"

namespace weft {
namespace {

// That of a Kubernetes node.
constexpr std::size_t kLongestHostName = 253;

void check_name_count(std::size_t count, std::size_t most) {
  if (count > most) {
    throw BadInput("there are more names than the limit of {} in all", kMaxHostNames);
  }
}

// Expands what stands between two brackets. A number keeps the width of its range's first.
std::vector<std::string> expand_ranges(std::string_view ranges, std::size_t most) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = parse_integer(ends.front());
    const auto last = parse_integer(ends.back());
    if (ends.size() > 2 || !first || !last || *first > *last || range.size() > 32 ||
        range.find_first_not_of("0123456789-") != std::string_view::npos) {
      throw BadInput("{} is not a number or a rising range, such as 01-16", quote(range));
    }
    const auto more = static_cast<std::size_t>(*last - *first);
    check_name_count(numbers.size() + more + 1, most);
    for (std::size_t i = 0; i <= more; ++i) {
      numbers.push_back(
          fmt::format("{:0{}}", static_cast<std::size_t>(*first) + i, ends.front().size()));
    }
  }
  return numbers;
}

// Replaces each name with one for each suffix.
void append_each(std::vector<std::string>& names, const std::vector<std::string>& suffixes,
                 std::size_t most) {
  check_name_count(names.size() * suffixes.size(), most);
  std::vector<std::string> longer;
  longer.reserve(names.size() * suffixes.size());
  for (const std::string& name : names) {
    for (const std::string& suffix : suffixes) {
      if (longer.emplace_back(name + suffix).size() > kLongestHostName) {
        throw BadInput("{} is longer than {} characters", quote(longer.back()), kLongestHostName);
      }
    }
  }
  names = std::move(longer);
}

// Removes the first item from `rest`, with the comma after it, and returns its names.
std::vector<std::string> expand_first_item(std::string_view& rest, std::size_t most) {
  std::vector<std::string> names = {""};
  for (;;) {
    const std::size_t stop = std::min(rest.find_first_of(",[]"), rest.size());
    if (stop > 0) append_each(names, {std::string(rest.substr(0, stop))}, most);
    rest.remove_prefix(stop);
    if (rest.empty()) return names;
    if (rest.front() == ',') {
      rest.remove_prefix(1);
      return names;
    }
    const std::size_t close = rest.find(']');
    if (close == 0 || close == std::string_view::npos) throw BadInput("its brackets do not match");
    append_each(names, expand_ranges(rest.substr(1, close - 1), most), most);
    rest.remove_prefix(close + 1);
  }
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view expression, std::size_t most) {
  std::vector<std::string> all;
  while (!expression.empty()) {
    for (std::string& name : expand_first_item(expression, most - all.size())) {
      if (!name.empty()) all.push_back(std::move(name));
    }
  }
  return all;
}

}  // namespace weft
