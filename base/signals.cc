#include "base/signals.h"

#include <pthread.h>

#include <csignal>

#include "base/clock.h"

namespace weft {

Interruption::Interruption() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::jthread([this, signals](const std::stop_token& destroyed) {
    const std::stop_callback unblock(destroyed,
                                     [self = pthread_self()] { pthread_kill(self, SIGINT); });
    int number = 0;
    sigwait(&signals, &number);
    interrupted_.request_stop();
  });
}

void Interruption::wait() const {
  while (sleep_for(24h, token())) {
  }
}

}  // namespace weft
