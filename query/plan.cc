// The Plan query: a dry run of some manifests on a copy of the scheduler's state.
#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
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

// Does the claim controller's work for the planned pods. The manifests' templates come last, and
// so win over the cluster's.
void create_claims(std::vector<DraObject>& objects, std::vector<PodSpec>& pods) {
  std::map<std::string, Sparse<dra::ClaimSpec>> templates;
  for (const DraObject& object : objects) {
    if (const auto* each = std::get_if<ClaimTemplate>(&object)) {
      templates[each->path()] = each->spec;
    }
  }
  for (PodSpec& pod : pods) {
    std::vector<ClaimRef> claims = *pod.claims;
    for (int i = 0; ClaimRef & claim : claims) {
      if (!claim.name.empty()) continue;
      const auto spec = templates.find(pod.ref.ns + '/' + claim.template_name);
      if (spec == templates.end()) {
        throw BadInput(
            "pod {}: ResourceClaimTemplate {} is neither in the manifests nor in the cluster",
            quote(pod.ref.name), quote(claim.template_name));
      }
      claim.name = fmt::format("{}-{}-claim-{}", pod.ref.name, pod.ref.uid, i++);
      objects.emplace_back(ResourceClaim{claim.name, pod.ref.ns, claim.name, 0, spec->second});
    }
    pod.claims = std::move(claims);
  }
}

// A claim of the manifests that exists already is left as it is, as `kubectl apply` would leave it.
void add_dra_objects(std::vector<DraObject>& objects, std::vector<DraObject> planned) {
  std::set<std::string> existing;
  for (const DraObject& object : objects) {
    if (const auto* claim = std::get_if<ResourceClaim>(&object)) existing.insert(claim->path());
  }
  for (DraObject& object : planned) {
    const auto* claim = std::get_if<ResourceClaim>(&object);
    if (claim == nullptr || !existing.contains(claim->path())) objects.push_back(std::move(object));
  }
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
  add_dra_objects(state.dra_objects, std::move(manifests.dra_objects));
  create_claims(state.dra_objects, manifests.pods);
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
