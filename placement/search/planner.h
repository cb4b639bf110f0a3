// Decides where pods go. Its results depend only on the cluster and the request mix; its caches
// affect only its speed.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "placement/cluster/networks.h"
#include "placement/model/reason.h"
#include "placement/search/ask.h"
#include "placement/search/domain_cost.h"
#include "placement/search/fit.h"
#include "placement/search/node_index.h"
#include "placement/search/ranking.h"
#include "placement/search/replica_ranking.h"

namespace weft {

class Planner {
 public:
  explicit Planner(Cluster& cluster) : cluster_(cluster) {}

  void observe(const Request& request) { mix_.observe(request); }
  const RequestMix& mix() const { return mix_; }
  const FragmentationCost& fragmentation() const;
  void restore(RequestMix::Counts counts) { mix_.restore(std::move(counts)); }

  // Allocates capacity for all of `gang` and returns the allocations in member order, or fails and
  // changes nothing. A single pod is a gang of one.
  [[nodiscard]] std::optional<std::vector<Allocation>> place(const GangAsk& gang);

  bool fits_somewhere(const Request& request);

  // Returns an error message if `layout` names a level that does not exist.
  std::optional<std::string> check(const Layout& layout) { return networks_.check(layout); }

  // Scores `nodes` from 10 for the best down to 1 for the worst. A node where the request does not
  // fit gets 0.
  std::vector<int> score(const Request& request,
                         std::span<const std::optional<NodeId>> nodes) const;

  Networks& networks() const { return networks_; }
  const Network& network_for(const GangAsk& gang) const {
    return gang.confined_to ? *gang.confined_to : networks_.for_layout(gang.layout);
  }
  NodeIndex& nodes() const { return nodes_; }

 private:
  struct Memo {
    Ranking ranking;
    std::uint64_t last_use = 0;
  };

  std::optional<Fit> best_fit(const Ask& ask, const GangAsk& gang);
  Fit keep_domains_whole(Fit best, const GangAsk& gang,
                         const std::function<std::optional<Fit>(NodeId)>& score_node);
  std::optional<Fit> best_fit_for_replica(const Ask& ask, const Replicas& replicas);
  bool has_slots_for_main_members(const GangAsk& gang);
  Memo& memo(const Request& request);

  Cluster& cluster_;
  RequestMix mix_;
  mutable FragmentationCost fragmentation_;  // A cache, as are the next five.
  mutable Networks networks_{cluster_};
  mutable NodeIndex nodes_{cluster_};
  DomainCost domain_cost_{cluster_};
  std::map<Request, Memo> memos_;
  std::map<std::pair<std::string, Request>, ReplicaRanking> by_service_;
  std::uint64_t uses_ = 0;
};

}  // namespace weft
