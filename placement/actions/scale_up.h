// Makes a node autoscaler add the nodes that waiting pods could use, and no others.
//
// An autoscaler knows neither quotas nor gangs. So weft hides the pods that more nodes would not
// start, and asks for a gang's nodes together, with those of its later stages. Where it cannot ask,
// it lets the first stage start alone, so that the pods of the next appear.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "placement/actions/action.h"
#include "placement/actions/capacity_requests.h"
#include "placement/binding/pod_reconciler.h"
#include "placement/search/admission.h"

namespace weft {

class ScaleUp final : public PeriodicAction {
 public:
  ScaleUp(State& state, const Reservations& reservations, Admission& admission,
          SchedulingQueue& queue, PodReconciler& reconciler, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        queue_(queue),
        reconciler_(reconciler),
        outbox_(outbox) {}

  // Until this is called, `tick` does nothing.
  void enable() { is_enabled_ = true; }
  CapacityRequests& requests() { return requests_; }

  Time tick(Time now) override;

 private:
  // What one pass over the waiting gangs has gathered.
  struct Review {
    Time now;
    std::deque<Charge> charges;
    // Each gang that nodes would help is charged, as if they had come.
    Statement quota;
    std::map<std::string, CapacityRequest> wanted;
    std::size_t visible = 0;  // The pods of the gangs so far that an autoscaler is to see.
    int marks_sent = 0;
    Time next = kNever;

    void repeat_by(Time time) { next = std::min(next, time); }
  };

  void review_gang(Gang& gang, Review& review);
  std::size_t admit_members(const Gang& gang, const GangStatus& status,
                            std::span<Pod* const> members, Review& review);
  bool try_to_charge(const Gang& gang, std::span<const Request* const> requests, bool must,
                     Review& review);
  // Returns the first of the gang's requests, unless there is none or one has failed.
  const CapacityRequest* request_capacity(const Gang& gang, const GangStatus& status,
                                          std::span<Pod* const> members, Review& review);
  void consider_starting_alone(Gang& gang, const GangStatus& status, Review& review);
  bool has_seen_an_autoscaler(const Gang& gang) const;
  void mark(Pod& pod, bool would_nodes_help, const CapacityRequest* request, Review& review);

  State& state_;
  const Reservations& reservations_;
  Admission& admission_;
  SchedulingQueue& queue_;
  PodReconciler& reconciler_;
  Outbox& outbox_;

  bool is_enabled_ = false;
  Time rests_until_;
  CapacityRequests requests_;
  std::map<std::string, CapacityRequest> wanted_;
  std::set<std::string> starting_alone_;  // The gangs' keys.
};

}  // namespace weft
