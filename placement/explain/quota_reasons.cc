#include "placement/explain/quota_reasons.h"

#include <fmt/core.h>

#include <algorithm>

#include "placement/search/admission.h"

namespace weft {
namespace {

// Someone who may read the Events of one namespace learns no names from another.
std::string describe_to(const Gang& reader, const Gang& gang) {
  const Pod& member = *gang.members.front();
  if (member.spec.ref.ns == reader.members.front()->spec.ref.ns) return describe(gang, member);
  return fmt::format("a {} of another namespace", gang.name.empty() ? "pod" : "gang");
}

// Completes "reserved for gang ml/train, ...".
std::string describe_owner(const Reservation& reservation, std::string_view what) {
  if (reservation.kind == Reservation::Kind::preemption) return "for which pods are being evicted.";
  const std::string_view place = reservation.has_precedence ? "which has waited longer than maxWait"
                                                            : "which is at the head of the queue";
  const bool is_far_off = reservation.status == Reservation::Status::far_off;
  if (reservation.from == kNever && !is_far_off) return fmt::format("{}.", place);
  return fmt::format(
      "{}, and {} {}. A pod whose weft.scheduler/max-runtime and grace period end by then may use "
      "that {}.",
      place, is_far_off ? "cannot start before" : "is expected to start by",
      format_seconds(is_far_off ? reservation.not_before : reservation.from), what);
}

}  // namespace

Refusal describe_reserved(const Gang& gang, std::span<const Allocation> allocations,
                          std::span<const Reservation* const> reservations, const State& state) {
  const Accounts& accounts = state.accounting().accounts();
  const QueueTree& tree = accounts.tree();
  const Amounts asked = amounts_of(state.cluster(), allocations);
  // Only the queue heads' quota is not charged already.
  Headroom headroom = accounts.headroom(gang.scope());
  for (const Reservation* each : reservations) {
    if (each->kind != Reservation::Kind::queue_head) continue;
    headroom.spend(each->charge.amounts, tree[each->owner->queue].path);
    const std::optional<Headroom::Bound> bound = headroom.find_breach(asked);
    if (!bound) continue;
    return {Reason::reserved,
            fmt::format(
                "Asks for {}; queue {} may use {}, and what is left of that is reserved for {}, {}",
                tree.describe(bound->dimension, asked[bound->dimension]),
                tree[bound->queue].spec.name, tree.describe(bound->dimension, bound->most),
                describe_to(gang, *each->owner), describe_owner(*each, "quota"))};
  }

  const Reservation& in_the_way = *std::ranges::max(reservations, {}, [&](const Reservation* each) {
    const auto is_reserved = [&](const Allocation& own) { return each->is_on(own.node); };
    return std::pair(each->keeps_capacity(), std::ranges::any_of(allocations, is_reserved));
  });
  return {Reason::reserved,
          fmt::format("Asks for {}; the free capacity is reserved for {}, {}",
                      tree.describe(kGpu, asked[kGpu]), describe_to(gang, *in_the_way.owner),
                      describe_owner(in_the_way, "capacity"))};
}

std::string describe_own_reservation(const Reservation& head, const Settings& settings) {
  if (head.status == Reservation::Status::lapsed) {
    if (settings.reservation_timeout == 0s) return "";
    return fmt::format(
        " It is at the head of the queue, but its reservation gained no capacity and has lapsed "
        "until {}.",
        format_seconds(head.owner->reservation_backoff.until()));
  }
  if (head.status == Reservation::Status::far_off) {
    return fmt::format(
        " It is at the head of the queue, but pods that it waits for may run until {}, which is "
        "beyond reservationHorizon, so no GPU is kept idle for it yet.",
        format_seconds(head.not_before));
  }
  const std::string text =
      fmt::format(" It is at the head of the queue, and {} is reserved for it{}; ",
                  head.is_for_quota ? "the quota that frees up" : "capacity",
                  head.is_firm ? " firmly, since it has waited maxWait" : "");
  if (head.from == kNever) {
    return text + "its start is not known, since pods that it waits for have no known end.";
  }
  if (!head.is_first && !head.is_for_quota) {
    return text +
           fmt::format("that will be free by {}, but a workload ahead of it may take it first.",
                       format_seconds(head.from));
  }
  return text + fmt::format("it is expected to {} by {}.",
                            head.is_for_quota ? "have enough" : "start", format_seconds(head.from));
}

std::string describe_used_guarantee(const Gang& gang, const State& state) {
  const Accounts& accounts = state.accounting().accounts();
  const GpuDemand demand = gang.next_demand();
  if (demand.parts == 0 || !gang.may_evict(state.settings()) ||
      gpus_in(accounts.tree()[gang.queue].guarantee) == 0 ||
      accounts.find_guarantor(gang.queue, demand) != kNoQueue) {
    return "";
  }
  const Allotment allotment = accounts.guarantee_use(gang.queue).sum_for(demand.kinds);
  const auto describe = [&](std::int64_t parts) {
    return accounts.tree().describe(allotment.dimension, parts);
  };
  if (allotment.guaranteed == 0) {
    return fmt::format(
        " It cannot reclaim, since queue {} is guaranteed none of the GPU models that it may use.",
        gang.queue_name);
  }
  return fmt::format(
      " It cannot reclaim, since it needs {} and queue {} has {} left of its guarantee of {}.",
      describe(demand.parts), gang.queue_name, describe(allotment.left()),
      describe(allotment.guaranteed));
}

}  // namespace weft
