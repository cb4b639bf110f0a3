// Small string tools. Returned views point into the argument. Letter case is ASCII's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// The order in which people expect names: numbers within them go by value, so r2 is before r10.
struct NaturalOrder {
  bool operator()(std::string_view a, std::string_view b) const;

  // For paths and other sequences of names.
  template <std::ranges::range Names>
    requires std::convertible_to<std::ranges::range_value_t<Names>, std::string_view>
  bool operator()(const Names& a, const Names& b) const {
    return std::ranges::lexicographical_compare(a, b, *this);
  }
};

// The whole of `text` as a decimal number.
std::optional<std::int64_t> parse_integer(std::string_view text);

// At most `limit` bytes, not cut inside a UTF-8 character.
std::string_view clip(std::string_view text, std::size_t limit);

// With control characters spelled out, so that a terminal shows them rather than obeys them.
std::string printable(std::string_view text);

// Someone's text for use in a message: printable, short, and in quotes.
std::string quote(std::string_view text);

// "1 GPU", "2 GPUs".
std::string count_of(std::int64_t count, std::string_view noun);

// The one of `known` that differs from `word` by at most a typo.
std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known);

// `did you mean "x"?` if one of `known` differs from `word` by a typo, else the whole list.
std::string suggest(std::string_view word, std::span<const std::string_view> known);

// UTF-8 text as an editor or a browser left it, with lines ended by "\n", no-break spaces made
// ordinary, and zero-width spaces and byte order marks removed.
std::string normalize_text(std::string_view text);

// Normalized text without the Markdown code fence around it, if any. The lines keep their numbers.
// Version 1 of the settings and of the topology annotation allows that fence.
std::string without_code_fence(const std::string& text);

}  // namespace weft
