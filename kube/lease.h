// Competes for a Lease, as client-go's leader election does.
//
// A holder trusts its lease for 10 s from when it last asked to renew it, and a rival takes over
// only after seeing it unchanged for 15 s. Each goes by its own clock, and the 5 s between are for
// the writes that were on their way.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "base/json.h"
#include "kube/client.h"

namespace weft::kube {

class Lease {
 public:
  struct Options {
    std::string ns;
    std::string name;
    std::string identity;  // Unlike any other run's.
    std::string address;   // Published with the lease, for the others to reach its holder.
    Duration duration = 15s;
    Duration renew_deadline = 10s;
    Duration period = 1s;  // Between looks. A holder renews at every second one.
  };

  // Counts the times that it was won. A term that has lapsed never resumes, even if no one else
  // took the lease meanwhile.
  using Term = std::uint64_t;

  Lease(Config config, Options options);

  // Stops competing and gives the lease up, so that the next holder need not wait. Stop writing
  // first.
  void resign();

  // These are safe from any thread.
  std::optional<Term> term() const;
  // Of another holder, while its lease lasts.
  std::string address_of_holder() const;

 private:
  void run(const std::stop_token& stop);
  void observe(Json lease);
  // These return what went wrong, if anything.
  std::string look(const std::stop_token& stop);
  std::string write(bool holds, const std::stop_token& stop);

  Client client_;
  const Options options_;
  // These are the thread's own.
  std::string version_;  // Empty while there is no Lease.
  std::string holder_;
  std::string record_;
  std::string acquired_;
  std::int64_t transitions_ = 0;
  std::string problem_;

  mutable std::mutex mutex_;  // Guards all below.
  Term term_ = 0;
  Duration held_until_{};  // These two on a clock that also counts while the machine is suspended.
  Duration expires_at_{};
  std::string address_;

  std::jthread thread_;
};

}  // namespace weft::kube
