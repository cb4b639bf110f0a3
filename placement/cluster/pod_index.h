// The pods on each node as pod affinity and topology spread see them, and the namespaces' labels.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "placement/cluster/node.h"

namespace weft {

class PodIndex {
 public:
  struct Entry {
    SharedProfile pod;
    bool is_reserved = false;
  };
  // Distinct terms, each with the number of times that the pods on the nodes state it.
  using TermCounts = std::map<AffinityTerm, int>;

  void add(const Allocation& allocation);
  void remove(const Allocation& allocation);
  std::span<const Entry> on(NodeId node) const;

  // The terms through which the pods on the nodes affect a new pod.
  const TermCounts& anti_affinity() const { return anti_affinity_; }
  const TermCounts& preferred() const { return preferred_; }
  // Whether the required anti-affinity of some pod on a node selects `pod`.
  bool repels(const PodProfile& pod) const;

  // Empty labels forget the namespace. Returns false if nothing has changed.
  bool set_namespace(const std::string& name, Labels labels);
  const std::map<std::string, Labels>& namespaces() const { return namespaces_; }

  bool selects(const PodSelector& selector, const PodProfile& pod) const;
  // Whether `other` is a pod that the required affinity of `pod` asks for. One pod must match all
  // the terms.
  bool attracts(const PodProfile& other, const PodProfile& pod) const;
  // Whether the required affinity or a required spread constraint of `pod` counts `other`, so that
  // the arrival of `other` may open a node to `pod`.
  bool can_help(const PodProfile& other, const PodProfile& pod) const;

 private:
  void count_terms(const PodRules& rules, int change);

  std::vector<std::vector<Entry>> by_node_;
  TermCounts anti_affinity_;
  TermCounts preferred_;
  std::map<std::string, Labels> namespaces_;
};

}  // namespace weft
