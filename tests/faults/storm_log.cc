#include "tests/faults/storm_log.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <utility>

#include "tests/faults/scheduler_view.h"

namespace weft {
namespace {

double seconds_of(Duration duration) { return audit::Seconds(duration).count(); }

std::string describe_request(const audit::Pod& pod) {
  if (pod.is_foreign()) return fmt::format("{}%, of another scheduler", pod.asks);
  std::string text = fmt::format("{}% of {}, queue {}, priority {}", pod.asks, pod.minimum,
                                 pod.queue, pod.priority);
  for (const audit::Role& role : pod.roles) {
    text += fmt::format(", role {} of {}{}", role.name, role.minimum,
                        role.in_one_rack ? " in one rack" : "");
  }
  if (!pod.pool.empty()) text += ", pool " + pod.pool;
  if (pod.in_one_rack) text += ", one rack";
  if (!pod.apart_group.empty()) text += ", apart";
  if (!pod.spread_group.empty()) text += ", spread";
  if (pod.is_scavenger) text += ", scavenger";
  if (pod.is_refused) text += ", refused";
  if (pod.is_service) text += ", service";
  if (pod.is_movable) text += ", movable";
  if (pod.restarts_on_gpu_failure) text += ", leaves a failed GPU";
  if (pod.is_starting) text += ", slow to start";
  return text;
}

std::string describe_reservation(const ReservationView& reservation) {
  std::string text = " " + reservation.job + "[";
  for (const auto& [node, gpus] : reservation.places) text += node + ':' + gpus.to_string() + ' ';
  text += reservation.keeps_capacity ? "capacity " : "";
  text += reservation.keeps_quota ? "quota " : "";
  if (reservation.start == kNever) return text + "start unknown]";
  return text + fmt::format("start {:.0f}]", seconds_of(reservation.start.time_since_epoch()));
}

}  // namespace

void StormLog::note(const std::string& line) {
  if (!is_kept_) return;
  for (; events_logged_ < world_.events().size(); ++events_logged_) {
    const Event& event = world_.events()[events_logged_];
    if (std::exchange(last_lines_["to " + event.uid], event.reason) == event.reason) continue;
    text_ += fmt::format("        {} is told {}: {}\n", event.name, event.reason, event.text);
  }
  text_ += fmt::format("{:.2f} {}\n", seconds_of(world_.now().time_since_epoch()), line);
}

void StormLog::note(const Settings& settings, const audit::Queues& queues) {
  if (!is_kept_) return;
  note(fmt::format("reservationTimeout {} s, maxWait {} s, reservationHorizon {} s",
                   seconds_of(settings.reservation_timeout), seconds_of(settings.max_wait),
                   seconds_of(settings.reservation_horizon)));
  note(fmt::format("restartHold {} s, startTimeout {} s, brokenGangs {}, evictions {}",
                   seconds_of(settings.restart_hold),
                   seconds_of(settings.start_timeout.value_or(0s)),
                   settings.restarts_broken_gangs ? "restart" : "keep", settings.evictions));
  const WorkLimits& limits = settings.work_limits;
  note(fmt::format("work limits: {} steps in a round, shortlists above {} pods",
                   limits.steps_per_round, limits.pods_searched_in_full));
  for (const auto& [name, queue] : queues) {
    note(fmt::format("queue {}{}: guaranteed {}, limit {}", name,
                     queue.parent.empty() ? "" : " under " + queue.parent, queue.guarantee,
                     queue.limit));
  }
}

void StormLog::note(const audit::Pod& pod) {
  if (!is_kept_) return;
  const PodSpec& spec = world_.pod(pod.uid);
  std::string request = describe_request(pod);
  if (spec.terms.runtime) request += fmt::format(", for {} s", seconds_of(*spec.terms.runtime));
  note_if_changed(
      pod.uid, fmt::format("{} ({}) {}{}{}{}", pod.uid, request,
                           pod.node.empty() ? "waits for " + pod.nominated_node
                                            : "is on " + world_.where(pod.uid),
                           pod.terminating ? ", terminating" : "", pod.finished ? ", finished" : "",
                           pod.record ? fmt::format(", preempting {} for {}", pod.record->victims,
                                                    pod.record->capacity)
                                      : ""));
}

void StormLog::note_reservations() {
  if (!is_kept_) return;
  std::string line = "reserved:";
  for (const ReservationView& each : view_reservations(world_.scheduler())) {
    line += describe_reservation(each);
  }
  note_if_changed("reservations", line);
}

void StormLog::note_if_changed(const std::string& subject, const std::string& line) {
  if (std::exchange(last_lines_[subject], line) != line) note(line);
}

}  // namespace weft
