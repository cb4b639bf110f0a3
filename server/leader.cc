#include "server/leader.h"

#include "base/errors.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "codec/writes.h"

namespace weft {
namespace {

constexpr Duration kShutdownGrace = 2s;

}  // namespace

Leader::Leader(Options options, Metrics& metrics)
    : options_(std::move(options)),
      client_(options_.cluster, options_.is_in_office),
      journal_(metrics),
      // Deletions and Bindings carry times that other replicas and the API server wrote.
      loop_(
          metrics, [this] { return client_.server_now(); },
          [this](Effect& effect) { perform(effect); }),
      writer_(client_, metrics, options_.scheduler_name),
      extender_(loop_, calls_, writer_, metrics, options_.scheduler_name),
      desk_(
          names_,
          [this](const auto& visit) {
            loop_.ask([&](Scheduler& scheduler, Time now) {
              scheduler.advance(now);
              visit(scheduler, now);
            });
          },
          list_from(client_)),
      feed_(std::in_place, client_, loop_, metrics, names_,
            [this](Notice notice) { publish(std::move(notice)); }),
      endpoint_(std::in_place, client_, metrics, names_, options_.endpoint) {}

Leader::~Leader() {
  feed_.reset();
  loop_.stop();
}

// The API server holds all state. The grace only spares pods a retry, and the ledger a gap.
void Leader::retire() {
  endpoint_.reset();
  feed_.reset();
  writer_.drain(is_in_office() ? kShutdownGrace : 0s);
  loop_.ask([](Scheduler&, Time) {});  // Lets the answers to those writes out.
  calls_.close();
}

HttpReply Leader::answer(std::string_view name, std::string_view body) {
  if (const auto verb = verbs_.find(std::string(name)); verb != verbs_.end()) {
    return verb->second(body);
  }
  const auto reply = [](int status, std::string text) {
    return HttpReply{status, std::move(text), "application/octet-stream"};
  };
  if (!is_ready()) return reply(503, "weft is still listing nodes, pods and settings");
  try {
    return reply(200, name == kWatchDecisions ? journal_.read(body) : desk_.answer(name, body));
  } catch (const BadInput& error) {
    return reply(400, error.what());
  } catch (const NotFound& error) {
    return reply(404, error.what());
  } catch (const std::exception& error) {
    log::warn("cannot answer", {{"method", name}, {"error", error.what()}});
    return reply(500, error.what());
  }
}

bool Leader::is_ready() {
  return loop_.ask([](Scheduler& scheduler, Time) { return scheduler.started(); });
}

Census Leader::census() {
  return loop_.ask([](Scheduler& scheduler, Time now) {
    scheduler.advance(now);
    return take_census(scheduler);
  });
}

void Leader::perform(Effect& effect) {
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
  std::visit(
      Overloaded{
          write_pod, [&](Notice& notice) { publish(std::move(notice)); },
          [&](NodeMark& mark) { writer_.patch_node(mark.node, encode_node_mark(mark.keeps)); },
          [&](NodeRecut& recut) { writer_.patch_node(recut.node, encode_recut(recut)); },
          [&](BindAnswer& answer) { calls_.answer(answer); }},
      effect);
}

void Leader::publish(Notice notice) {
  if (!is_in_office()) return;
  journal_.record(notice);
  writer_.publish(std::move(notice));
}

}  // namespace weft
