// Reconciles one pod's API object with the state that the scheduler wants, one write at a time.
//
// It enforces the rule that keeps a GPU from being assigned twice: once a Binding is sent, the
// pod's allocation is released only on proof that the Binding can never be applied. A Binding is
// conditional on one resourceVersion of the pod, so a rejection is proof, and so is seeing the pod
// unbound at a later version. When the outcome of a Binding is unknown, the writer touches the pod
// to force such a later version.
//
// weft's scheduling gate is removed once the pod shows its nominated node, so that kube-scheduler's
// first try of the pod is on that node.
//
// A Binding is sent only once the pod shows its nominated node. So after a restart, only nominated
// pods can still have a Binding from the previous process in flight.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/boxed.h"
#include "placement/model/effects.h"

namespace weft {

// The API server abandons a request after 60 s. So for an object that cannot be changed, waiting
// this long also proves that an earlier write can no longer be applied.
inline constexpr Duration kLongestWrite = 70s;

class PodWriter {
 public:
  // Call this with each state of the pod that the watch delivers.
  void observe(const PodSpec& pod, Time now);

  // An empty `node` clears the nomination. Nominating a node also makes kube-scheduler retry the
  // pod.
  void nominate(const std::string& node);
  // Makes kube-scheduler retry a pod that is nominated already.
  void wake() { wake_ = !wanted_nomination_.empty(); }

  // These two return false if the same write has been asked for already. A mark is sent once, so
  // the caller asks again if the pod does not come to show it.
  static constexpr Duration kMarkAgainAfter = 30s;
  bool mark(const ScaleUpMark& mark, Time now);
  // Removes weft's scheduling gate although the pod has no node.
  bool ungate() { return !std::exchange(wants_ungating_, true); }

  // Starts binding the pod. `binding()` is then true until the pod is bound or Progress::failure is
  // reported.
  void bind(Decision decision);
  // Like `bind`, but only finds out the outcome of a Binding that an earlier process may have sent.
  void doubt(Time now);
  bool binding() const { return decision_ || doubt_; }
  bool has_decision() const { return decision_.has_value(); }
  // Whether the pod is being bound, but no Binding is on its way or in doubt. Only then may the
  // decision be withdrawn.
  bool can_withdraw() const { return decision_ && !doubt_ && in_flight_ != Kind::bind; }
  void withdraw() { decision_.reset(); }

  // Call this once the pod is bound. After that, the writer only evicts the pod or updates its
  // preemption record.
  void settle();

  // How persistently an eviction is retried.
  enum class Persistence : std::uint8_t {
    none,
    this_try,       // Give up after any failure.
    until_refused,  // Give up when the eviction is refused, or after some minutes of server errors.
    insists,
  };
  void evict(Persistence persistence);
  void cancel_eviction() { persistence_ = Persistence::none; }
  bool is_evicting() const { return persistence_ != Persistence::none; }
  // Whether an eviction request is in flight that follows no refusal, in which case the pod should
  // be treated as evicted.
  bool is_eviction_sent() const { return in_flight_ == Kind::evict && !was_eviction_refused_; }

  // Touches the unbound pod. Once the watch has delivered that write, it has also delivered all
  // earlier changes.
  void send_watch_probe();
  bool has_seen_watch_probe() const { return probe_ == Probe::seen_in_watch; }

  // Sets the preemption record that the pod's status should hold.
  void record(Boxed<PreemptionRecord> record) { wanted_record_ = std::move(record); }
  bool has_stored_record() const { return stored_record_ && stored_record_ == wanted_record_; }

  // `next` returns the write to send now, if any. `retry_at` returns when to call `next` again.
  std::optional<PodWrite> next(const PodRef& pod, const PodWrite::Evict& eviction, Time now);
  Time retry_at() const { return in_flight_ == Kind::none ? retry_at_.value_or(kNever) : kNever; }

  struct Progress {
    bool bound = false;
    std::optional<std::string> failure;  // No Binding was applied, and none still can be.
    bool evicted = false;
    std::optional<std::string> eviction_refused;
    bool record_stored = false;
  };
  [[nodiscard]] Progress finish(const WriteResult& result, Time now);

 private:
  enum class Kind : std::uint8_t { none, nominate, ungate, touch, bind, evict, record, mark };
  enum class Probe : std::uint8_t { none, due, sent, answered, seen_in_watch };
  struct View {
    std::string version;
    std::string nomination;
    bool awaits_admission = false;
  };
  struct Doubt {
    std::string version;
    Time since;
    std::string error;
  };

  Kind due() const;
  void note_probe_reply(const WriteResult& result);
  void adopt_reply(const PodSpec& pod, Time now);
  Progress resolve_doubt(const PodSpec& pod, Time now);
  Progress note_failure(bool is_refused_nomination, const std::string& error, Time now);
  Progress fail(std::string error);
  Progress finish_eviction(const WriteResult& result, Time now);
  Progress finish_record(const WriteResult& result, Time now);

  // The newest known state of the pod. A write's reply can be newer than the watch. Older states
  // from the watch are then ignored until the watch catches up.
  View view_;
  Time ahead_until_;
  std::vector<std::string> watched_in_flight_;

  std::string wanted_nomination_;
  int refused_nominations_ = 0;  // Counts consecutive refusals.
  bool wake_ = false;
  bool wants_ungating_ = false;
  bool is_mark_due_ = false;
  Boxed<std::pair<ScaleUpMark, Time>> last_mark_;
  bool settled_ = false;
  Persistence persistence_ = Persistence::none;
  bool was_eviction_refused_ = false;
  Probe probe_ = Probe::none;
  std::string probe_version_;
  Boxed<PreemptionRecord> wanted_record_;
  Boxed<PreemptionRecord> stored_record_;
  Boxed<PreemptionRecord> sent_record_;
  // The watch has shown a record since the last one was sent. It may come from a delayed write.
  bool is_record_shown_ = false;
  Boxed<Decision> decision_;
  Boxed<Doubt> doubt_;
  std::string bound_against_;
  int bindings_sent_ = 0;

  Kind in_flight_ = Kind::none;
  int failures_ = 0;
  std::optional<Time> retry_at_;
};

}  // namespace weft
