#include "placement/actions/capacity_requests.h"

#include <algorithm>
#include <ranges>

namespace weft {
namespace {

// An autoscaler that has not accepted a request by then is not set up for it.
constexpr Duration kTimeToAccept = 2min;
// A request that has failed stays this long, so that people can read why.
constexpr Duration kTimeAfterFailure = 10min;
constexpr Duration kTimeToResend = 30s;

}  // namespace

void CapacityRequests::set_served(CapacityApi api, bool is_served) {
  served_.erase(api);
  if (is_served) served_.insert(api);
}

void CapacityRequests::observe(ObservedCapacityRequest request, Time now) {
  using enum ObservedCapacityRequest::State;
  Record& record =
      records_.try_emplace(request.path(), Record{.fails_at = now + kTimeToAccept}).first->second;
  if (!record.observed) record.resend_at = {};
  if (request.state == accepted) record.fails_at = kNever;
  if (request.state == failed) record.fails_at = std::min(record.fails_at, now);
  record.observed = std::move(request);
}

void CapacityRequests::forget(const std::string& uid) {
  std::erase_if(records_, [&](const auto& each) {
    return each.second.observed && each.second.observed->uid == uid;
  });
}

bool CapacityRequests::has_failed(const CapacityRequest& request, Time now) const {
  const auto record = records_.find(request.path());
  return record != records_.end() && now >= record->second.fails_at;
}

std::vector<CapacityWrite> CapacityRequests::review(
    const std::map<std::string, CapacityRequest>& wanted, Time now) {
  std::vector<CapacityWrite> writes;
  // One that is created after it is no longer wanted gets a new record when the watch shows it.
  std::erase_if(records_, [&](const auto& each) {
    return !each.second.observed && !wanted.contains(each.first);
  });
  for (const auto& [path, request] : wanted) {
    records_.try_emplace(path, Record{.fails_at = now + kTimeToAccept});
  }
  for (auto& [path, record] : records_) {
    const bool is_spent = now - kTimeAfterFailure >= record.fails_at;
    const bool is_to_go = record.observed && (is_spent || !wanted.contains(path));
    if (record.observed && !is_to_go) record.resend_at = {};
    if ((record.observed && !is_to_go) || now < record.resend_at) continue;
    record.resend_at = now + kTimeToResend;
    writes.push_back({is_to_go ? *record.observed : wanted.at(path), is_to_go});
  }
  return writes;
}

Time CapacityRequests::next_review(Time now) const {
  Time next = kNever;
  for (const Record& record : records_ | std::views::values) {
    const Time spent_at = record.fails_at == kNever ? kNever : record.fails_at + kTimeAfterFailure;
    for (const Time time : {record.resend_at, record.fails_at, spent_at}) {
      if (time > now) next = std::min(next, time);
    }
  }
  return next;
}

}  // namespace weft
