#include <limits>

#include "base/duration.h"
#include "base/text.h"
#include "cli/asking.h"
#include "cli/history_trace.h"
#include "cli/records.h"
#include "query/query_service.h"
#include "query/selector.h"

namespace weft::cli {
namespace {

constexpr int kRecordsShownAsText = 100;

struct HistoryFlags : AskingFlags {
  std::vector<std::string> words;
  std::string since;
  std::string queue;
  std::string limit;

  // 0 stands for no limit.
  int read_limit() const {
    if (limit.empty()) return output == "text" ? kRecordsShownAsText : 0;
    const std::optional<std::int64_t> number = parse_integer(limit);
    if (number < 0 || number > std::numeric_limits<int>::max()) {
      throw BadInput("--limit: {} is not a number of workloads", quote(limit));
    }
    return static_cast<int>(*number);
  }
};

v1::GetHistoryRequest make_history_request(const HistoryFlags& flags) {
  if (flags.words.size() > 2 || (flags.words.size() == 2 && !is_known_kind(flags.words.front()))) {
    throw BadInput("give one WORKLOAD, as NAME or KIND/NAME");
  }
  v1::GetHistoryRequest request;
  request.set_name(join(flags.words, "/"));
  if (!flags.words.empty()) request.set_namespace_(flags.namespace_of(request.name()));
  request.set_queue(flags.queue);
  if (flags.since.empty()) return request;
  const Duration since = in_context("--since", [&] { return parse_duration(flags.since); });
  request.set_since_seconds(std::chrono::duration<double>(std::max(since, 1ms)).count());
  return request;
}

// The result has a `next_page_token` if the limit has cut it short.
v1::GetHistoryResponse fetch_records(const HistoryFlags& flags) {
  v1::GetHistoryRequest request = make_history_request(flags);
  const int limit = flags.read_limit();
  const std::unique_ptr<Answerer> answerer = Answerer::open(flags);
  v1::GetHistoryResponse all;
  do {
    request.set_page_size(limit > 0 ? limit - all.records_size() : 0);
    request.set_page_token(all.next_page_token());
    all.clear_next_page_token();
    all.clear_notes();
    ask(*answerer, flags, "GetHistory", request,
        [&](std::string_view page) { all.MergeFrom(parse<v1::GetHistoryResponse>(page)); });
  } while (!all.next_page_token().empty() && all.records_size() != limit);
  return all;
}

Exit run(const HistoryFlags& flags) {
  const v1::GetHistoryResponse history = fetch_records(flags);
  for (const std::string& note : history.notes()) complain("warning: " + note);
  if (history.records().empty() && !flags.words.empty()) {
    throw NotFound(fmt::format("the history of namespace {} has no {}{}",
                               quote(flags.namespace_of(join(flags.words, "/"))),
                               quote(join(flags.words, "/")),
                               flags.since.empty() ? "" : " in that period"));
  }
  std::vector<const Record*> records;
  for (const Record& record : history.records()) records.push_back(&record);
  if (flags.output == "json") {
    print(to_json(history));
    return Exit::done;
  }
  if (flags.output == "trace") {
    print(format_trace(history.records(), time_of(history.as_of())));
  } else if (records.empty()) {
    complain("the history has no such workloads");
  } else {
    print(flags.words.empty() ? show_records(records) : show_records_in_detail(records));
  }
  if (!history.next_page_token().empty()) {
    complain(fmt::format("these are the latest {}; --limit 0 gives all", records.size()));
  }
  return Exit::done;
}

}  // namespace

Subcommand history_command() {
  const auto flags = std::make_shared<HistoryFlags>();
  return {
      .name = "history",
      .summary = "List what waited and ran, where, how it ended, and for whom it was evicted",
      .examples =
          "  weft history --since 7d --queue vision\n"
          "  weft history job/train -n vision\n"
          "  weft history -o trace | weft simulate --nodes cluster.json --jobs -",
      .options = flags->with(
          {{"WORKLOAD", &flags->words, "A pod's or a job's name, or KIND/NAME"},
           {"--since", &flags->since, "Leave out what ended longer ago than this", "DURATION"},
           {"--queue", &flags->queue, "Only this queue and those under it", "QUEUE"},
           {"--limit", &flags->limit,
            "The latest so many; 0 for all (default: 100 as text, else all)", "N"}},
          {"text", "json", "trace"}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
