#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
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
  const auto distance = [&](std::string_view other) {
    return edit_distance(clip(word, 64), other);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const bool near =
      nearest != known.end() && distance(*nearest) <= std::min<std::size_t>(2, word.size() / 3);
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
    const auto* match = std::ranges::find_if(
        kReplacements, [&](const Replacement& each) { return rest.starts_with(each.from); });
    const bool plain = match == kReplacements.end();
    out += plain ? rest.substr(0, 1) : match->to;
    rest.remove_prefix(plain ? 1 : match->from.size());
  }
  return out;
}

}  // namespace weft
