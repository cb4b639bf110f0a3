#include "placement/protocol/claim_writer.h"

#include <algorithm>
#include <utility>

#include "placement/protocol/pod_writer.h"

namespace weft {
namespace {

constexpr int kRefusalsBeforeGivingUp = 3;

bool shows(const ResourceClaim& claim, const ClaimedDevices& devices) {
  return claim.is_allocated &&
         std::ranges::equal(claim.devices, devices, &dra::DeviceResult::is_like);
}

}  // namespace

void ClaimWriter::inherit(const ResourceClaim& claim, Time now) {
  is_inherited_ = true;
  doubted_version_ = claim.version;
  doubt_ends_ = now + kLongestWrite;
}

const ClaimedDevices& ClaimWriter::list_unsettled(const ResourceClaim& claim, Time now) const {
  static const ClaimedDevices none;
  return is_in_doubt(claim, now) ? unsettled_ : none;
}

bool ClaimWriter::has(const ResourceClaim& claim, const ClaimedDevices& devices, Time now) const {
  return shows(claim, devices) && !is_in_doubt(claim, now);
}

bool ClaimWriter::can_allocate(const ResourceClaim& claim, Time now) const {
  return in_flight_ == Kind::none && now >= retry_at_ && !claim.is_allocated && claim.is_marked &&
         claim.has_finalizer() && !may_get_unknown_devices(claim, now);
}

ClaimWriter::Kind ClaimWriter::choose(const ResourceClaim& claim, Goal goal, Time now) const {
  if (wants_read_) return Kind::read;
  if (goal == Goal::leave) return Kind::none;
  if (claim.is_allocated) return Kind::deallocate;
  if (goal == Goal::release || may_get_unknown_devices(claim, now)) {
    return claim.is_marked && (claim.has_finalizer() || !claim.is_deleted) ? Kind::release
                                                                           : Kind::none;
  }
  return (claim.is_marked && claim.has_finalizer()) || claim.is_deleted ? Kind::none
                                                                        : Kind::protect;
}

std::optional<ClaimWrite> ClaimWriter::next(const ResourceClaim& claim, Goal goal, Time now) {
  const Kind kind =
      in_flight_ == Kind::none && now >= retry_at_ ? choose(claim, goal, now) : Kind::none;
  std::vector<std::string> finalizers = claim.finalizers;
  std::erase(finalizers, kClaimFinalizer);
  switch (kind) {
    case Kind::read: wants_read_ = false; return send(kind, claim, ClaimWrite::Read{}, now);
    case Kind::deallocate: return send(kind, claim, ClaimWrite::Deallocate{}, now);
    case Kind::protect:
      finalizers.emplace_back(kClaimFinalizer);
      return send(kind, claim, ClaimWrite::Mark{true, std::move(finalizers)}, now);
    case Kind::release:
      return send(kind, claim, ClaimWrite::Mark{false, std::move(finalizers)}, now);
    default: return std::nullopt;
  }
}

ClaimWrite ClaimWriter::allocate(const ResourceClaim& claim, ClaimWrite::Allocate allocation,
                                 Time now) {
  last_sent_.clear();
  for (const ClaimWrite::Allocate::Device& each : allocation.devices) {
    last_sent_.push_back({each.result});
  }
  ClaimWrite write = send(Kind::allocate, claim, std::move(allocation), now);
  unsettled_.insert(unsettled_.end(), last_sent_.begin(), last_sent_.end());
  return write;
}

ClaimWrite ClaimWriter::send(Kind kind, const ResourceClaim& claim, ClaimWrite::Action action,
                             Time now) {
  in_flight_ = kind;
  was_in_doubt_ = is_in_doubt(claim, now);
  if (kind != Kind::read) {
    if (!was_in_doubt_) {
      unsettled_.clear();
      is_inherited_ = false;
    }
    doubted_version_ = claim.version;
    doubt_ends_ = kNever;
  }
  return {{claim.uid, claim.ns, claim.name}, claim.version, std::move(action)};
}

Time ClaimWriter::retry_at(const ResourceClaim& claim, Time now) const {
  if (in_flight_ != Kind::none) return kNever;
  if (now < retry_at_) return retry_at_;
  return is_in_doubt(claim, now) ? doubt_ends_ : kNever;
}

ClaimWriter::Progress ClaimWriter::finish(const ClaimResult& result, Time now) {
  using enum WriteResult::Outcome;
  const Kind kind = std::exchange(in_flight_, Kind::none);
  const bool has_conflicted = result.claim && result.claim->version != doubted_version_;
  if (kind != Kind::read) {
    doubt_ends_ = result.outcome == unclear || was_in_doubt_ ? now + kLongestWrite : now;
  }
  // An admission webhook, or a feature gate that is off, can undo a write that still succeeds.
  const bool was_undone =
      result.outcome == done && kind != Kind::read &&
      (!has_conflicted || (kind == Kind::allocate && !shows(*result.claim, last_sent_)));
  if (result.outcome == done && !was_undone) {
    failures_ = 0;
    return Progress::done;
  }
  // Without the right to read one claim, the watch has to do.
  if (kind == Kind::read && result.outcome == refused) return Progress::done;
  wants_read_ = wants_read_ || (kind == Kind::read && result.outcome == unclear);
  const bool is_first_conflict = has_conflicted && failures_ == 0 && result.outcome == unclear;
  retry_at_ = is_first_conflict ? now : now + backoff(failures_, 100ms, 1min);
  ++failures_;
  const bool is_forbidden = result.outcome == refused || was_undone;
  return is_forbidden && failures_ >= kRefusalsBeforeGivingUp ? Progress::forbidden
                                                              : Progress::failed;
}

}  // namespace weft
