#include "server/sync/api_writer.h"

#include <unistd.h>

#include <array>
#include <random>

#include "base/clock.h"
#include "base/errors.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "codec/k8s/pod.h"
#include "codec/k8s/scale_up.h"
#include "codec/k8s/terms.h"
#include "codec/k8s/writes.h"

namespace weft {
namespace {

using Outcome = WriteResult::Outcome;

constexpr std::size_t kMaxQueuedEvents = 20'000;

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "weft";
}

std::string path_of(const PodRef& pod) { return kube::object_path(pod.ns, "pods", pod.name); }

// A refused eviction ends a preemption, perhaps halfway through a gang, so only a lasting error
// counts as refused.
Outcome outcome_of_eviction(const kube::Reply& reply) {
  // A PodDisruptionBudget that has not been processed yet says when to try again.
  if (reply.is_throttled() || (reply.status == 429 && reply.retry_after)) return Outcome::unclear;
  const bool has_two_budgets =
      reply.status == 500 && reply.body.find("PodDisruptionBudget") != std::string::npos;
  return has_two_budgets ? Outcome::refused : outcome_of(reply);
}

}  // namespace

ApiWriter::ApiWriter(kube::Client& client, Metrics& metrics, std::string scheduler_name,
                     JobEditor* jobs)
    : client_(client),
      metrics_(metrics),
      sender_(client, metrics),
      jobs_(jobs),
      scheduler_name_(std::move(scheduler_name)),
      instance_(host_name()) {}

void ApiWriter::write(PodWrite write, std::function<void(WriteResult)> done) {
  // Bindings go first, because kube-scheduler's call to bind is waiting for them.
  const bool urgent = std::holds_alternative<PodWrite::Bind>(write.action);
  WorkerPool::Job job = [this, write = std::move(write), done = std::move(done)](
                            const std::stop_token& stop) { done(perform(write, stop)); };
  urgent ? pod_writers_.submit_urgent(std::move(job)) : pod_writers_.submit(std::move(job));
}

WriteResult ApiWriter::perform(const PodWrite& write, const std::stop_token& stop) {
  const PodRef& pod = write.pod;
  const std::string path = path_of(pod);
  const auto nominate = [&](const PodWrite::Nominate& action) {
    const auto call =
        kube::Call::merge_patch(path + "/status", encode_nomination(pod, action.node));
    return read_pod_reply(pod, sender_.send("nomination", call, stop));
  };
  const auto touch = [&](const PodWrite::Touch&) {
    const std::string token =
        fmt::format("{}-{:x}", format_time(wall_now()), std::random_device()());
    const kube::Reply reply =
        sender_.send("touch", kube::Call::merge_patch(path, encode_touch(pod, token)), stop);
    return read_pod_reply(pod, reply.ok() ? reply : client_.send(kube::Call::get(path), stop));
  };
  const auto bind = [&](const PodWrite::Bind& action) {
    const auto call =
        kube::Call::post(path + "/binding", encode_binding(pod, action.decision, action.version));
    log::debug("binding", {{"pod", pod.path()}, {"node", action.decision.node}});
    const kube::Reply reply = sender_.send("binding", call, stop);
    if (reply.ok()) {
      log::info("bound", {{"pod", pod.path()},
                          {"node", action.decision.node},
                          {"gpus", action.decision.gpus.to_string()}});
    }
    return WriteResult{pod.uid, outcome_of(reply), reply.ok() ? "" : reply.error()};
  };
  const auto ungate = [&](const PodWrite::Ungate&) {
    const auto call = kube::Call::strategic_patch(path, encode_ungating(pod));
    return read_pod_reply(pod, sender_.send("gate", call, stop));
  };
  const auto evict = [&](const PodWrite::Evict& terms) {
    const auto post = [&](bool is_dry_run) {
      const auto call = kube::Call::post(path + (is_dry_run ? "/eviction?dryRun=All" : "/eviction"),
                                         encode_eviction(pod));
      kube::Reply reply = client_.send(call, stop);
      if (!is_dry_run || !reply.ok()) sender_.note_reply("eviction", call, reply);
      return reply;
    };
    const kube::Reply reply =
        jobs_ != nullptr ? jobs_->evict(pod, terms, post, stop) : post(/*is_dry_run=*/false);
    return WriteResult{pod.uid, outcome_of_eviction(reply), reply.ok() ? "" : reply.error()};
  };
  const auto record_preemption = [&](const PodWrite::RecordPreemption& action) {
    const auto call = kube::Call::strategic_patch(path + "/status",
                                                  encode_preemption_record(pod.uid, action.record));
    return read_pod_reply(pod, sender_.send("claim", call, stop));
  };
  const auto mark = [&](const PodWrite::MarkForScaleUp& action) {
    const auto call = kube::Call::merge_patch(path, encode_scale_up_mark(pod, action.mark));
    return read_pod_reply(pod, sender_.send("scale-up", call, stop));
  };
  return std::visit(Overloaded{nominate, touch, bind, ungate, evict, record_preemption, mark},
                    write.action);
}

