#include "quota/ledger.h"

#include <algorithm>
#include <utility>

namespace weft {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

using std::chrono::days;

void LedgerCopy::sum_pages_before(std::chrono::sys_days day) {
  while (!pages.empty() && pages.begin()->first.day < day) {
    const auto page = pages.extract(pages.begin());
    HoursByQueue& sums = totals[page.key()] = {};
    for (const LedgerRow& row : page.mapped()) {
      sums[row.key.queue] += row.guaranteed_gpu_hours + row.borrowed_gpu_hours;
    }
  }
}

DailyUse LedgerCopy::daily_use() const {
  LedgerCopy summed = *this;
  summed.sum_pages_before(std::chrono::sys_days::max());
  DailyUse use;
  for (const auto& [page, sums] : summed.totals) {
    for (const auto& [queue, hours] : sums) use[page.day][queue] += hours;
  }
  return use;
}

void Ledger::restore(const LedgerCopy& copy) {
  daily_use_ = copy.daily_use();
  for (const auto& [id, rows] : copy.pages) {
    Day& day = days_[id.day];
    day.pages[id.number] = rows;
    day.open_page = id.number;
    for (std::size_t i = 0; i < rows.size(); ++i) day.places[rows[i].key] = {id.number, i};
  }
  for (const PageId& id : copy.unreadable) {
    days_[id.day].open_page = std::max(days_[id.day].open_page, id.number + 1);
  }
}

void Ledger::adjust(const Meter& meter, std::int64_t sign, Time now) {
  QueueUsage& usage = usage_by_queue_[meter.key.queue];
  accrue(usage, now);
  const auto entry = usage.gpu_parts
                         .try_emplace({meter.key, meter.cost_per_hour, meter.watts, meter.models,
                                       meter.is_scavenger, meter.is_bypassing})
                         .first;
  entry->second += sign * meter.gpu_parts;
  if (entry->second == 0) usage.gpu_parts.erase(entry);
}

void Ledger::set_guarantee(const std::string& queue, Bounds guarantee, Time now) {
  QueueUsage& usage = usage_by_queue_[queue];
  accrue(usage, now);
  usage.guarantee = std::move(guarantee);
}

void Ledger::record_measured(const Meter& meter, Duration idle_time, std::int64_t joules,
                             Time now) {
  constexpr double kJoulesPerKwh = 3.6e6;
  if (meter.is_bypassing || (idle_time == 0s && joules == 0)) return;
  LedgerRow& totals = row(std::chrono::floor<days>(now), meter.key);
  totals.idle_gpu_hours += to_gpus(meter.gpu_parts) * Hours(idle_time).count();
  totals.measured_kwh += static_cast<double>(joules) / kJoulesPerKwh;
}

// Each allotment of a queue's guarantee covers the same fraction of each row that counts in it.
void Ledger::accrue(QueueUsage& usage, Time now) {
  if (usage.gpu_parts.empty()) usage.since = now;
  if (now <= usage.since) return;
  Amounts in_use;
  for (const auto& [rate, parts] : usage.gpu_parts) {
    if (!rate.is_scavenger && !rate.is_bypassing) in_use += {parts, 0, 0, rate.models};
  }
  const Amounts no_children;
  const GuaranteeUse guarantee(usage.guarantee, no_children, in_use);
  while (usage.since < now) {
    const auto date = std::chrono::floor<days>(usage.since);
    const Time until = std::min<Time>(now, date + days(1));
    const Hours hours = until - usage.since;
    for (const auto& [rate, parts] : usage.gpu_parts) {
      const double gpu_hours = to_gpus(parts) * hours.count();
      LedgerRow& totals = row(date, rate.key);
      if (rate.is_bypassing) {
        totals.bypassing_gpu_hours += gpu_hours;
        continue;
      }
      const Allotment allotment = guarantee.allotment_for(rate.models);
      const bool is_covered = !rate.is_scavenger && allotment.used > 0;
      const double covered =
          is_covered ? to_gpus(allotment.covered()) / to_gpus(allotment.used) : 0;
      daily_use_[date][rate.key.queue] += gpu_hours;
      totals.guaranteed_gpu_hours += gpu_hours * covered;
      totals.borrowed_gpu_hours += gpu_hours * (1 - covered);
      totals.cost += gpu_hours * rate.cost_per_hour;
      totals.kwh += gpu_hours * rate.watts / 1000;
    }
    usage.since = until;
  }
}

double Ledger::gpu_hours_since(const std::string& queue, std::chrono::sys_days first,
                               Time now) const {
  double sum = 0;
  for (auto day = daily_use_.lower_bound(first); day != daily_use_.end(); ++day) {
    if (const auto its = day->second.find(queue); its != day->second.end()) sum += its->second;
  }
  const auto usage = usage_by_queue_.find(queue);
  if (usage == usage_by_queue_.end()) return sum;
  const std::chrono::duration<double, std::ratio<3600>> unrecorded =
      now - std::min(std::max<Time>(usage->second.since, first), now);
  return sum + gpus_in_use(queue) * unrecorded.count();
}

double Ledger::gpus_in_use(const std::string& queue) const {
  const auto usage = usage_by_queue_.find(queue);
  if (usage == usage_by_queue_.end()) return 0;
  std::int64_t sum = 0;
  for (const auto& [rate, parts] : usage->second.gpu_parts) sum += rate.is_bypassing ? 0 : parts;
  return to_gpus(sum);
}

DailyUse Ledger::daily_use(Time now) const {
  Ledger up_to_date = *this;
  up_to_date.take_changes(now);
  return std::move(up_to_date.daily_use_);
}

LedgerRow& Ledger::row(std::chrono::sys_days date, LedgerKey key) {
  Day& day = days_[date];
  if (day.places.size() >= kMaxRowsWithCostCenter && !day.places.contains(key)) {
    key.cost_center = "(others)";
  }
  const auto [place, fresh] = day.places.try_emplace(key);
  if (fresh) {
    if (day.pages[day.open_page].size() >= kRowsPerPage) ++day.open_page;
    std::vector<LedgerRow>& page = day.pages[day.open_page];
    place->second = {day.open_page, page.size()};
    page.push_back({std::move(key)});
  }
  const auto [number, index] = place->second;
  changed_.insert({date, number});
  return day.pages[number][index];
}

std::map<PageId, std::vector<LedgerRow>> Ledger::open_pages(Time now) {
  for (auto& [queue, usage] : usage_by_queue_) accrue(usage, now);
  std::map<PageId, std::vector<LedgerRow>> pages;
  for (const auto& [date, day] : days_) {
    for (const auto& [number, rows] : day.pages) pages[{date, number}] = rows;
  }
  return pages;
}

std::map<PageId, std::vector<LedgerRow>> Ledger::take_changes(Time now) {
  for (auto& [queue, usage] : usage_by_queue_) accrue(usage, now);
  std::map<PageId, std::vector<LedgerRow>> pages;
  for (const PageId& id : std::exchange(changed_, {})) pages[id] = days_[id.day].pages[id.number];
  daily_use_.erase(daily_use_.begin(),
                   daily_use_.lower_bound(std::chrono::floor<days>(now) - kDaysOfUseKept));
  // Past days can no longer change, so they are dropped from memory.
  days_.erase(days_.begin(), days_.lower_bound(std::chrono::floor<days>(now)));
  return pages;
}

}  // namespace weft
