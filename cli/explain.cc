#include <map>
#include <ranges>

#include "base/text.h"
#include "cli/asking.h"
#include "cli/records.h"
#include "cli/workloads.h"
#include "query/query_service.h"
#include "query/selector.h"

namespace weft::cli {
namespace {

struct ExplainFlags : AskingFlags {
  std::vector<std::string> words;
};

// As in kubectl, "job a b" is "job/a job/b".
std::vector<std::string> list_names(std::vector<std::string> words) {
  if (words.size() < 2 || !is_known_kind(words.front())) return words;
  for (std::string& word : words | std::views::drop(1)) word.insert(0, words.front() + '/');
  words.erase(words.begin());
  return words;
}

// Several pods of one gang give the same workload.
void merge(const v1::ExplainResponse& more, v1::ExplainResponse& all) {
  const auto identity = [](const v1::Workload& each) {
    return std::tuple(each.name(), each.is_gang(), each.state() == v1::ENDED);
  };
  const int known = all.workloads_size();
  for (const v1::Workload& each : more.workloads()) {
    const auto first = all.workloads().begin();
    if (std::ranges::count(first, first + known, identity(each), identity) == 0) {
      *all.add_workloads() = each;
    }
  }
  // Several names may share records, so their counts cannot be added.
  all.clear_history_counts();
  if (known == 0) *all.mutable_history_counts() = more.history_counts();
  for (const Record& each : more.history()) {
    if (std::ranges::count(all.history(), each.id(), &Record::id) == 0) *all.add_history() = each;
  }
}

// It is empty unless the response leaves records out.
std::string show_counts(const v1::ExplainResponse& response) {
  const std::map<std::string, int> in_order(response.history_counts().begin(),
                                            response.history_counts().end());
  int all = 0;
  std::vector<std::string> parts;
  for (const auto& [state, count] : in_order) {
    all += count;
    parts.push_back(fmt::format("{} {}", count, to_lower(state)));
  }
  if (all <= response.history_size()) return "";
  return show_field("In all", fmt::format("{} workloads: {}. `weft history` lists each.", all,
                                          join(parts, ", ")));
}

// A record takes the place of a workload that has ended. It follows a live one if that was evicted.
std::string show_answer(v1::ExplainResponse response) {
  auto& workloads = *response.mutable_workloads();
  std::vector<const Record*> records;
  for (const Record& record : response.history()) {
    const auto live = std::ranges::find_if(workloads, [&](const v1::Workload& each) {
      return each.name() == record.name() && each.is_gang() == record.is_gang() &&
             (each.state() == v1::ENDED) == record.has_ended();
    });
    const v1::Step* start = find_last_step(record, v1::Step::STARTED);
    if (live != workloads.end() && record.has_ended()) {
      workloads.erase(live);
    } else if (live != workloads.end() && live->state() == v1::RUNNING && start != nullptr &&
               !start->message().empty()) {
      live->set_why_there(start->message());
      live->clear_runner_up();
    }
    if (record.has_ended() || record.evictions() > 0) records.push_back(&record);
  }
  std::vector<std::string> parts;
  if (std::string counts = show_counts(response); !counts.empty()) {
    parts.push_back(std::move(counts));
  }
  if (!workloads.empty()) parts.push_back(show_workloads(workloads, Mood::is));
  if (!records.empty()) parts.push_back(show_records_in_detail(records));
  return join(parts, "\n");
}

Exit run(const ExplainFlags& flags) {
  const std::unique_ptr<Answerer> answerer = Answerer::open(flags);
  v1::ExplainRequest request;
  v1::ExplainResponse all;
  std::vector<std::string> misses;
  const auto explain = [&](const std::string& name) {
    request.set_namespace_(flags.namespace_of(name));
    request.set_name(name);
    try {
      ask(*answerer, flags, "Explain", request,
          [&](std::string_view answer) { merge(parse<v1::ExplainResponse>(answer), all); });
    } catch (const NotFound& error) {
      misses.emplace_back(error.what());
    }
  };
  const std::vector<std::string> names = list_names(flags.words);
  // A custom resource's kind cannot be told from a pod's name, so "KIND NAME" is tried first.
  if (names.size() == 2 && join(names, "").find('/') == std::string::npos) {
    explain(join(names, "/"));
    misses.clear();
  }
  if (all.workloads().empty()) std::ranges::for_each(names, explain);

  if (!all.workloads().empty()) print(flags.output == "json" ? to_json(all) : show_answer(all));
  for (const std::string& miss : misses) complain(miss);
  return misses.empty() ? Exit::done : Exit::failure;
}

}  // namespace

Subcommand explain_command() {
  const auto flags = std::make_shared<ExplainFlags>();
  return {
      .name = "explain",
      .summary = "Say why a pod or a job waits, why it was placed where it is, or how it ended",
      .examples =
          "  weft explain train-0 -n vision\n"
          "  weft explain jobset/llm                   # or job/, deployment/, podgroup/, gang/, "
          "...\n"
          "  weft explain train-0 --snapshot cluster.json",
      .options = flags->with({{.names = "POD",
                               .value = &flags->words,
                               .help = "Names of pods or jobs, or KIND/NAME",
                               .required = true}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
