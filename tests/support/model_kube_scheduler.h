// A model of kube-scheduler. Like the real one, it leaves a refused pod alone until that pod or the
// cluster changes, so a wake-up that weft forgets shows as a pod that does not start.
#pragma once

#include "tests/support/model_api.h"

namespace weft {

class ModelKubeScheduler {
 public:
  using Filter = std::function<bool(const PodSpec&, const std::string& node)>;

  ModelKubeScheduler(ModelApi& api, const Filter& feasible) : api_(api), feasible_(feasible) {}

  // One cycle for each pod that is due. `its_time` is by weft's clock.
  void schedule(Scheduler& weft, Time its_time);
  // One cycle for that pod alone, if it is due.
  void reach(const std::string& uid, Scheduler& weft, Time its_time) {
    if (is_due(api_.pod(uid))) attempt(api_.pod(uid), weft, its_time);
  }
  void receive(const BindAnswer& answer);
  // weft has died, so the calls to bind fail.
  void lose_calls();
  // It has died itself, and its successor remembers nothing.
  void hang_up(Scheduler& weft, Time its_time);

  // The node of the pod's open call to bind, or null.
  const std::string* assumed_node(const std::string& uid) const;
  std::vector<std::string> pods_in_bind() const;
  Time next_retry() const;

  // It does so after a failed bind, unless that write fails. By default it does fail, since weft
  // must not rely on it to shut a Binding out.
  std::function<bool()> clears_nominations = [] { return false; };
  // Called with the answer to each call to filter.
  std::function<void(const std::string& uid, const std::optional<Verdict>&)> filtered =
      [](auto&, auto&) {};

 private:
  struct BindCall {
    std::string uid;
    std::string node;
  };
  struct Rest {
    Time until;
    std::string version;  // Of a refused pod, whose rest ends when this or the next changes.
    int cluster_events = 0;
  };

  bool is_due(const PodSpec& pod) const;
  void take_verdicts(Scheduler& weft);
  bool waits_for_claims(const std::string& uid, Scheduler& weft);
  void attempt(const PodSpec& pod, Scheduler& weft, Time its_time);
  void fail(const std::string& uid);

  ModelApi& api_;
  const Filter& feasible_;
  std::map<Ticket, BindCall> calls_;
  std::map<std::string, Rest> rests_;
  std::map<std::string, Verdict> published_;  // As the service would have them.
  std::map<std::string, Time> waiting_since_;
  std::uint64_t tickets_ = 0;
};

}  // namespace weft
