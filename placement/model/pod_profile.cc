#include "placement/model/pod_profile.h"

namespace weft {
namespace {

// A spread constraint ignores the pod's volumes and preferences.
NodeRules spread_node_rules(const PodSpec& pod) {
  if (pod.pod_rules->spread.empty()) return {};
  const NodeRules& all = pod.request.rules;
  return {.selector = all.selector, .required = all.required, .tolerations = all.tolerations};
}

}  // namespace

SharedProfile make_profile(const PodSpec& pod) {
  return std::make_shared<const PodProfile>(PodProfile{
      pod.ref.ns, pod.membership.labels, pod.terminating, *pod.pod_rules, spread_node_rules(pod)});
}

SharedProfile ProfilePool::share(SharedProfile profile) {
  if (profiles_.size() > in_use_ + in_use_ / 4) {
    std::erase_if(profiles_, [](const SharedProfile& each) { return each.use_count() == 1; });
    in_use_ = profiles_.size();
  }
  return *profiles_.insert(std::move(profile)).first;
}

bool is_profile_of(const PodProfile& profile, const PodSpec& pod) {
  return profile.ns == pod.ref.ns && profile.labels == pod.membership.labels &&
         profile.terminating == pod.terminating && profile.rules == *pod.pod_rules &&
         profile.nodes == spread_node_rules(pod);
}

}  // namespace weft
