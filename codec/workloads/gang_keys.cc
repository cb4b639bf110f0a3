#include "codec/workloads/gang_keys.h"

#include <algorithm>
#include <set>

#include "base/duration.h"
#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/workloads/conventions.h"

namespace weft {
namespace {

// Values are limited, because some are copied into the Binding and any may appear in a message.
constexpr std::size_t kMaxValueBytes = 1024;

GangKeys::Value checked(std::string_view text, const std::string& key) {
  if (trim(text).size() > kMaxValueBytes) {
    throw BadInput("{}: its value is over the limit of {} bytes", key, kMaxValueBytes);
  }
  return {std::string(trim(text)), key};
}

}  // namespace

std::optional<GangKeys::Value> GangKeys::find(std::string_view word) const {
  const std::string own = fmt::format("{}{}", keys::kPrefix, word);
  for (const Labels* keys : sources_) {
    if (const auto found = keys->find(own); found != keys->end()) {
      return checked(found->second, own);
    }
    for (const Alias& alias : aliases()) {
      const auto found = alias.word == word ? keys->find(alias.key) : keys->end();
      if (found == keys->end()) continue;
      const auto text = in_context(alias.key, [&] {
        return alias.read != nullptr ? alias.read(found->second, *keys) : found->second;
      });
      if (text) return checked(*text, found->first);
    }
  }
  return std::nullopt;
}

std::string GangKeys::text(std::string_view word) const {
  return find(word).value_or(Value()).text;
}

std::optional<int> GangKeys::number(std::string_view word, int least, int most) const {
  const auto value = find(word);
  if (!value) return std::nullopt;
  const auto number = parse_integer(value->text);
  if (!number || *number < least || *number > most) {
    throw BadInput("{}: {} is not a whole number from {} to {}", value->key, quote(value->text),
                   least, most);
  }
  return static_cast<int>(*number);
}

std::optional<std::size_t> GangKeys::choice(std::string_view word,
                                            const std::vector<std::string_view>& choices) const {
  const auto value = find(word);
  if (!value) return std::nullopt;
  const auto chosen = std::ranges::find(choices, to_lower(value->text));
  if (chosen == choices.end()) {
    throw BadInput("{}: {} is not understood; {}", value->key, quote(value->text),
                   suggest(value->text, choices));
  }
  return static_cast<std::size_t>(chosen - choices.begin());
}

LevelName GangKeys::level(std::string_view word) const {
  const Value value = find(word).value_or(Value());
  return {value.text, value.key};
}

Layout GangKeys::layout() const {
  Layout layout{.required = level(word::kRequire),
                .preferred = level(word::kPrefer),
                .segment_size = number(word::kSegmentSize, 1, kMaxGangSize).value_or(0),
                .segment_level = level(word::kSegmentLevel)};
  if (layout.segment_level && layout.segment_size == 0) {
    throw BadInput("{}: it needs {}{} too", layout.segment_level.key, keys::kPrefix,
                   word::kSegmentSize);
  }
  if (const auto value = find(word::kParallelism)) {
    layout.groups = in_context(value->key, [&] { return parse_parallelism(value->text); });
  }
  return layout;
}

SchedulingHints GangKeys::hints() const {
  const auto duration = [this](std::string_view word) -> std::optional<Duration> {
    const auto value = find(word);
    if (!value) return std::nullopt;
    return in_context(value->key, [&] { return parse_duration(value->text); });
  };
  SchedulingHints hints{duration(word::kExpectedRuntime), duration(word::kTopologyWait)};
  if (hints.expected_runtime == 0s) {
    throw BadInput("{}{}: it is 0; leave it out if the runtime is not known", keys::kPrefix,
                   word::kExpectedRuntime);
  }
  if (const auto stated = choice(word::kMovable, {"true", "false"})) hints.movable = stated == 0;
  return hints;
}

std::vector<std::int64_t> parse_parallelism(std::string_view text) {
  constexpr std::int64_t kMostGpus = std::int64_t{kMaxGangSize} * kMaxGpusPerNode;
  std::vector<std::pair<std::string, std::int64_t>> factors;
  std::set<std::string> seen;
  std::int64_t experts = 1;
  for (const std::string_view part : split(text, ',')) {
    const std::vector<std::string_view> sides = split(part, '=');
    const auto size = sides.size() == 2 ? parse_integer(trim(sides[1])) : std::nullopt;
    const std::string name = to_lower(trim(sides[0]));
    if (!size || *size < 1 || name.empty()) {
      throw BadInput("{} is not of the form tp=8,dp=4,pp=2", quote(text));
    }
    if (*size > kMostGpus) throw BadInput("{} is over the limit of {} GPUs", *size, kMostGpus);
    if (!seen.insert(name).second) throw BadInput("{} is given twice", quote(name));
    if (name == "ep") {
      experts = *size;
    } else {
      factors.emplace_back(name, *size);
    }
  }
  const auto data = std::ranges::find(factors, "dp", &decltype(factors)::value_type::first);
  if ((data == factors.end() ? 1 : data->second) % experts != 0) {
    throw BadInput("ep={} must divide dp, since expert groups are subsets of the dp ranks",
                   experts);
  }

  std::vector<std::int64_t> groups;
  std::int64_t product = 1;
  for (const auto& [name, size] : factors) {
    if (name == "dp" && experts > 1) groups.push_back(product * experts);
    product *= size;
    if (product > kMostGpus) throw BadInput("its product is over the limit of {} GPUs", kMostGpus);
    groups.push_back(product);
  }
  return groups;
}

}  // namespace weft
