// The Explain query: finds the pods that a name such as "train-0" or "job/train" refers to.
#include <algorithm>

#include "placement/scheduler.h"
#include "query/answers.h"
#include "query/messages.h"

namespace weft {
namespace {

// Adds an ended pod to its gang's workload if the response has one, and otherwise to a new
// workload.
void add_ended(const EndedPod& pod, v1::ExplainResponse& response) {
  auto& workloads = *response.mutable_workloads();
  const auto gang = std::ranges::find_if(workloads, [&](const v1::Workload& each) {
    return each.is_gang() && each.name() == pod.gang;
  });
  v1::Workload& out = gang == workloads.end() ? *workloads.Add() : *gang;
  if (out.name().empty()) {
    out.set_namespace_(pod.ref.ns);
    out.set_name(pod.gang.empty() ? pod.ref.name : pod.gang);
    out.set_is_gang(!pod.gang.empty());
    out.set_state(v1::ENDED);
    out.set_message("It has ended, and no resources are allocated to it.");
  }
  v1::Member& member = *out.add_members();
  set_name(member.mutable_pod(), pod.ref);
  member.set_state(v1::ENDED);
  member.set_node(pod.node);
  member.set_note(pod.succeeded ? "It succeeded." : "It failed.");
  out.set_ended(std::max(out.ended(), static_cast<int>(std::ranges::count(out.members(), v1::ENDED,
                                                                          &v1::Member::state))));
}

}  // namespace

v1::ExplainResponse explain_live(Scheduler& scheduler, const Selector& selector, Time now) {
  std::set<std::string_view> gangs;
  for (const auto& [uid, pod] : scheduler.ended()) {
    if (!pod.gang.empty() && selector.selects(pod.ref, pod.gang, pod.owners)) {
      gangs.insert(pod.gang);
    }
  }
  std::vector<const Pod*> pods;
  for (const auto& [uid, pod] : scheduler.pods()) {
    const Membership& membership = pod.membership();
    if (selector.selects(pod.spec.ref, membership.gang, membership.owners) ||
        (pod.spec.ref.ns == selector.ns() && gangs.contains(membership.gang))) {
      pods.push_back(&pod);
    }
  }
  // Waiting pods come first, because they are usually what the user is asking about.
  std::ranges::sort(pods, {}, [](const Pod* pod) {
    return std::pair(pod->allocation.has_value(), pod->arrival);
  });
  v1::ExplainResponse response;
  describe_workloads(scheduler, pods, now, *response.mutable_workloads());

  for (const Pod* pod : pods) gangs.insert(pod->membership().gang);
  gangs.erase("");
  std::map<std::string_view, const EndedPod*> ended;
  for (const auto& [uid, pod] : scheduler.ended()) {
    if (selector.selects(pod.ref, pod.gang, pod.owners) ||
        (pod.ref.ns == selector.ns() && gangs.contains(pod.gang))) {
      ended[pod.ref.name] = &pod;
    }
  }
  for (const auto& [name, pod] : ended) add_ended(*pod, response);
  return response;
}

std::string describe_miss(const Scheduler& scheduler, const Selector& selector) {
  std::vector<std::string_view> names;
  for (const auto& [uid, pod] : scheduler.pods()) {
    if (pod.spec.ref.ns == selector.ns()) names.push_back(pod.spec.ref.name);
  }
  std::ranges::sort(names);
  return selector.describe_miss(names);
}

}  // namespace weft