WriteResult ApiWriter::read_pod_reply(const PodRef& pod, const kube::Reply& reply) const {
  if (!reply.ok()) return {pod.uid, outcome_of(reply), reply.error()};
  try {
    const JsonDocument document(reply.body);
    PodSpec seen = decode_pod(document.root(), scheduler_name_);
    if (seen.ref.uid != pod.uid) return {pod.uid, Outcome::gone};
    return {.uid = pod.uid, .pod = std::move(seen)};
  } catch (const BadInput& error) {
    return {pod.uid, Outcome::unclear, error.what()};
  }
}

void ApiWriter::patch_node(const std::string& name, std::string patch) {
  const auto call =
      kube::Call::merge_patch("/api/v1/nodes/" + kube::escape(name), std::move(patch));
  node_writers_.submit(
      [this, call](const std::stop_token& stop) { sender_.insist("node", call, stop); });
}

// Writing to the log can block, and it must not wait for the API server either.
void ApiWriter::publish(Event event) {
  if (event_logger_.backlog() >= kMaxQueuedEvents) {
    metrics_.record_write("event", "dropped");
    return;
  }
  event_logger_.submit([this, event = std::move(event), now = wall_now()](const std::stop_token&) {
    log_and_post(event, now);
  });
}

void ApiWriter::log_and_post(Event event, Time now) {
  const std::string object = event.ns.empty() ? event.name : event.ns + '/' + event.name;
  const bool is_routine = event.about == Event::About::pod || event.about == Event::About::owner;
  log::write(is_routine ? log::Level::info : log::Level::warning, event.text,
             {{"object", object}, {"reason", event.reason}});
  if (event_writers_.backlog() >= kMaxQueuedEvents) {
    metrics_.record_write("event", "dropped");
    return;
  }
  event_writers_.submit([this, event = std::move(event), now](const std::stop_token& stop) {
    const auto call = kube::Call::post(fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events",
                                                   kube::escape(event_namespace(event))),
                                       encode_event(event, instance_, now));
    sender_.insist("event", call, stop);
  });
}

std::string ApiWriter::bind_plainly(const BindArgs& args) {
  const WriteResult found =
      read_pod_reply(args.pod, client_.send(kube::Call::get(path_of(args.pod))));
  if (!found.pod) return found.outcome == Outcome::gone ? "the pod is gone" : found.error;
  if (found.pod->ours) return "filter has not passed this pod";
  if (found.pod->node == args.node) return "";
  const Decision decision{.node = args.node};
  const kube::Reply reply = sender_.send(
      "binding",
      kube::Call::post(path_of(args.pod) + "/binding", encode_binding(args.pod, decision, "")), {});
  return reply.ok() ? "" : reply.error();
}

void ApiWriter::drain(Duration patience) {
  const Time deadline = steady_now() + patience;
  if (pod_writers_.drain(patience) && event_logger_.drain(deadline - steady_now())) {
    event_writers_.drain(deadline - steady_now());
  }
}

}  // namespace weft
