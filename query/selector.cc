#include "query/selector.h"

#include <array>

#include "base/errors.h"
#include "base/text.h"
#include "codec/workloads/conventions.h"

namespace weft {
namespace {

constexpr auto kShortNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"po", "pod"},
                                                                  {"gang", "gang"},
                                                                  {"deploy", "deployment"},
                                                                  {"rs", "replicaset"},
                                                                  {"sts", "statefulset"},
                                                                  {"lws", "leaderworkerset"},
                                                                  {"pg", "podgroup"},
                                                                  {"vcjob", "volcanojob"},
                                                                  {"vj", "volcanojob"}});

// Normalizes a kind as kubectl does, so that "Jobs.batch" is "job" and "sts" is "statefulset".
std::string canonical_kind(std::string_view written) {
  std::string kind = to_lower(split(written, '.').front());
  for (const auto& [brief, full] : kShortNames) {
    if (kind == brief) return std::string(full);
  }
  if (kind.ends_with('s')) kind.pop_back();
  return kind;
}

}  // namespace

bool is_known_kind(std::string_view word) {
  if (word.find('/') != std::string_view::npos) return false;
  const std::string kind = canonical_kind(word);
  return std::ranges::any_of(kShortNames, [&](const auto& each) { return each.second == kind; }) ||
         std::ranges::any_of(
             kinds(), [&](const Kind& each) { return equal_ignoring_case(each.name, kind); });
}

Selector::Selector(std::string ns, const std::string& written)
    : ns_(std::move(ns)), name_(written) {
  // weft prints a job as NAMESPACE/KIND/NAME.
  if (name_.starts_with(ns_ + '/') && std::ranges::count(name_, '/') == 2) {
    name_.erase(0, ns_.size() + 1);
  }
  if (const std::size_t slash = name_.find('/'); slash != std::string::npos) {
    const std::string first = name_.substr(0, slash);
    is_of_any_kind_ = first == ns_;
    kind_ = canonical_kind(first);
    name_.erase(0, slash + 1);
  }
  if (ns_.empty()) throw BadInput("the namespace is missing");
  if (name_.empty() || kind_.empty()) throw BadInput("{} is not POD or KIND/NAME", quote(written));
}

bool Selector::selects_pod(std::string_view name) const {
  return name == name_ && (is_of_any_kind_ || kind_ == "pod");
}

bool Selector::selects_gang(std::string_view name) const {
  return name == name_ && (is_of_any_kind_ || kind_ == "gang");
}

bool Selector::selects_owner(std::string_view owner) const {
  const std::size_t slash = owner.find('/');
  return owner.substr(slash + 1) == name_ && (is_of_any_kind_ || owner.substr(0, slash) == kind_);
}

std::string Selector::describe_miss(std::span<const std::string_view> pods) const {
  const bool is_pod = kind_ == "pod";
  const auto near = is_pod ? nearest_word(name_, pods) : std::nullopt;
  const std::string hint = is_pod ? "" : "; ask about POD or KIND/NAME, with -n for its namespace";
  return fmt::format(
      "namespace {} has no {} {} whose schedulerName is weft's, nor does the history{}", quote(ns_),
      is_pod ? "pod" : "pod of " + printable(clip(kind_, 64)), quote(name_),
      near ? fmt::format("; did you mean {}?", quote(*near)) : hint);
}

}  // namespace weft
