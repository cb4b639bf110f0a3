#include "codec/yaml/entry.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "base/abseil.h"
#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"

namespace weft {
namespace {

// JSON escapes an emoji as a surrogate pair, such as "\ud83d\ude00", which YAML does not allow.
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

// Like kubectl, this treats a document that starts with a brace as JSON. Line numbers are
// preserved.
std::string with_json_as_yaml(const std::string& text) {
  return absl::StrJoin(
      absl::StrSplit(text, "---\n"), "---\n", [](std::string* out, absl::string_view part) {
        const std::string_view document = from_absl(part);
        out->append(trim(document).starts_with('{') ? join_surrogate_pairs(document) : document);
      });
}

std::string_view hint_for(std::string_view text, std::string_view line) {
  if (line.find("GPU0") != std::string_view::npos) {
    return "; a pasted matrix needs a first line that is indented no deeper than its rows, such as "
           "the command";
  }
  if (line.starts_with('\t')) return "; indent with spaces, not tabs";
  if (trim(text).starts_with("```")) return "; delete the lines of backticks around it";
  return trim(text).starts_with("//") ? "; a comment starts with #, not //" : "";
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

std::string_view Entry::choice(const std::vector<std::string_view>& choices) const {
  const std::string word = to_lower(text());
  const auto found = std::ranges::find(choices, word);
  if (found == choices.end()) {
    refuse(fmt::format("{} is not understood; {}", quote(text()), suggest(word, choices)));
  }
  return *found;
}

bool Entry::flag() const {
  bool answer = false;
  if (!YAML::convert<bool>::decode(value, answer)) refuse("expected true or false");
  return answer;
}

Duration Entry::duration() const { return read_with(parse_duration); }

Time Entry::time() const { return read_with(parse_written_time); }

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
  // Apply YAML's merge key (<<), which may name only one map. This map's own keys take precedence.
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

std::vector<Entry> parse_yaml(std::string_view saved, YamlAllowance& allowance) {
  const std::string text = with_json_as_yaml(normalize_text(saved));
  try {
    allowance.spend_on(text);
    std::vector<Entry> documents;
    for (const YAML::Node& root : YAML::LoadAll(text)) {
      documents.push_back({"", root.Mark().line + 1, root});
    }
    return documents;
  } catch (const YAML::Exception& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto at = static_cast<std::size_t>(std::max(error.mark.line, 0));
    throw BadInput("line {}: not valid YAML: {}{}", at + 1, printable(clip(error.msg, 200)),
                   hint_for(text, at < lines.size() ? lines[at] : ""));
  }
}

}  // namespace weft
