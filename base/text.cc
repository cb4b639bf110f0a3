#include "base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "base/abseil.h"

namespace weft {
namespace {

// Two letters that have changed places are one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced =
          last[j] + (equal_ignoring_case(a.substr(i, 1), b.substr(j, 1)) ? 0 : 1);
      row[j + 1] = std::min({replaced, last[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j]) {
        row[j + 1] = std::min(row[j + 1], before_last[j - 1] + 1);
      }
    }
  }
  return row.back();
}

struct Character {
  std::uint32_t code = 0;
  std::size_t bytes = 0;  // 0 where the text is not UTF-8.
};

Character first_character(std::string_view text) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(text.data());
  std::size_t bytes = 0;
  UChar32 code = 0;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // ICU's macro narrows without casts.
  U8_NEXT(start, bytes, text.size(), code);    // NOLINT(bugprone-inc-dec-in-conditions)
#pragma GCC diagnostic pop
  if (code < 0) return {};
  return {static_cast<std::uint32_t>(code), bytes};
}

// Those that steer a terminal, break a line, or reorder or hide the text around them. The joiners
// U+200C and U+200D are part of ordinary spelling in some scripts.
bool is_control(std::uint32_t code) {
  static constexpr auto kRanges = std::to_array<std::pair<std::uint32_t, std::uint32_t>>({
      {0x7F, 0x9F},
      {0x061C, 0x061C},
      {0x200B, 0x200B},
      {0x200E, 0x200F},
      {0x2028, 0x202E},
      {0x2060, 0x2069},
      {0xFEFF, 0xFEFF},
  });
  if (code < 0x7F) return code < 0x20;
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

}  // namespace

std::string_view trim(std::string_view text) {
  return from_absl(absl::StripAsciiWhitespace(to_absl(text)));
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(to_absl(text), separator)) {
    parts.push_back(from_absl(part));
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return absl::StrJoin(parts, to_absl(separator));
}

std::string to_lower(std::string_view text) { return absl::AsciiStrToLower(to_absl(text)); }
std::string to_upper(std::string_view text) { return absl::AsciiStrToUpper(to_absl(text)); }

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase(to_absl(a), to_absl(b));
}

// Names that differ only in leading zeros go in the order of their bytes.
bool NaturalOrder::operator()(std::string_view a, std::string_view b) const {
  const auto take_number = [](std::string_view& text) {
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const auto order = take_number(left) <=> take_number(right);
      if (order != 0) return order < 0;
    } else if (left.front() == right.front()) {
      left.remove_prefix(1);
      right.remove_prefix(1);
    } else {
      return left < right;
    }
  }
  return left.empty() && right.empty() ? a < b : left.empty();
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string_view clip(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && U8_IS_TRAIL(text[limit])) --limit;
  return text.substr(0, limit);
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (bytes > 0 && !is_control(code)) {
      out += text.substr(0, bytes);
    } else if (bytes > 1) {
      out += fmt::format("\\u{:04x}", code);
    } else {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return out;
}

std::string quote(std::string_view text) {
  const std::string_view shown = clip(text, 64);
  return fmt::format("\"{}{}\"", printable(shown), shown.size() < text.size() ? "..." : "");
}

std::string count_of(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string_view> nearest_word(std::string_view word,
                                             std::span<const std::string_view> known) {
  constexpr std::size_t kMostSlips = 2;
  const auto distance = [&](std::string_view other) {
    const std::size_t at_least =
        std::max(word.size(), other.size()) - std::min(word.size(), other.size());
    return at_least > kMostSlips ? at_least : edit_distance(clip(word, 64), other);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const bool near =
      nearest != known.end() && distance(*nearest) <= std::min(kMostSlips, word.size() / 3);
  return near ? std::optional(*nearest) : std::nullopt;
}

std::string suggest(std::string_view word, std::span<const std::string_view> known) {
  if (const auto near = nearest_word(word, known)) {
    return fmt::format("did you mean {}?", quote(*near));
  }
  const std::vector<std::string> all(known.begin(), known.end());
  return "expected one of " + join(all, ", ");
}

std::string normalize_text(std::string_view text) {
  return absl::StrReplaceAll(to_absl(text),
                             {{"\r\r\n", "\n"},  // A terminal's capture, saved again on Windows.
                              {"\r\n", "\n"},
                              {"\r", "\n"},
                              {"\uFEFF", ""},     // Byte order mark, as in files that were joined.
                              {"\u200B", ""},     // Zero-width space.
                              {"\u00A0", " "},    // No-break space.
                              {"\u202F", " "}});  // Narrow no-break space.
}

std::string without_code_fence(const std::string& text) {
  constexpr std::string_view kFence = "```";
  if (!trim(text).starts_with(kFence) || !trim(text).ends_with("\n```")) return text;
  const std::size_t opening = text.find(kFence);
  const std::size_t body = text.find('\n', opening);
  return text.substr(0, opening) + text.substr(body, text.rfind(kFence) - body);
}

}  // namespace weft
