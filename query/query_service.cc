#include "query/query_service.h"

#include "base/encoding.h"
#include "base/text.h"
#include "codec/offline/manifests.h"
#include "codec/stored/snapshot.h"
#include "history/load.h"
#include "kube/list.h"
#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {

std::string QueryService::answer(std::string_view method, std::string_view question) {
  if (method == "Explain") return explain(question);
  if (method == "GetHistory") return get_history(question);
  if (method == "Plan") return plan(question);
  if (method == "GetUsage") return sum_usage(question);
  if (method == "TakeSnapshot") return take_snapshot();
  std::string answer;
  visit_([&](Scheduler& scheduler, Time now) {
    if (method == "ListJobs") {
      answer = list_jobs(scheduler, parse<v1::ListJobsRequest>(question), now).SerializeAsString();
    } else if (method == "ListQueues") {
      answer = list_queues(scheduler).SerializeAsString();
    } else if (method == "GetClusterMap") {
      const bool is_detailed = parse<v1::GetClusterMapRequest>(question).detailed();
      answer = map_cluster(scheduler, {.is_detailed = is_detailed}).SerializeAsString();
    } else if (method == "GetNode") {
      const auto request = parse<v1::GetNodeRequest>(question);
      answer = describe_node(scheduler, request.name()).SerializeAsString();
    } else {
      throw NotFound("there is no method " + quote(method));
    }
  });
  return answer;
}

std::string QueryService::explain(std::string_view question) {
  const auto request = parse<v1::ExplainRequest>(question);
  const Selector selector(request.namespace_(), request.name());
  v1::ExplainResponse response;
  visit_(
      [&](Scheduler& scheduler, Time now) { response = explain_live(scheduler, selector, now); });
  read_history([&](const History& history) { add_history(history, selector, response); });
  if (response.workloads().empty()) {
    visit_([&](Scheduler& scheduler, Time) { throw NotFound(describe_miss(scheduler, selector)); });
  }
  return response.SerializeAsString();
}

std::string QueryService::get_history(std::string_view question) {
  const auto request = parse<v1::GetHistoryRequest>(question);
  Time asked_at;
  std::set<std::string> queues;
  bool has_queue = true;
  visit_([&](Scheduler& scheduler, Time now) {
    asked_at = now;
    if (request.queue().empty()) return;
    queues = list_queues_under(scheduler, request.queue());
    has_queue = scheduler.accounting().tree().find_with_descendants(request.queue()).has_value();
  });
  v1::GetHistoryResponse response;
  read_history(
      [&](const History& history) { response = list_records(history, request, queues, asked_at); });
  if (!has_queue && response.records().empty()) {
    response.add_notes("there is no queue " + quote(request.queue()));
  }
  return response.SerializeAsString();
}

void QueryService::read_history(const std::function<void(const History&)>& look) {
  if (visit_history_) {
    visit_history_(look);
    return;
  }
  const std::scoped_lock lock(one_at_a_time_);
  if (!stored_history_) stored_history_ = load_history(list_, weft_);
  look(*stored_history_);
}

std::string QueryService::plan(std::string_view question) {
  const auto request = parse<v1::PlanRequest>(question);
  const bool is_confined = !request.namespace_().empty();
  std::string ns = is_confined ? request.namespace_() : request.default_namespace();
  if (ns.empty()) ns = "default";

  const std::scoped_lock lock(one_at_a_time_);
  Time asked_at;
  visit_([&](Scheduler&, Time now) { asked_at = now; });
  Manifests manifests = read_manifests(decode_text(request.manifests()),
                                       {list_, weft_.scheduler, ns, is_confined, asked_at});
  StateSnapshot state;
  visit_([&](Scheduler& scheduler, Time) { state = scheduler.snapshot(); });
  return try_out(std::move(state), std::move(manifests)).SerializeAsString();
}

std::string QueryService::sum_usage(std::string_view question) {
  const std::scoped_lock lock(one_at_a_time_);
  std::vector<std::string> warnings;
  LedgerCopy ledger = decode_ledger(list_, weft_, warnings);
  visit_([&](Scheduler& scheduler, Time now) {
    ledger.as_of = now;
    for (auto& [page, rows] : scheduler.accounting().open_pages()) {
      ledger.pages[page] = std::move(rows);
    }
  });
  v1::Usage usage = sum_up(ledger, parse<v1::GetUsageRequest>(question));
  for (std::string& warning : warnings) usage.add_notes(std::move(warning));
  return usage.SerializeAsString();
}

std::string QueryService::take_snapshot() {
  const std::scoped_lock lock(one_at_a_time_);
  Memory memory;
  Time taken_at;
  visit_([&](Scheduler& scheduler, Time now) {
    memory = scheduler.memory();
    taken_at = now;
  });
  return encode_snapshot(list_, weft_, taken_at, memory);
}

ListObjects list_from(kube::Client& client) {
  return [&client](std::string_view collection, const std::function<void(Json)>& each) {
    const auto [status, problem, version] = kube::list_all(client, collection, each);
    if (problem.empty() || status == 403 || status == 404) return problem.empty();
    throw std::runtime_error(fmt::format("cannot list {}: {}", collection, problem));
  };
}

}  // namespace weft
