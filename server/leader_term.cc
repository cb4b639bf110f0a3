#include "server/leader_term.h"

#include "base/errors.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "codec/k8s/writes.h"

namespace weft {
namespace {

constexpr Duration kShutdownGrace = 2s;

}  // namespace

LeaderTerm::LeaderTerm(Options options, Metrics& metrics)
    : options_(std::move(options)),
      client_(options_.cluster, options_.is_leading),
      journal_(metrics),
      // The loop uses the API server's clock, because deletions and Bindings carry times that other
      // replicas and the API server wrote.
      loop_(
          metrics, [this] { return client_.server_now(); },
          [this](Effect& effect) { perform(effect); }),
      jobs_(options_.edits_jobs ? std::make_unique<JobEditor>(client_, metrics) : nullptr),
      writer_(client_, metrics, options_.scheduler_name, jobs_.get()),
      claims_(client_, metrics, options_.scheduler_name),
      capacity_(client_, loop_, metrics, options_.scheduler_name),
      extender_(loop_, calls_, writer_, metrics, options_.scheduler_name),
      history_(client_, loop_, metrics, names_, options_.history.max_age),
      queries_(
          names_, [this](const auto& question) { questions_.ask(question); }, list_from(client_),
          [this](const auto& look) {
            history_.catch_up();
            history_.read(look);
          }),
      feed_(std::in_place, client_, loop_, metrics, jobs_.get(), history_, names_,
            [this](Event event) { publish(std::move(event)); }),
      endpoint_(std::in_place, client_, metrics, names_, options_.endpoint) {}

LeaderTerm::~LeaderTerm() {
  feed_.reset();
  loop_.stop();
}

// The API server holds all state, so the grace period is not needed for correctness. It only avoids
// a retry for some pods and a gap in the ledger.
void LeaderTerm::retire() {
  endpoint_.reset();
  feed_.reset();
  writer_.drain(is_leading() ? kShutdownGrace : 0s);
  // Wait for the loop to process the results of those writes and answer their calls to bind.
  loop_.ask([](Scheduler&, Time) {});
  calls_.close();
}

MetricFamilies LeaderTerm::workload_gauges() const {
  MetricFamilies gauges;
  if (!is_ready()) return gauges;
  history_.read([&](const History& history) {
    gauges = to_gauges(history, options_.history.workloads_with_series, client_.server_now());
  });
  return gauges;
}

HttpReply LeaderTerm::answer(std::string_view name, std::string_view body) {
  if (const auto verb = verbs_.find(std::string(name)); verb != verbs_.end()) {
    return verb->second(body);
  }
  const auto reply = [](int status, std::string text) {
    return HttpReply{status, std::move(text), "application/octet-stream"};
  };
  if (!is_ready()) return reply(503, "weft is still listing nodes, pods and settings");
  try {
    return reply(200, name == kWatchDecisions ? journal_.read(body) : queries_.answer(name, body));
  } catch (const BadInput& error) {
    return reply(400, error.what());
  } catch (const NotFound& error) {
    return reply(404, error.what());
  } catch (const std::exception& error) {
    log::warn("a query failed", {{"method", name}, {"error", error.what()}});
    return reply(500, error.what());
  }
}

void LeaderTerm::perform(Effect& effect) {
  const auto write_pod = [this](PodWrite& write) {
    writer_.write(write, [this, write](WriteResult result) {
      const auto* bind = std::get_if<PodWrite::Bind>(&write.action);
      if (bind != nullptr && result.outcome == WriteResult::Outcome::done) {
        journal_.record(write.pod, bind->decision);
      }
      loop_.post([result = std::move(result)](Scheduler& scheduler, Time now) mutable {
        scheduler.finish_write(std::move(result), now);
      });
    });
  };
  const auto write_claim = [this](ClaimWrite& write) {
    claims_.write(std::move(write), [this](ClaimResult result) {
      loop_.post([result = std::move(result)](Scheduler& scheduler, Time now) mutable {
        scheduler.finish_claim_write(std::move(result), now);
      });
    });
  };
  std::visit(
      Overloaded{write_pod, write_claim,
                 [&](CapacityWrite& write) { capacity_.write(std::move(write)); },
                 [&](Event& event) { publish(std::move(event)); },
                 [&](NodeMark& mark) { writer_.patch_node(mark.node, encode_node_mark(mark)); },
                 [&](MigReconfigure& change) {
                   writer_.patch_node(change.node, encode_mig_reconfigure(change));
                 },
                 [&](UtilizationRequest& request) {
                   writer_.patch_node(request.node, encode_utilization_request(request));
                 },
                 [&](BindAnswer& answer) { calls_.answer(answer); }},
      effect);
}

void LeaderTerm::publish(Event event) {
  if (!is_leading()) return;
  journal_.record(event);
  writer_.publish(std::move(event));
}

}  // namespace weft
