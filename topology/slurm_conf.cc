#include "topology/slurm_conf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <map>

#include "base/errors.h"
#include "base/text.h"
#include "topology/hostlist.h"

namespace weft {
namespace {

// weft has no use for the last four, of which three are printed by `scontrol show topology`.
constexpr auto kSlurmKeys =
    std::to_array<std::string_view>({"SwitchName", "BlockName", "BlockSizes", "Nodes", "Switches",
                                     "LinkSpeed", "Level", "BlockIndex", "BlockSize"});

using SlurmPairs = std::map<std::string_view, std::string>;  // By the key as spelled above.

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, line.find('#')));
}

// Slurm allows spaces around the equals sign, and quotes around a value.
SlurmPairs read_pairs(std::string_view line) {
  SlurmPairs pairs;
  while (!(line = trim(line)).empty()) {
    const std::string_view word = line.substr(0, line.find_first_of("= \t"));
    if (equal_ignoring_case(word, "include")) {
      throw BadInput("weft does not follow Include; join the files, as with `cat`");
    }
    line = trim(line.substr(word.size()));
    if (!line.starts_with('=')) throw BadInput("{} is not of the form Key=value", quote(word));
    const auto* key = std::ranges::find_if(
        kSlurmKeys, [&](std::string_view each) { return equal_ignoring_case(each, word); });
    if (key == kSlurmKeys.end()) {
      throw BadInput("{}: unknown key; {}", quote(word), suggest(word, kSlurmKeys));
    }
    line = trim(line.substr(1));
    std::string value(line.substr(0, line.find_first_of(" \t")));
    line.remove_prefix(value.size());
    std::erase(value, '"');
    if (value.find('=') != std::string::npos) throw BadInput("{} has no value", *key);
    if (!pairs.emplace(*key, std::move(value)).second) throw BadInput("{} is given twice", *key);
  }
  return pairs;
}

// Names become label values or name nodes, and are printed in shell commands.
void check_name(std::string_view key, std::string_view name, std::size_t longest) {
  const auto is_alphanumeric = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0;
  };
  const auto is_allowed = [&](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
  };
  if (name.empty() || name.size() > longest || !std::ranges::all_of(name, is_allowed) ||
      !is_alphanumeric(name.front()) || !is_alphanumeric(name.back())) {
    throw BadInput(
        "{}: Kubernetes cannot take the name {}: use at most {} letters, digits, '-', '_' or '.', "
        "and begin and end with a letter or a digit",
        key, quote(name), longest);
  }
}

std::vector<std::size_t> read_block_sizes(std::string_view list) {
  std::vector<std::size_t> sizes;
  for (const std::string_view each : split(list, ',')) {
    const std::int64_t number = parse_integer(each).value_or(0);
    if (number < 1) throw BadInput("BlockSizes: {} is not a number of nodes", quote(each));
    const auto size = static_cast<std::size_t>(number);
    if (!sizes.empty() && (size <= sizes.back() || size % sizes.back() != 0 ||
                           !std::has_single_bit(size / sizes.back()))) {
      throw BadInput("BlockSizes: {} is not {} times a power of two", size, sizes.back());
    }
    sizes.push_back(size);
  }
  return sizes;
}

class SlurmReader {
 public:
  void read_line(std::string_view text, int line) {
    const SlurmPairs pairs = read_pairs(text);
    const auto kinds =
        pairs.count("SwitchName") + pairs.count("BlockName") + pairs.count("BlockSizes");
    if (kinds != 1) throw BadInput("it needs just one of SwitchName, BlockName and BlockSizes");
    if (pairs.contains("SwitchName")) {
      read_switch(pairs, line);
    } else if (pairs.contains("BlockName")) {
      if (pairs.contains("Switches")) throw BadInput("a block has Nodes, and no Switches");
      conf_.blocks.push_back(read_group(pairs, "BlockName", line));
    } else {
      if (!conf_.block_sizes.empty()) throw BadInput("BlockSizes is given twice");
      if (pairs.size() > 1) throw BadInput("BlockSizes needs a line of its own");
      conf_.block_sizes = read_block_sizes(pairs.at("BlockSizes"));
    }
    if (!conf_.switches.empty() && !(conf_.blocks.empty() && conf_.block_sizes.empty())) {
      throw BadInput("a file describes switches or blocks, and this one has both");
    }
  }

