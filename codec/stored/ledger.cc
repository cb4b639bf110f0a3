#include "codec/stored/ledger.h"

#include "base/errors.h"
#include "base/text.h"
#include "codec/k8s/keys.h"
#include "codec/stored/envelope.h"

namespace weft {
namespace {

constexpr int kLedgerVersion = 1;
constexpr const char* kKey = "usage.json";
constexpr std::string_view kRecent = "recent";

JsonValue encode_row(const LedgerRow& row) {
  JsonValue out = {{"queue", row.key.queue},
                   {"namespace", row.key.ns},
                   {"costCenter", row.key.cost_center},
                   {"model", row.key.model},
                   {"guaranteedGpuHours", row.guaranteed_gpu_hours},
                   {"borrowedGpuHours", row.borrowed_gpu_hours},
                   {"cost", row.cost},
                   {"kWh", row.kwh}};
  if (row.bypassing_gpu_hours > 0) out["bypassingGpuHours"] = row.bypassing_gpu_hours;
  if (row.idle_gpu_hours > 0) out["idleGpuHours"] = row.idle_gpu_hours;
  if (row.measured_kwh > 0) out["measuredKWh"] = row.measured_kwh;
  return out;
}

LedgerRow decode_row(Json row) {
  return {{row["queue"].string(), row["namespace"].string(), row["costCenter"].string(),
           row["model"].string()},
          row["guaranteedGpuHours"].number(),
          row["borrowedGpuHours"].number(),
          row["cost"].number(),
          row["kWh"].number(),
          row["bypassingGpuHours"].number(),
          row["idleGpuHours"].number(),
          row["measuredKWh"].number()};
}

std::string date_of(const PageId& page) { return format_time(page.day).substr(0, 10); }

}  // namespace

std::string LedgerFormat::name_of(const PageId& page) const {
  return fmt::format("{}{}-{}", prefix_, date_of(page), page.number);
}

std::optional<PageId> LedgerFormat::page_named(std::string_view name) const {
  if (!name.starts_with(prefix_)) return std::nullopt;
  const std::vector<std::string_view> parts = split(name.substr(prefix_.size()), '-');
  std::vector<int> numbers;
  for (const std::string_view part : parts) {
    const auto number = parse_integer(part);
    if (number > -1 && number < 30'000) numbers.push_back(static_cast<int>(*number));
  }
  if (numbers.size() != 4) return std::nullopt;
  const PageId page{std::chrono::year(numbers[0]) / numbers[1] / numbers[2], numbers[3]};
  return name_of(page) == name ? std::optional(page) : std::nullopt;
}

std::map<std::string, std::string> LedgerFormat::encode(const LedgerCopy& copy) const {
  std::map<std::string, std::string> objects;
  const auto add = [&](const std::string& name, const JsonValue& fields) {
    JsonValue content = {{"version", kLedgerVersion}, {"asOf", format_time(copy.as_of)}};
    content.update(fields);
    objects[name] = to_text(
        make_config_map({{"name", name}, {"namespace", ns_}, {"labels", {{keys::kLedger, ""}}}},
                        {{kKey, to_text(content)}}));
  };
  for (const auto& [page, rows] : copy.pages) {
    JsonValue list = JsonValue::array();
    for (const LedgerRow& row : rows) list.push_back(encode_row(row));
    add(name_of(page), {{"day", date_of(page)}, {"rows", std::move(list)}});
  }
  add(prefix_ + std::string(kRecent), {{"borrowedGpuHours", copy.recent}});
  return objects;
}

void LedgerFormat::decode(Json config_map, LedgerCopy& copy) const {
  const std::string_view name = config_map["metadata"]["name"].text();
  const std::optional<PageId> page = page_named(name);
  if (!page && name != prefix_ + std::string(kRecent)) return;
  if (page) copy.unreadable.insert(*page);

  const JsonDocument document(config_map["data"][kKey].text());
  const Json content = document.root();
  check_version(content, kLedgerVersion);
  copy.as_of = std::max(copy.as_of, parse_time(content["asOf"].text()));
  if (!page) {
    for (const auto& [queue, hours] : content["borrowedGpuHours"].members()) {
      copy.recent[std::string(queue)] = std::max(hours.number(), 0.0);
    }
    return;
  }
  std::vector<LedgerRow> rows;
  for (const Json row : content["rows"].items()) rows.push_back(decode_row(row));
  copy.pages[*page] = std::move(rows);
  copy.unreadable.erase(*page);
}

}  // namespace weft
