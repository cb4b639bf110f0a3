// The GetUsage query: sums the ledger over a range of days.
#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "query/answers.h"

namespace weft {
namespace {

using std::chrono::days;
using std::chrono::sys_days;

constexpr auto kKeys =
    std::to_array<std::string_view>({"day", "queue", "namespace", "cost-center", "model"});
using Group = std::array<std::string, kKeys.size()>;

std::string format_day(sys_days day) { return format_time(day).substr(0, 10); }

// Parses a day or a month. A month means its first day, or its last day if `last` is set.
sys_days parse_day(std::string_view name, const std::string& text, bool last) {
  const bool is_month = text.size() == 7;
  try {
    const auto day =
        std::chrono::floor<days>(parse_time(text + (is_month ? "-01" : "") + "T00:00:00Z"));
    const std::chrono::year_month_day date(day);
    return is_month && last ? sys_days(date.year() / date.month() / std::chrono::last) : day;
  } catch (const BadInput&) {
    throw BadInput("{}: {} is not a day such as 2026-01-31, or a month such as 2026-01", name,
                   quote(text));
  }
}

std::size_t find_key(std::string_view written) {
  std::string word = to_lower(trim(written));
  if (word == "costcenter" || word == "cost_center") word = "cost-center";
  const auto* key = std::ranges::find(kKeys, word);
  if (key == kKeys.end()) {
    throw BadInput("by: {} is not understood; {}", quote(written), suggest(word, kKeys));
  }
  return static_cast<std::size_t>(key - kKeys.begin());
}

void add(v1::Usage::Row& sum, const LedgerRow& row) {
  sum.set_guaranteed_gpu_hours(sum.guaranteed_gpu_hours() + row.guaranteed_gpu_hours);
  sum.set_borrowed_gpu_hours(sum.borrowed_gpu_hours() + row.borrowed_gpu_hours);
  sum.set_gpu_hours(sum.guaranteed_gpu_hours() + sum.borrowed_gpu_hours());
  sum.set_cost(sum.cost() + row.cost);
  sum.set_kwh(sum.kwh() + row.kwh);
  sum.set_bypassing_gpu_hours(sum.bypassing_gpu_hours() + row.bypassing_gpu_hours);
  sum.set_idle_gpu_hours(sum.idle_gpu_hours() + row.idle_gpu_hours);
  sum.set_measured_kwh(sum.measured_kwh() + row.measured_kwh);
}

}  // namespace

v1::Usage sum_up(const LedgerCopy& ledger, const v1::GetUsageRequest& request) {
  const sys_days to = request.to().empty() ? std::chrono::floor<days>(ledger.as_of)
                                           : parse_day("to", request.to(), true);
  const sys_days from =
      request.from().empty() ? to - days(29) : parse_day("from", request.from(), false);
  if (from > to) throw BadInput("from, {}, is after to, {}", format_day(from), format_day(to));
  std::vector<std::size_t> by;
  for (const std::string& word : request.by()) {
    if (const std::size_t key = find_key(word); std::ranges::count(by, key) == 0) by.push_back(key);
  }
  if (by.empty()) by = {find_key("queue")};

  v1::Usage usage;
  usage.set_from(format_day(from));
  usage.set_to(format_day(to));
  for (const std::size_t key : by) usage.add_by(std::string(kKeys.at(key)));
  v1::Usage::Row& total = *usage.mutable_total();
  std::map<Group, v1::Usage::Row, NaturalOrder> sums;
  for (const auto& [page, rows] : ledger.pages) {
    if (page.day < from || page.day > to) continue;
    for (const LedgerRow& row : rows) {
      if (!request.namespace_().empty() && row.key.ns != request.namespace_()) continue;
      const Group all = {format_day(page.day), row.key.queue, row.key.ns, row.key.cost_center,
                         row.key.model};
      Group in_order;
      for (std::size_t i = 0; i < by.size(); ++i) in_order.at(i) = all.at(by[i]);
      v1::Usage::Row& sum = sums[in_order];
      const std::array fields = {sum.mutable_day(), sum.mutable_queue(), sum.mutable_namespace_(),
                                 sum.mutable_cost_center(), sum.mutable_model()};
      for (const std::size_t key : by) *fields.at(key) = all.at(key);
      add(sum, row);
      add(total, row);
    }
  }
  for (auto& [group, sum] : sums) *usage.add_rows() = std::move(sum);
  return usage;
}

}  // namespace weft
