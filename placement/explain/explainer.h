// Works out why a gang waits, and tells its waiting members in Events.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "placement/actions/mig.h"
#include "placement/actions/preempt.h"

namespace weft {

class Explainer {
 public:
  Explainer(const State& state, Reservations& reservations, Admission& admission,
            const PodReconciler& reconciler, const Preempt& preempt, const Mig& mig, Outbox& outbox)
      : state_(state),
        reservations_(reservations),
        admission_(admission),
        reconciler_(reconciler),
        preempt_(preempt),
        mig_(mig),
        outbox_(outbox) {}

  // Call this before the reports that follow a round.
  void begin_reports() { set_aside_.clear(); }
  // Sends the Events that are due. Returns when the numbers in them are next worth checking.
  Time report(Gang& gang, const GangStatus& status, Time now);

  // The reason as of this moment. This changes nothing.
  Refusal explain(const Gang& gang, const GangStatus& status, const HeadSet& respected);

 private:
  struct Question {
    const Gang& gang;
    const GangStatus& status;
    const HeadSet& respected;
    bool may_use_cache = false;
  };

  struct CachedRefusal {
    Refusal refusal;
    Stamp stamp = 0;
  };

  Refusal answer(const Question& question);
  Refusal explain_lack(const Question& question, const GangAsk& ask);
  Refusal explain_nodes(const GangAsk& ask, bool may_use_cache);
  std::optional<Refusal> explain_closed(const Gang& gang, const GangAsk& ask,
                                        const WindowSet& windows);
  std::optional<Refusal> explain_reserved(const Question& question, const GangAsk& ask);
  Refusal explain_preemption(const Reservation& preemption) const;
  std::int64_t count_gpus_set_aside(const Question& question, const Request& request);
  void expire_cache(Time now);

  const State& state_;
  Reservations& reservations_;
  Admission& admission_;
  const PodReconciler& reconciler_;
  const Preempt& preempt_;
  const Mig& mig_;
  Outbox& outbox_;

  std::map<std::pair<Request, PodProfile>, CachedRefusal> cache_;  // For lone pods.
  std::map<Request, std::int64_t> set_aside_;  // GPUs, by the request without its size.
  Time cache_expires_at_;
  Stamp cache_swept_at_ = 0;
};

}  // namespace weft
