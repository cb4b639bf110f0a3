#include "placement/queue/equivalence_key.h"

#include <algorithm>

namespace weft {
namespace {

bool is_subject_to_pod_rules(const Pod& pod) {
  return !pod.spec.pod_rules->empty() || pod.gang->is_repelled;
}

bool is_decided_by_its_requests(const Gang& gang, const GangStatus& status) {
  const auto is_special = [&](const Pod* pod) {
    return !pod->rejected.empty() || !pod->membership().later->empty() ||
           (gang.members.size() > 1 && is_subject_to_pod_rules(*pod));
  };
  const bool starts_whole = status.available().size() == gang.members.size() &&
                            std::ssize(gang.members) == status.needed();
  const bool has_history = !gang.sort_key.is_new ||
                           status.has_reservation(Reservation::Kind::member) ||
                           status.has_reservation(Reservation::Kind::preemption);
  return starts_whole && !has_history && !status.has_special_needs() &&
         std::ranges::none_of(gang.members, is_special);
}

// As in `find_main_members`. It is null if no member is available.
const Request* find_main_request(const GangStatus& status) {
  const auto gpus_of = [](const Pod* pod) { return pod->spec.request.resources.gpus; };
  const auto main = std::ranges::max_element(status.available(), {}, gpus_of);
  return main == status.available().end() ? nullptr : &(*main)->spec.request;
}

}  // namespace

EquivalenceKey EquivalenceKey::of(const Gang& gang, const GangStatus& status) {
  EquivalenceKey key{gang.queue, gang.priority(), gang.non_preemptible, gang.is_scavenger};
  if (!is_decided_by_its_requests(gang, status)) {
    key.arrival = gang.sort_key.arrival;
    key.generation = gang.generation;
    return key;
  }
  key.layout = status.layout();
  const Request* main = find_main_request(status);
  for (const Pod* pod : status.available()) {
    const Request& request = pod->spec.request;
    const bool is_main = all_but_size(request) == all_but_size(*main);
    const Request* last = key.members.empty() ? nullptr : &key.members.back().first;
    if (last == nullptr ||
        (is_main ? all_but_size(*last) != all_but_size(request) : *last != request)) {
      key.members.emplace_back(is_main ? without_size(request) : request, 0);
    }
    ++key.members.back().second;
    if (is_subject_to_pod_rules(*pod)) key.profile = *pod->profile;
    key.may_preempt = key.may_preempt && pod->spec.may_preempt;
  }
  return key;
}

GangSize GangSize::of(const GangStatus& status, Duration stay) {
  const Request* main = find_main_request(status);
  if (main == nullptr) return {.stay = stay};
  GangSize size{.least = {kMaxAmount, kMaxAmount}, .stay = stay};
  for (const Pod* pod : status.available()) {
    if (all_but_size(pod->spec.request) != all_but_size(*main)) continue;
    const Resources& its = pod->spec.request.resources;
    size.least = {std::min(size.least.cpu_milli, its.cpu_milli),
                  std::min(size.least.memory_bytes, its.memory_bytes)};
    size.most = {std::max(size.most.cpu_milli, its.cpu_milli),
                 std::max(size.most.memory_bytes, its.memory_bytes)};
  }
  return size;
}

}  // namespace weft
