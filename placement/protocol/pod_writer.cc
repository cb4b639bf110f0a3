#include "placement/protocol/pod_writer.h"

#include <algorithm>
#include <utility>

namespace weft {
namespace {

using Outcome = WriteResult::Outcome;

constexpr int kMaxBindings = 4;
constexpr int kMaxNominations = 15;  // The retries take about four minutes.
constexpr int kRefusalsBeforeBindingAnyway = 3;
constexpr int kMaxEvictions = 12;  // The retries take about six minutes.

// How long to wait for the watch to reach the version that a write's reply showed. The wait is
// limited because a relist can skip that version.
constexpr Duration kLongestLead = 5s;

}  // namespace

void PodWriter::observe(const PodSpec& pod, Time now) {
  if (in_flight_ != Kind::none) watched_in_flight_.push_back(pod.version);
  if (probe_ == Probe::answered && pod.version == probe_version_) probe_ = Probe::seen_in_watch;
  is_record_shown_ = pod.preemption_record.has_value();
  if (now < ahead_until_ && pod.version != view_.version) return;
  view_ = {pod.version, pod.nominated_node, pod.awaits_admission};
  ahead_until_ = {};
  // A record write that timed out, or that an earlier process sent, can be applied at any time.
  if (in_flight_ != Kind::record) stored_record_ = pod.preemption_record;
}

void PodWriter::send_watch_probe() {
  probe_ = Probe::due;
  retry_at_.reset();
}

void PodWriter::nominate(const std::string& node) {
  if (node == wanted_nomination_) return;
  wanted_nomination_ = node;
  wake_ = !node.empty();
}

bool PodWriter::mark(const ScaleUpMark& mark, Time now) {
  if (last_mark_ && last_mark_->first == mark && now < last_mark_->second + kMarkAgainAfter) {
    return false;
  }
  last_mark_ = std::pair(mark, now);
  return is_mark_due_ = true;
}

void PodWriter::bind(Decision decision) {
  wanted_nomination_ = decision.node;
  wake_ = false;
  decision_ = std::move(decision);
  bindings_sent_ = 0;
  failures_ = 0;
  retry_at_.reset();
}

void PodWriter::doubt(Time now) { doubt_ = Doubt{view_.version, now, ""}; }

void PodWriter::settle() {
  settled_ = true;
  decision_.reset();
  doubt_.reset();
  retry_at_.reset();
}

void PodWriter::evict(Persistence persistence) {
  persistence_ = persistence;
  was_eviction_refused_ = false;
  failures_ = 0;
  retry_at_.reset();
}

PodWriter::Kind PodWriter::due() const {
  const bool is_record_wrong =
      wanted_record_ != stored_record_ || (!wanted_record_ && is_record_shown_);
  if (settled_ && is_evicting()) return Kind::evict;
  if (settled_) return is_record_wrong ? Kind::record : Kind::none;
  if (doubt_) return Kind::touch;
  // If the API server keeps refusing nominations, the pod is bound without one. A nomination that
  // failed for another reason is retried.
  const bool nominated = view_.nomination == wanted_nomination_;
  const bool may_go_on = nominated || refused_nominations_ >= kRefusalsBeforeBindingAnyway;
  if (decision_ && may_go_on) return Kind::bind;
  if (view_.awaits_admission && !wanted_nomination_.empty() && may_go_on) return Kind::ungate;
  if (!nominated) return Kind::nominate;
  if (wake_ || probe_ == Probe::due) return Kind::touch;
  if (is_record_wrong) return Kind::record;
  if (is_mark_due_) return Kind::mark;
  return view_.awaits_admission && wants_ungating_ ? Kind::ungate : Kind::none;
}

std::optional<PodWrite> PodWriter::next(const PodRef& pod, const PodWrite::Evict& eviction,
                                        Time now) {
  if (in_flight_ != Kind::none || now < retry_at_) return std::nullopt;
  retry_at_.reset();
  in_flight_ = due();
  watched_in_flight_ = {view_.version};
  if (in_flight_ == Kind::none) return std::nullopt;
  if (in_flight_ == Kind::evict) return PodWrite{pod, eviction};
  if (in_flight_ == Kind::record) {
    is_record_shown_ = false;
    sent_record_ = wanted_record_;
    return PodWrite{pod, PodWrite::RecordPreemption{sent_record_.copy()}};
  }
  if (in_flight_ == Kind::mark) {
    is_mark_due_ = false;
    return PodWrite{pod, PodWrite::MarkForScaleUp{last_mark_->first}};
  }
  if (in_flight_ == Kind::bind && decision_) {
    ++bindings_sent_;
    bound_against_ = view_.version;
    return PodWrite{pod, PodWrite::Bind{*decision_, bound_against_}};
  }
  wake_ = false;
  if (in_flight_ == Kind::nominate) return PodWrite{pod, PodWrite::Nominate{wanted_nomination_}};
  if (in_flight_ == Kind::ungate) return PodWrite{pod, PodWrite::Ungate{}};
  if (probe_ == Probe::due) probe_ = Probe::sent;
  return PodWrite{pod, PodWrite::Touch{}};
}

PodWriter::Progress PodWriter::finish(const WriteResult& result, Time now) {
  const Kind kind = std::exchange(in_flight_, Kind::none);
  if (kind == Kind::evict) return finish_eviction(result, now);
  if (kind == Kind::record) return finish_record(result, now);
  if (settled_) return {};
  if (kind == Kind::mark) {
    if (result.pod) adopt_reply(*result.pod, now);
    return {};
  }
  if (probe_ == Probe::sent) note_probe_reply(result);
  if (result.outcome == Outcome::gone) {
    retry_at_ = now + kLongestWrite;  // The watch will soon report the deletion too.
    return binding() ? fail("the pod is gone") : Progress{};
  }
  if (kind == Kind::bind) {
    if (result.outcome == Outcome::done) return {.bound = true};
    if (result.outcome == Outcome::refused) return fail(result.error);
    doubt_ = Doubt{bound_against_, now, result.error};
    return {};
  }
  if (!result.pod) {
    wake_ = !wanted_nomination_.empty();
    return note_failure(kind == Kind::nominate && result.outcome == Outcome::refused, result.error,
                        now);
  }
  adopt_reply(*result.pod, now);
  if (doubt_) return resolve_doubt(*result.pod, now);
  // An admission webhook can undo a change while the write still succeeds.
  if (kind == Kind::ungate && result.pod->awaits_admission) return note_failure(false, "", now);
  const bool dropped = kind == Kind::nominate &&
                       result.pod->version == watched_in_flight_.front() &&
                       view_.nomination != wanted_nomination_;
  if (dropped) return note_failure(/*is_refused_nomination=*/true, "", now);
  failures_ = 0;
  if (kind == Kind::nominate) refused_nominations_ = 0;
  return {};
}

PodWriter::Progress PodWriter::note_failure(bool is_refused_nomination, const std::string& error,
                                            Time now) {
  refused_nominations_ += is_refused_nomination ? 1 : 0;
  const bool delays_a_binding = decision_ && !doubt_;
  retry_at_ =
      now + (delays_a_binding && is_refused_nomination ? 0ms : backoff(failures_, 200ms, 30s));
  if (++failures_ < kMaxNominations || !delays_a_binding) return {};
  return fail("its nomination cannot be written: " + error);
}

PodWriter::Progress PodWriter::finish_eviction(const WriteResult& result, Time now) {
  if (result.outcome == Outcome::done || result.outcome == Outcome::gone) {
    // A pod that is gone may have been evicted by an earlier try that got no answer.
    const bool is_evicted = result.outcome == Outcome::done || failures_ > 0;
    cancel_eviction();
    return {.evicted = is_evicted};
  }
  retry_at_ = now + backoff(failures_++, 1s, 1min);
  const bool is_worth_a_retry = result.outcome == Outcome::unclear && failures_ < kMaxEvictions;
  if (is_worth_a_retry && persistence_ >= Persistence::until_refused) return {};
  was_eviction_refused_ = true;
  if (persistence_ != Persistence::insists) cancel_eviction();
  return {.eviction_refused = result.error};
}

PodWriter::Progress PodWriter::finish_record(const WriteResult& result, Time now) {
  if (result.outcome == Outcome::gone) {
    wanted_record_ = stored_record_ = std::nullopt;
    is_record_shown_ = false;
    return {};
  }
  if (result.outcome != Outcome::done) {
    // A record may have been written, or may still be there, so it will have to be removed.
    if (result.outcome == Outcome::unclear || !sent_record_) stored_record_ = PreemptionRecord();
    retry_at_ = now + backoff(failures_++, 200ms, 30s);
    return {};
  }
  failures_ = 0;
  stored_record_ = std::exchange(sent_record_, std::nullopt);
  if (result.pod && !settled_) adopt_reply(*result.pod, now);
  return {.record_stored = true};
}

void PodWriter::note_probe_reply(const WriteResult& result) {
  probe_ = Probe::none;
  if (!result.pod) return;
  probe_version_ = result.pod->version;
  probe_ = std::ranges::count(watched_in_flight_, probe_version_) > 0 ? Probe::seen_in_watch
                                                                      : Probe::answered;
}

void PodWriter::adopt_reply(const PodSpec& pod, Time now) {
  if (std::ranges::count(watched_in_flight_, pod.version) > 0) return;
  view_ = {pod.version, pod.nominated_node, pod.awaits_admission};
  ahead_until_ = now + kLongestLead;
}

PodWriter::Progress PodWriter::resolve_doubt(const PodSpec& pod, Time now) {
  const Doubt doubt = *doubt_;
  if (pod.version == doubt.version && now < doubt.since + kLongestWrite) {
    retry_at_ = now + backoff(failures_++, 1s, 10s);
    return {};
  }
  doubt_.reset();
  const bool tries_again = decision_ && bindings_sent_ < kMaxBindings && !pod.terminating;
  return tries_again ? Progress{} : fail(doubt.error);
}

PodWriter::Progress PodWriter::fail(std::string error) {
  decision_.reset();
  doubt_.reset();
  return {.failure = std::move(error)};
}

}  // namespace weft