  SlurmConf finish() && { return std::move(conf_); }

 private:
  void read_switch(const SlurmPairs& pairs, int line) {
    const SlurmConf::Group& added =
        conf_.switches.emplace_back(read_group(pairs, "SwitchName", line));
    if (!added.nodes.empty() || !added.switches.empty()) return;
    throw BadInput("switch {} needs Nodes or Switches", quote(added.name));
  }

  SlurmConf::Group read_group(const SlurmPairs& pairs, std::string_view key, int line) {
    constexpr std::size_t kLongestLabelValue = 63;
    constexpr std::size_t kLongestNodeName = 253;
    SlurmConf::Group group{line, pairs.at(key), read_list(pairs, "Nodes"),
                           read_list(pairs, "Switches")};
    check_name(key, group.name, kLongestLabelValue);
    if (const auto [first, is_new] = lines_.emplace(group.name, line); !is_new) {
      throw BadInput("{} is defined twice, first on line {}", quote(group.name), first->second);
    }
    for (std::string& node : group.nodes) {
      check_name("Nodes", node, kLongestNodeName);
      node = to_lower(node);
    }
    return group;
  }

  std::vector<std::string> read_list(const SlurmPairs& pairs, std::string_view key) {
    const auto list = pairs.find(key);
    if (list == pairs.end() || list->second == "(null)") return {};
    std::vector<std::string> names =
        in_context(key, [&] { return expand_hostlist(list->second, kMaxHostNames - names_); });
    names_ += names.size();
    return names;
  }

  SlurmConf conf_;
  std::map<std::string, int> lines_;  // Of each switch or block.
  std::size_t names_ = 0;
};

}  // namespace

bool is_slurm_conf(std::string_view text) {
  const std::string lower = to_lower(normalize_text(text));
  return std::ranges::any_of(split(lower, '\n'), [](std::string_view whole) {
    const std::string_view line = without_comment(whole);
    const auto has = [&](std::string_view word) {
      return line.find(word) != std::string_view::npos;
    };
    // A misspelt or reordered line counts too, so that its error names the line.
    const bool is_meant = line.starts_with("switch") || line.starts_with("block");
    const bool begins_with_a_key =
        line.find('=') < line.find_first_not_of("abcdefghijklmnopqrstuvwxyz=");
    return line.starts_with("include ") ||
           (is_meant && (has("name") || has("sizes") || has("nodes")) && has("=")) ||
           (begins_with_a_key && has("name=") && (has("nodes=") || has("switches=")));
  });
}

SlurmConf read_slurm_conf(std::string_view text) {
  const std::string plain = without_code_fence(normalize_text(text)) + '\n';
  SlurmReader reader;
  std::string joined;  // A line that ends in a backslash goes on in the next.
  int number = 0;
  int first = 0;
  for (const std::string_view whole : split(plain, '\n')) {
    ++number;
    if (joined.empty()) first = number;
    const std::string_view line = without_comment(whole);
    if (!joined.ends_with(',')) joined += joined.empty() ? "" : " ";
    joined += line;
    if (joined.ends_with('\\')) {
      joined.pop_back();
      joined.erase(joined.find_last_not_of(" \t") + 1);
    } else if (!joined.empty()) {
      in_context(fmt::format("line {}", first), [&] { reader.read_line(joined, first); });
      joined.clear();
    }
  }
  return std::move(reader).finish();
}

}  // namespace weft
