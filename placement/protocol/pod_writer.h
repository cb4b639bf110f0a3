// Brings one pod's object in line with what the scheduler wants, one write at a time.
//
// It upholds the rule that keeps a GPU from being given twice: once a Binding is sent, its room is
// given up only on proof that it can never land. A Binding is tied to one version of the pod, so a
// refusal is proof, and so is a pod that is unbound at a later version. When the fate of a Binding
// is in doubt, the writer touches the pod to force that later version.
//
// A Binding is sent only once the pod shows its nomination. So after a restart, the nominated pods
// are the only ones for which a Binding from the last run can still be on its way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "placement/model/effects.h"

namespace weft {

class PodWriter {
 public:
  // What the watch shows of the pod.
  void observe(const PodSpec& pod, Time now);

  // `node` is empty for no nomination. Asking for a node also wakes the pod.
  void nominate(const std::string& node);

  // From here on `binding()` is true, until the pod is bound or `failure` is reported.
  void bind(Decision decision);
  // The same, for a Binding that an earlier run may have sent.
  void doubt(Time now);
  bool binding() const { return decision_.has_value() || doubt_.has_value(); }
  bool has_decision() const { return decision_.has_value(); }

  // The pod is bound, so nothing is wanted of it any more; unless it is to be evicted.
  void settle();

  enum class Resolve : std::uint8_t {
    none,
    this_try,       // Any failure ends it.
    until_refused,  // Or until the server has failed for some minutes.
    insists,
  };
  void evict(Resolve resolve);
  void spare() { resolve_ = Resolve::none; }
  bool is_evicting() const { return resolve_ != Resolve::none; }
  // The first try is on its way, and so the pod is as good as evicted.
  bool is_eviction_sent() const { return in_flight_ == Kind::evict && failures_ == 0; }

  // Touches the unbound pod. Once the watch shows that, it has shown all that came before.
  void send_watch_probe();
  bool has_seen_watch_probe() const { return probe_ == Probe::heard; }

  // What the pod's status should hold.
  void record(std::optional<PreemptionRecord> record) { wanted_record_ = std::move(record); }
  bool has_stored_record() const { return stored_record_ && stored_record_ == wanted_record_; }

  // The write to send now, if any; or the time to ask again.
  std::optional<PodWrite> next(const PodRef& pod, Time now);
  Time retry_at() const { return in_flight_ == Kind::none ? retry_at_.value_or(kNever) : kNever; }

  struct Progress {
    bool bound = false;
    std::optional<std::string> failure;  // No Binding has landed, and none can.
    bool evicted = false;
    std::optional<std::string> eviction_refused;
    bool record_stored = false;
  };
  [[nodiscard]] Progress finish(const WriteResult& result, Time now);

 private:
  enum class Kind : std::uint8_t { none, nominate, touch, bind, evict, record };
  enum class Probe : std::uint8_t { none, due, sent, answered, heard };
  struct View {
    std::string version;
    std::string nomination;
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

  // The newest state known. A write's reply can run ahead of the watch, whose older states are
  // then passed over until it has caught up.
  View view_;
  Time ahead_until_;
  std::vector<std::string> watched_in_flight_;

  std::string wanted_nomination_;
  int refused_nominations_ = 0;  // In a row.
  bool wake_ = false;
  bool settled_ = false;
  Resolve resolve_ = Resolve::none;
  Probe probe_ = Probe::none;
  std::string probe_version_;
  std::optional<PreemptionRecord> wanted_record_;
  std::optional<PreemptionRecord> stored_record_;
  std::optional<PreemptionRecord> sent_record_;
  bool is_record_shown_ = false;  // By the watch, since the last was sent. It may be a late one.
  std::optional<Decision> decision_;
  std::optional<Doubt> doubt_;
  std::string bound_against_;
  int bindings_sent_ = 0;

  Kind in_flight_ = Kind::none;
  int failures_ = 0;
  std::optional<Time> retry_at_;
};

}  // namespace weft
