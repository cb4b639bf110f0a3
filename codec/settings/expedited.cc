#include "codec/settings/expedited.h"

#include <array>

#include "base/json_writer.h"

namespace weft {

std::vector<Expedited> read_expedited(const Entry& list) {
  constexpr auto kKeys =
      std::to_array<std::string_view>({"namespace", "gang", "pod", "createdBy", "until"});
  std::vector<Expedited> workloads;
  for (const Entry& item : list.items(kMaxExpedited)) {
    Expedited& each = workloads.emplace_back(Expedited{.created_by = kNever, .until = kNever});
    int names = 0;
    for (const Entry& entry : item.members(kKeys)) {
      if (entry.key == "namespace") each.ns = entry.text();
      if (entry.key == "createdBy") each.created_by = entry.time();
      if (entry.key == "until") each.until = entry.time();
      if (entry.key != "gang" && entry.key != "pod") continue;
      each.name = entry.text();
      each.is_gang = entry.key == "gang";
      ++names;
    }
    if (each.ns.empty() || names != 1 || each.until == kNever) {
      item.refuse("an entry needs `namespace`, either `gang` or `pod`, and `until`");
    }
  }
  return workloads;
}

std::string encode_expedited(std::span<const Expedited> workloads) {
  if (workloads.empty()) return "expedited: []\n";
  std::string text = "expedited:\n";
  for (const Expedited& each : workloads) {
    JsonValue entry = {{"namespace", each.ns}, {each.is_gang ? "gang" : "pod", each.name}};
    if (each.created_by != kNever) entry["createdBy"] = format_time(each.created_by);
    entry["until"] = format_seconds(each.until);
    text += "- " + to_text(entry) + '\n';
  }
  return text;
}

std::vector<Expedited> decode_expedited(std::string_view document) {
  constexpr auto kKeys = std::to_array<std::string_view>({"expedited"});
  std::vector<Expedited> workloads;
  YamlAllowance allowance;
  for (const Entry& root : parse_yaml(document, allowance)) {
    for (const Entry& list : root.members(kKeys)) {
      std::ranges::move(read_expedited(list), std::back_inserter(workloads));
    }
  }
  return workloads;
}

}  // namespace weft
