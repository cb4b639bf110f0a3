#include "codec/yaml/entry.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"

namespace weft {
namespace {

// JSON escapes an emoji as two halves, "\ud83d\ude00", which YAML does not allow.
std::string join_surrogate_pairs(std::string_view text) {
  constexpr std::size_t kPairBytes = 12;
  const auto is_half = [](std::string_view escape, std::string_view third_digits) {
    return escape.starts_with("\\ud") && third_digits.find(escape[3]) != std::string_view::npos &&
           std::isxdigit(static_cast<unsigned char>(escape[4])) != 0 &&
           std::isxdigit(static_cast<unsigned char>(escape[5])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    const std::string_view pair = text.substr(at, kPairBytes);
    const std::string lower = to_lower(pair);
    if (pair.size() == kPairBytes && is_half(lower, "89ab") && is_half(lower.substr(6), "cdef")) {
      const JsonDocument character('"' + lower + '"');
      out.append(text.substr(0, at)).append(character.root().text());
      text.remove_prefix(at + kPairBytes);
    } else {
      out += text.substr(0, at + 2);
      text.remove_prefix(std::min(at + 2, text.size()));
    }
  }
  return out.append(text);
}

std::vector<Entry> load(const std::string& text, YamlAllowance& allowance) {
  allowance.spend_on(text);
  std::vector<Entry> documents;
  for (const YAML::Node& root : YAML::LoadAll(text)) {
    documents.push_back({"", root.Mark().line + 1, root});
  }
  return documents;
}

}  // namespace

void Entry::refuse(std::string_view why) const {
  throw BadInput("line {}: {}{}{}", line, printable(clip(key, 64)), key.empty() ? "" : ": ", why);
}

void Entry::require_key_among(std::span<const std::string_view> known) const {
  if (std::ranges::count(known, key) == 0) refuse("unknown key; " + suggest(key, known));
}

std::string Entry::text() const {
  if (!value.IsScalar()) refuse(value.IsNull() ? "it has no value" : "expected text");
  return value.Scalar();
}

bool Entry::flag() const {
  bool answer = false;
  if (!YAML::convert<bool>::decode(value, answer)) refuse("expected true or false");
  return answer;
}

Duration Entry::duration() const { return read_with(parse_duration); }

double Entry::number(double most) const {
  if (!value.IsScalar()) refuse("expected a number");
  const std::string written(trim(value.Scalar()));
  double number = 0;
  const char* end = written.data() + written.size();
  if (const auto read = std::from_chars(written.data(), end, number);
      read.ec != std::errc() || read.ptr != end) {
    refuse(fmt::format("{} is not a plain number, such as 2.5", quote(written)));
  }
  if (number < 0) refuse(fmt::format("{} is negative", quote(written)));
  if (!(number <= most)) {
    refuse(fmt::format("{} is over the limit of {:.0f}", quote(written), most));
  }
  return number;
}

std::vector<Entry> Entry::items(std::size_t most) const {
  if (!value.IsNull() && !value.IsSequence()) refuse("expected a list");
  if (value.size() > most) refuse(fmt::format("the limit is {} entries", most));
  std::vector<Entry> out;
  const std::string name(clip(key, 64));
  for (const YAML::Node& item : value) out.push_back({name, item.Mark().line + 1, item});
  return out;
}

std::vector<Entry> Entry::members(std::span<const std::string_view> known, int depth) const {
  constexpr int kMaxMerges = 8;
  if (!value.IsNull() && !value.IsMap()) refuse("expected keys with values, such as `key: value`");
  std::vector<Entry> out;
  std::set<std::string> seen;
  std::vector<Entry> merged;
  for (const auto& member : value) {
    if (member.first.Scalar() == "<<") {
      merged.push_back({"<<", member.first.Mark().line + 1, member.second});
      continue;
    }
    const Entry& entry =
        out.emplace_back(Entry{member.first.Scalar(), member.first.Mark().line + 1, member.second});
    if (!seen.insert(entry.key).second) entry.refuse("given twice");
    if (!known.empty()) entry.require_key_among(known);
  }
  // YAML's merge key, from one map. Its own keys win.
  for (const Entry& base : merged) {
    if (depth == kMaxMerges || merged.size() > 1) {
      base.refuse("merges are nested too deep, or given twice");
    }
    for (const Entry& entry : base.members(known, depth + 1)) {
      if (seen.insert(entry.key).second) out.push_back(entry);
    }
  }
  return out;
}

std::string decode_base64(const std::string& text) {
  // yaml-cpp reads outside its table at a byte over 127, and gives nothing for other faults.
  const bool is_ascii = std::ranges::none_of(text, [](char c) { return (c & 0x80) != 0; });
  const auto bytes = is_ascii ? YAML::DecodeBase64(text) : std::vector<unsigned char>();
  if (bytes.empty() && !trim(text).empty()) throw BadInput("{} is not base64", quote(text));
  return {bytes.begin(), bytes.end()};
}

std::vector<Entry> parse_yaml(std::string_view bytes, YamlAllowance& allowance) {
  const std::string text = normalize_text(bytes);
  try {
    const YamlAllowance before = allowance;
    try {
      return load(text, allowance);
    } catch (const YAML::Exception& error) {
      if (!error.msg.starts_with(YAML::ErrorMsg::INVALID_UNICODE)) throw;
    }
    allowance = before;
    return load(join_surrogate_pairs(text), allowance);
  } catch (const YAML::Exception& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto at = static_cast<std::size_t>(std::max(error.mark.line, 0));
    const std::string_view line = at < lines.size() ? lines[at] : "";
    std::string_view hint;
    if (line.starts_with('\t')) hint = "; indent with spaces, not tabs";
    if (line.find("GPU0") != std::string_view::npos) {
      hint =
          "; a pasted matrix needs a first line that is indented no deeper than its rows, such as "
          "the command";
    }
    throw BadInput("line {}: not valid YAML: {}{}", at + 1, printable(clip(error.msg, 200)), hint);
  }
}

}  // namespace weft
