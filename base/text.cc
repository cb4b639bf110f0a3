#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <numeric>
#include <utility>

namespace weft {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Two letters that have changed places are one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::vector<std::size_t> before_last = std::exchange(last, row);
    row[0] = i + 1;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = last[j] + (lower(a[i]) == lower(b[j]) ? 0 : 1);
      row[j + 1] = std::min({replaced, last[j + 1] + 1, row[j] + 1});
      if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j]) {
        row[j + 1] = std::min(row[j + 1], before_last[j - 1] + 1);
      }
    }
  }
  return row.back();
}

void append_utf8(std::string& out, std::uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  constexpr std::array<std::uint32_t, 4> kLeadBits = {0x00, 0xC0, 0xE0, 0xF0};
  const unsigned trailing = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  out += static_cast<char>(kLeadBits.at(trailing) | code >> (6 * trailing));
  for (unsigned i = trailing; i-- > 0;) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

std::string utf16_to_utf8(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if (code >= 0xD800 && code < 0xDC00 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    append_utf8(out, code);
  }
  return out;
}

struct Character {
  std::uint32_t code = 0;
  std::size_t bytes = 0;  // 0 where the text is not UTF-8.
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  const auto bytes = static_cast<std::size_t>(std::countl_one(lead));
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return {};
  std::uint32_t code = lead & (0x7FU >> bytes);
  for (const char c : text.substr(1, bytes - 1)) {
    if ((c & 0xC0) != 0x80) return {};
    code = code << 6 | (static_cast<unsigned char>(c) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  if (code < kLeast.at(bytes) || code > 0x10FFFF || is_surrogate) return {};
  return {code, bytes};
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

std::string to_utf8(std::string_view bytes) {
  const bool has_two = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (has_two && bytes[0] != 0 && bytes[1] == 0)) {
    return utf16_to_utf8(bytes, /*big_endian=*/false);
  }
  if (bytes.starts_with("\xFE\xFF") || (has_two && bytes[0] == 0 && bytes[1] != 0)) {
    return utf16_to_utf8(bytes, /*big_endian=*/true);
  }
  return std::string(bytes);
}

// Copied from a chat or a wiki with the lines of backticks around it. The lines keep their numbers.
void drop_code_fence(std::string& text) {
  constexpr std::string_view kFence = "```";
  const std::string_view whole = trim(text);
  const std::size_t first_end = whole.find('\n');
  if (!whole.starts_with(kFence) || !whole.ends_with("\n```")) return;
  if (whole.substr(0, first_end).find_first_of(" \t") != std::string_view::npos) return;
  const auto start = static_cast<std::size_t>(whole.data() - text.data());
  text.resize(start + whole.size() - kFence.size());
  text.erase(start, first_end);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string to_lower(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), lower);
  return out;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string_view clip(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && (static_cast<unsigned char>(text[limit]) & 0xC0) == 0x80) --limit;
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

std::string normalize_text(std::string_view bytes) {
  struct Replacement {
    std::string_view from, to;
  };
  static constexpr auto kReplacements = std::to_array<Replacement>({
      {"\r\r\n", "\n"},  // A terminal's capture, saved again on Windows.
      {"\r\n", "\n"},
      {"\r", "\n"},
      {"\uFEFF", ""},   // Byte order mark.
      {"\u200B", ""},   // Zero-width space.
      {"\u00A0", " "},  // No-break space.
      {"\u202F", " "},  // Narrow no-break space.
  });
  const std::string utf8 = to_utf8(bytes);
  std::string out;
  out.reserve(utf8.size());
  for (std::string_view rest = utf8; !rest.empty();) {
    const auto* special =
        std::ranges::find_if(rest, [](char c) { return c == '\r' || (c & 0x80) != 0; });
    out.append(rest.begin(), special);
    rest = {special, rest.end()};
    if (rest.empty()) break;
    const auto* match = std::ranges::find_if(
        kReplacements, [&](const Replacement& each) { return rest.starts_with(each.from); });
    const bool plain = match == kReplacements.end();
    out += plain ? rest.substr(0, 1) : match->to;
    rest.remove_prefix(plain ? 1 : match->from.size());
  }
  drop_code_fence(out);
  return out;
}

}  // namespace weft
