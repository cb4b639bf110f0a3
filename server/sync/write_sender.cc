#include "server/sync/write_sender.h"

#include <array>

#include "base/clock.h"
#include "base/log.h"

namespace weft {

WriteResult::Outcome outcome_of(const kube::Reply& reply) {
  if (reply.ok()) return WriteResult::Outcome::done;
  if (reply.status == 404) return WriteResult::Outcome::gone;
  const bool refused =
      reply.status >= 400 && reply.status < 500 && reply.status != 408 && reply.status != 409;
  return refused ? WriteResult::Outcome::refused : WriteResult::Outcome::unclear;
}

void WriteSender::insist(std::string_view kind, const kube::Call& call,
                         const std::stop_token& stop) {
  for (int tries = 0;
       tries < 3 && outcome_of(send(kind, call, stop)) == WriteResult::Outcome::unclear; ++tries) {
    if (!sleep_for(1s, stop)) return;
  }
}

kube::Reply WriteSender::send(std::string_view kind, const kube::Call& call,
                              const std::stop_token& stop) {
  kube::Reply reply = client_.send(call, stop);
  note_reply(kind, call, reply);
  return reply;
}

void WriteSender::note_reply(std::string_view kind, const kube::Call& call,
                             const kube::Reply& reply) {
  constexpr std::array kResults = {"done", "gone", "refused", "unclear"};
  metrics_.record_write(kind, kResults.at(static_cast<std::size_t>(outcome_of(reply))));
  if (!reply.ok()) {
    // Pods are often deleted or changed during a write, so 404 and 409 are routine.
    const bool routine = reply.status == 404 || reply.status == 409;
    log::write(routine ? log::Level::debug : log::Level::warning, "a write failed",
               {{"kind", kind}, {"path", call.path}, {"error", reply.error()}});
  }
}

}  // namespace weft
