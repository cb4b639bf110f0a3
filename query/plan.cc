// The Plan query: a dry run of some manifests on a copy of the scheduler's state.
#include <algorithm>

#include "query/answers.h"
#include "query/dry_run.h"

namespace weft {
namespace {

// Renames the planned gangs whose pods or owners exist already. Otherwise the planned pods would
// join the existing gang as extra members. Returns whether any of the planned objects exists.
bool rename_copies(const std::vector<PodSpec>& existing, std::vector<PodSpec>& planned) {
  std::set<std::string> taken;
  const auto names_of = [](const PodSpec& pod) {
    std::vector<std::string> names = {"pod/" + pod.ref.name};
    names.insert(names.end(), pod.membership.owners.begin(), pod.membership.owners.end());
    std::erase_if(names, [](const std::string& name) { return name.starts_with("podgroup/"); });
    for (std::string& name : names) name.insert(0, pod.ref.ns + '/');
    return names;
  };
  for (const PodSpec& pod : existing) {
    for (std::string& name : names_of(pod)) taken.insert(std::move(name));
  }
  bool any = false;
  std::set<std::string> copied_gangs;
  for (const PodSpec& pod : planned) {
    if (std::ranges::none_of(names_of(pod),
                             [&](const auto& name) { return taken.contains(name); })) {
      continue;
    }
    any = true;
    if (!pod.membership.gang.empty()) copied_gangs.insert(pod.ref.ns + '/' + pod.membership.gang);
  }
  for (PodSpec& pod : planned) {
    if (copied_gangs.contains(pod.ref.ns + '/' + pod.membership.gang)) {
      pod.membership.gang += "-copy";
    }
  }
  return any;
}

bool starts(const v1::Workload& workload) {
  const auto has_node = [](const v1::Member& member) { return !member.node().empty(); };
  return workload.state() != v1::WAITING || workload.reason() == name_of(Reason::preempting) ||
         std::ranges::all_of(workload.members(), has_node);
}

}  // namespace

v1::PlanResponse try_out(StateSnapshot state, Manifests manifests) {
  v1::PlanResponse response;
  for (std::string& note : manifests.notes) response.add_notes(std::move(note));
  if (rename_copies(state.pods, manifests.pods)) {
    response.add_notes("Some of these objects exist already, and are planned as a second copy.");
  }
  std::vector<std::string> uids;
  uids.reserve(manifests.pods.size());
  for (const PodSpec& pod : manifests.pods) uids.push_back(pod.ref.uid);

  DryRun dry_run(std::move(state));
  dry_run.add(std::move(manifests.pods));
  std::vector<const Pod*> pods;
  pods.reserve(uids.size());
  for (const std::string& uid : uids) pods.push_back(&dry_run.scheduler().pods().at(uid));
  // Waiting pods come first, because only the first few workloads are described in detail.
  std::ranges::stable_partition(pods, &Pod::waits);
  describe_workloads(dry_run.scheduler(), pods, dry_run.now(), *response.mutable_workloads());
  response.set_starts(std::ranges::all_of(response.workloads(), starts));
  return response;
}

}  // namespace weft
