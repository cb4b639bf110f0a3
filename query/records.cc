// The queries that read the history: GetHistory, and Explain for what has ended.
#include <algorithm>

#include "base/text.h"
#include "history/history.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

constexpr int kLargestPage = 2000;
constexpr std::size_t kMostBytesInAnAnswer = 3U << 20;  // A gRPC client takes 4 MiB by default.
constexpr int kRecordsExplained = 10;

using Found = const History::Entries::value_type*;
// Records are listed in descending order of this.
using Position = std::pair<Time, std::string_view>;

Position position_of(Found record) { return {record->second.submitted, record->first}; }

// The search of the bytes spares parsing nearly every record.
bool is_selected(const History::Entry& entry, const Selector& selector) {
  if (*entry.ns != selector.ns() || entry.bytes.find(selector.name()) == std::string::npos) {
    return false;
  }
  const Record record = entry.read();
  const auto is_pod = [&](const v1::PodRecord& pod) { return selector.selects_pod(pod.name()); };
  const auto is_owner = [&](const std::string& owner) { return selector.selects_owner(owner); };
  return (record.is_gang() && selector.selects_gang(record.name())) ||
         std::ranges::any_of(record.pods(), is_pod) ||
         std::ranges::any_of(record.owners(), is_owner);
}

std::vector<Found> find_latest_first(const History& history, const auto& is_wanted) {
  std::vector<Found> found;
  for (const auto& each : history.entries()) {
    if (is_wanted(&each)) found.push_back(&each);
  }
  std::ranges::sort(found, std::greater(), position_of);
  return found;
}

Position parse_page_token(std::string_view token) {
  if (token.empty()) return {kNever, ""};
  const std::size_t space = token.find(' ');
  const auto milliseconds = parse_integer(token.substr(0, space));
  if (!milliseconds) throw BadInput("page_token: {} is not one that weft gave", quote(token));
  return {Time(Duration(*milliseconds)), token.substr(space + 1)};
}

std::string describe_end(const Record& record) {
  std::string text = fmt::format("It ended at {}: {}.", format_seconds(time_of(record.ended())),
                                 to_lower(name_state(record.state())));
  const v1::Step* eviction = find_last_step(record, v1::Step::EVICTED);
  if (eviction == nullptr) return text;
  return fmt::format("{} Its last eviction was at {} ({}): {}", text,
                     format_seconds(time_of(eviction->time())), eviction->reason(),
                     eviction->message());
}

void describe_gone(const Record& record, v1::Workload& out) {
  out.set_namespace_(record.namespace_());
  out.set_name(record.name());
  out.set_is_gang(record.is_gang());
  out.set_state(v1::ENDED);
  out.set_message(describe_end(record));
  out.set_queue(record.queue());
  out.set_priority(record.priority());
  out.set_minimum(record.minimum());
  out.set_ended(record.pods_size());
  for (const v1::PodRecord& pod : record.pods()) {
    v1::Member& member = *out.add_members();
    set_name(member.mutable_pod(), PodRef{.ns = record.namespace_(), .name = pod.name()});
    member.set_state(v1::ENDED);
    member.set_node(pod.node());
    *member.mutable_gpus() = pod.gpus();
  }
  if (const v1::Step* start = find_last_step(record, v1::Step::STARTED)) {
    out.set_why_there(start->message());
  }
}

}  // namespace

void add_history(const History& history, const Selector& selector, v1::ExplainResponse& response) {
  const auto is_wanted = [&](Found each) { return is_selected(each->second, selector); };
  int searched = 0;
  int mishaps = 0;
  for (const Found each : find_latest_first(history, is_wanted)) {
    const History::Entry& entry = each->second;
    ++(*response.mutable_history_counts())[std::string(name_state(entry.state))];
    const bool is_telling =
        (entry.was_evicted || entry.state == Record::FAILED) && ++mishaps <= kRecordsExplained;
    if (++searched > kRecordsExplained && !is_telling) continue;
    const Record& record = *response.add_history() = each->second.read();
    const auto has_its_name = [&](const v1::Workload& workload) {
      return workload.name() == record.name() && workload.is_gang() == record.is_gang();
    };
    if (record.has_ended() && std::ranges::none_of(response.workloads(), has_its_name)) {
      describe_gone(record, *response.add_workloads());
    }
  }
}

v1::GetHistoryResponse list_records(const History& history, const v1::GetHistoryRequest& request,
                                    const std::set<std::string>& queues, Time now) {
  const std::string& ns = request.namespace_();
  const auto selector =
      request.name().empty() ? std::nullopt : std::optional(Selector(ns, request.name()));
  const Position after = parse_page_token(request.page_token());
  const auto is_wanted = [&](Found each) {
    const History::Entry& entry = each->second;
    const bool is_too_old =
        request.since_seconds() > 0 && entry.ended < now &&
        now - entry.ended > std::chrono::duration<double>(request.since_seconds());
    if (request.only_ended() && entry.ended == kNever) return false;
    return !is_too_old && position_of(each) < after && (ns.empty() || *entry.ns == ns) &&
           (!selector || is_selected(entry, *selector));
  };
  const int page_size =
      request.page_size() > 0 ? std::min(request.page_size(), kLargestPage) : kLargestPage;
  v1::GetHistoryResponse response;
  *response.mutable_as_of() = to_timestamp(now);
  for (const std::string& gap : history.gaps()) response.add_notes(gap);
  std::size_t bytes = 0;
  Position last;
  for (const Found each : find_latest_first(history, is_wanted)) {
    Record record = each->second.read();
    if (!queues.empty() && !queues.contains(record.queue())) continue;
    bytes += each->second.bytes.size();
    const bool is_full = response.records_size() == page_size || bytes > kMostBytesInAnAnswer;
    if (is_full && !response.records().empty()) {
      response.set_next_page_token(
          fmt::format("{} {}", last.first.time_since_epoch().count(), last.second));
      break;
    }
    *response.add_records() = std::move(record);
    last = position_of(each);
  }
  return response;
}

}  // namespace weft
