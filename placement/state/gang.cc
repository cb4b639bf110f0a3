#include "placement/state/gang.h"

#include <algorithm>

#include "base/text.h"

namespace weft {
namespace {

// Whether the gang has yet to start, and some Deployment has created fewer pods than it is to have.
bool is_being_created(const Gang& gang) {
  if (gang.name.empty()) return false;
  std::map<std::string_view, int> created;  // By service.
  for (const Pod* pod : gang.members) {
    if (!pod->waits()) return false;
    const Revision& revision = pod->membership().owner->revision;
    if (revision.replicas > 0) ++created[revision.service];
  }
  return !created.empty() && std::ranges::any_of(gang.members, [&](const Pod* pod) {
    const Revision& revision = pod->membership().owner->revision;
    return created[revision.service] < revision.replicas;
  });
}

}  // namespace

bool Gang::has_waiting_members() const { return std::ranges::any_of(members, &Pod::waits); }

bool Gang::has_unbound_members() const {
  return std::ranges::any_of(members, [](const Pod* pod) { return pod->waits() || pod->holds(); });
}

Time Gang::oldest() const {
  Time oldest = kNever;
  for (const Pod* pod : members) {
    if (pod->phase != Phase::succeeded) oldest = std::min(oldest, pod->spec.created);
  }
  return oldest;
}

Time Gang::waiting_since() const {
  Time since = kNever;
  for (const Pod* pod : members) {
    if (pod->waits()) since = std::min(since, pod->spec.created);
  }
  return since;
}

Time Gang::first_seen_waiting() const {
  Time since = kNever;
  for (const Pod* pod : members) {
    if (pod->waits()) since = std::min({since, pod->spec.created, pod->seen_at});
  }
  return since;
}

const Pod& Gang::largest_member() const {
  return *std::ranges::max(members, {}, [](const Pod* pod) {
    return std::pair(pod->waits(), pod->spec.request.resources.gpus);
  });
}

GpuDemand Gang::next_demand() const {
  const auto is_placed = [](const Pod* pod) {
    return pod->phase > Phase::waiting && !pod->spec.terminating && !pod->is_victim();
  };
  const auto placed = std::ranges::count_if(members, is_placed);
  GpuDemand demand{.kinds = gpu_kinds};
  std::ptrdiff_t counted = 0;
  for (const Pod* pod : members) {
    if (!pod->waits() || (counted > 0 && placed + counted >= pod->membership().minimum)) continue;
    ++counted;
    demand.parts += least_gpu_parts(pod->spec.request.resources, pod->spec.request.isolation);
  }
  return demand;
}

bool Gang::may_evict(const Settings& settings) const {
  const auto forbids = [](const Pod* pod) {
    return pod->waits() && (!pod->spec.may_preempt || pod->has_delegated_claim());
  };
  return settings.evictions && !is_scavenger && std::ranges::none_of(members, forbids);
}

const Revision& Gang::revision() const {
  const auto unbound =
      std::ranges::find_if(members, [](const Pod* pod) { return pod->spec.node.empty(); });
  return (unbound != members.end() ? *unbound : members.front())->membership().owner->revision;
}

Time Gang::owner_expected_until() const {
  constexpr Duration kOwnerWait = 2s;
  Time until = is_being_created(*this) ? last_joined + kOwnerWait : Time();
  for (const Pod* pod : members) {
    if (pod->waits() && pod->membership().owner_unseen) {
      until = std::max(until, pod->seen_at + kOwnerWait);
    }
  }
  return until;
}

Time overdue_at(const Gang& gang, const Settings& settings) {
  const Time since = gang.first_seen_waiting();
  return since == kNever ? kNever : since + settings.max_wait;
}

std::string describe(const Gang& gang, const Pod& member) {
  const PodRef& ref = member.spec.ref;
  return gang.name.empty() ? "pod " + ref.path() : "gang " + ref.ns + '/' + printable(gang.name);
}

bool Gang::is_elastic() const {
  const auto alive =
      std::ranges::count_if(members, [](const Pod* pod) { return !pod->spec.terminating; });
  return std::ranges::any_of(members, [&](const Pod* pod) {
    const int minimum = pod->membership().minimum;
    return minimum > 0 && alive > minimum;
  });
}

}  // namespace weft
