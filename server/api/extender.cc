#include "server/api/extender.h"

#include <algorithm>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"

namespace weft {
namespace {

// filter blocks all of kube-scheduler, so it waits only this long for a new pod to be planned. If
// the pod is rejected meanwhile, its nomination later makes kube-scheduler retry it.
constexpr Duration kWatchLag = 20ms;
constexpr Duration kNewFor = 10s;

// Each call to bind that waits has a thread, which wakes to see whether its caller is still there.
// The more calls wait, the less often each does, so that a large gang costs linear time.
Duration time_between_checks(std::size_t waiting_calls) {
  return std::max<Duration>(100ms, Duration(waiting_calls));
}

}  // namespace

const std::map<std::string, Extender::Verb>& Extender::table() {
  static const std::map<std::string, Verb> verbs = {{"filter", &Extender::filter},
                                                    {"prioritize", &Extender::prioritize},
                                                    {"bind", &Extender::bind},
                                                    {"preempt", &Extender::preempt}};
  return verbs;
}

std::vector<std::string_view> Extender::verbs() {
  std::vector<std::string_view> names;
  for (const auto& [name, verb] : table()) names.emplace_back(name);
  return names;
}

std::map<std::string, HttpServer::Handler> Extender::routes() {
  std::map<std::string, HttpServer::Handler> handlers;
  for (const auto& [name, verb] : table()) handlers[name] = serve(name, verb);
  return handlers;
}

HttpServer::Handler Extender::serve(std::string_view name, Verb verb) {
  return [this, name, verb](std::string_view text) -> HttpReply {
    const Stopwatch stopwatch;
    try {
      const JsonDocument body(text);
      Answer answer = (this->*verb)(body.root());
      const auto record = [this, name, stopwatch](std::string_view result) {
        metrics_.record_call(name, result, stopwatch.seconds());
      };
      if (!answer.later) {
        record(answer.result);
        return {.body = std::move(answer.body), .shared_body = std::move(answer.shared_body)};
      }
      return {.late_body = [record, later = answer.later](const auto& caller_is_there) {
        Answer done = later(caller_is_there);
        record(done.result);
        return std::move(done.body);
      }};
    } catch (const BadInput& error) {
      log::warn("malformed request", {{"verb", name}, {"error", error.what()}});
      metrics_.record_call(name, "malformed", stopwatch.seconds());
      return {400, encode_error(error.what())};
    }
  };
}

Extender::Answer Extender::filter(Json body) {
  const ExtenderArgs args = decode_extender_args(body, scheduler_name_);
  if (!args.pod.ours) return {encode_pass_all(args), "foreign"};

  const bool is_new = args.pod.parked == Parked::no && args.pod.created + kNewFor > wall_now();
  const auto found = loop_.verdicts().find(args.pod.ref.uid, is_new ? kWatchLag : 0s);
  if (!found) return {encode_pass_none(args, "has not seen the pod yet"), "unseen"};
  const Verdict verdict = found->for_offer(args.node_names);
  loop_.post(
      [call =
           FilterCall{args.pod.ref.uid, args.pod.nominated_node, args.node_names, args.pod.version},
       verdict](Scheduler& scheduler, Time now) { scheduler.note_filter(call, verdict, now); });
  log::debug("filter",
             {{"pod", args.pod.ref.path()}, {"node", verdict.node}, {"refusal", verdict.refusal}});
  if (verdict.slow_down) return {encode_error(verdict.refusal), "slowed"};
  if (!verdict.node.empty()) return {encode_pass_one(args, verdict.node), "passed"};
  if (!verdict.is_for_all_nodes) return {encode_pass_none(args, verdict.refusal), "refused"};
  return {.result = "refused",
          .shared_body = refusals_.encode_for_all_nodes(args, verdict.refusal)};
}

Extender::Answer Extender::prioritize(Json body) {
  const ExtenderArgs args = decode_extender_args(body, scheduler_name_);
  if (!args.pod.ours) {
    return {encode_scores(args, std::vector<int>(args.node_names.size())), "foreign"};
  }
  const auto scores = loop_.ask(
      [&](Scheduler& scheduler, Time) { return scheduler.prioritize(args.pod, args.node_names); });
  return {encode_scores(args, scores), "scored"};
}

Extender::Answer Extender::bind(Json body) {
  const BindArgs args = decode_bind_args(body);
  const auto is_ours = [&](Scheduler& scheduler, Time) {
    return scheduler.schedules(args.pod.uid);
  };
  if (!loop_.verdicts().contains(args.pod.uid) && !loop_.ask(is_ours)) {
    const std::string error = writer_.bind_plainly(args);
    return {encode_error(error), error.empty() ? "foreign" : "failed"};
  }
  log::debug("bind called", {{"pod", args.pod.path()}, {"node", args.node}});
  auto [ticket, answer] = calls_.open();
  loop_.post([args, ticket](Scheduler& scheduler, Time now) {
    scheduler.bind(ticket, args.pod.uid, args.node, now);
  });
  const auto await = [this, args, ticket, answer = answer.share()](
                         const std::function<bool()>& caller_is_there) -> Answer {
    while (answer.wait_for(time_between_checks(calls_.size())) != std::future_status::ready) {
      if (caller_is_there()) continue;
      loop_.post([args, ticket](Scheduler& scheduler, Time now) {
        scheduler.hang_up(ticket, args.pod.uid, now);
      });
      break;
    }
    const std::string& error = answer.get();
    if (!error.empty()) {
      log::info("not bound", {{"pod", args.pod.path()}, {"node", args.node}, {"error", error}});
    }
    return {encode_error(error), error.empty() ? "bound" : "failed"};
  };
  return {.later = await};
}

Extender::Answer Extender::preempt(Json body) {
  return {answer_preemption(body, scheduler_name_), "answered"};
}

}  // namespace weft
