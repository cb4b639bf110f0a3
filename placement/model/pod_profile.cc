#include "placement/model/pod_profile.h"

namespace weft {
namespace {

// A spread constraint ignores the pod's volumes and preferences.
NodeRules spread_node_rules(const PodSpec& pod) {
  if (pod.pod_rules.spread.empty()) return {};
  const NodeRules& all = pod.request.rules;
  return {.selector = all.selector, .required = all.required, .tolerations = all.tolerations};
}

}  // namespace

SharedProfile make_profile(const PodSpec& pod) {
  return std::make_shared<const PodProfile>(PodProfile{
      pod.ref.ns, pod.membership.labels, pod.terminating, pod.pod_rules, spread_node_rules(pod)});
}

bool is_profile_of(const PodProfile& profile, const PodSpec& pod) {
  return profile.ns == pod.ref.ns && profile.labels == pod.membership.labels &&
         profile.terminating == pod.terminating && profile.rules == pod.pod_rules &&
         profile.nodes == spread_node_rules(pod);
}

}  // namespace weft
