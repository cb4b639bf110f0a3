// Takes one ResourceClaim to the state that the scheduler wants, one write at a time:
//
//   untouched -> protected -> allocated -> protected -> untouched
//
// Each write is conditional on the claim's resourceVersion. So a write whose outcome is unknown can
// land only until the claim shows a later version, and until then the claim is "in doubt": its
// devices go to no other claim, and it does not count as allocated. A further write ends the doubt.
#pragma once

#include <cstdint>
#include <optional>

#include "placement/model/effects.h"

namespace weft {

class ClaimWriter {
 public:
  // For a claim to which an earlier process may have sent a write.
  void inherit(const ResourceClaim& claim, Time now);
  // Whether such a write could still allocate devices, which are not known.
  bool may_get_unknown_devices(const ResourceClaim& claim, Time now) const {
    return is_inherited_ && !claim.is_allocated && is_in_doubt(claim, now);
  }
  // The devices of the writes that may yet land.
  const ClaimedDevices& list_unsettled(const ResourceClaim& claim, Time now) const;

  // Whether the claim has these devices, and no write could change that.
  bool has(const ResourceClaim& claim, const ClaimedDevices& devices, Time now) const;
  // Whether `allocate` may be called now.
  bool can_allocate(const ResourceClaim& claim, Time now) const;
  bool is_allocating() const { return in_flight_ == Kind::allocate; }

  // Asks for the claim to be read from the API server, since the watch may be behind.
  void request_read() { wants_read_ = true; }
  bool is_reading() const { return wants_read_ || in_flight_ == Kind::read; }

  enum class Goal : std::uint8_t {
    leave,    // Change nothing.
    protect,  // Be ready for `allocate`.
    release,  // Leave no trace of weft.
  };
  // Returns the write to send now, if any. If it is too early, `retry_at` says when to ask again.
  std::optional<ClaimWrite> next(const ResourceClaim& claim, Goal goal, Time now);
  ClaimWrite allocate(const ResourceClaim& claim, ClaimWrite::Allocate allocation, Time now);
  Time retry_at(const ResourceClaim& claim, Time now) const;

  enum class Progress : std::uint8_t { done, failed, forbidden };
  Progress finish(const ClaimResult& result, Time now);

 private:
  enum class Kind : std::uint8_t { none, protect, allocate, deallocate, release, read };

  bool is_in_doubt(const ResourceClaim& claim, Time now) const {
    return claim.version == doubted_version_ && now < doubt_ends_;
  }
  Kind choose(const ResourceClaim& claim, Goal goal, Time now) const;
  ClaimWrite send(Kind kind, const ResourceClaim& claim, ClaimWrite::Action action, Time now);

  Kind in_flight_ = Kind::none;
  bool wants_read_ = false;
  bool is_inherited_ = false;
  bool was_in_doubt_ = false;  // Before the write that is in flight.
  std::int64_t doubted_version_ = 0;
  Time doubt_ends_;
  ClaimedDevices unsettled_;
  ClaimedDevices last_sent_;
  int failures_ = 0;
  Time retry_at_;
};

}  // namespace weft
