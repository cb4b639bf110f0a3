// The functions that answer queries. QueryService calls one for each method.
#pragma once

#include <proto/weft.pb.h>

#include <optional>
#include <set>
#include <span>
#include <vector>

#include "codec/offline/manifests.h"
#include "query/selector.h"
#include "quota/ledger.h"

namespace weft {

class History;
class Scheduler;

struct MapScope {
  bool is_detailed = false;
  std::optional<NodeId> node;  // If set, the map has only what concerns this node.
};

// Explain has two parts: the pods that exist, and then the history.
v1::ExplainResponse explain_live(Scheduler& scheduler, const Selector& selector, Time now);
void add_history(const History& history, const Selector& selector, v1::ExplainResponse& response);
// The error for a name that neither of them knows.
std::string describe_miss(const Scheduler& scheduler, const Selector& selector);

v1::ListJobsResponse list_jobs(Scheduler& scheduler, const v1::ListJobsRequest& request, Time now);
// The queue itself, even if it no longer exists, and its descendants.
std::set<std::string> list_queues_under(const Scheduler& scheduler, const std::string& queue);
// If `queues` is not empty, only their records are listed.
v1::GetHistoryResponse list_records(const History& history, const v1::GetHistoryRequest& request,
                                    const std::set<std::string>& queues, Time now);
v1::PlanResponse try_out(StateSnapshot state, Manifests manifests);
v1::ListQueuesResponse list_queues(const Scheduler& scheduler);
v1::ClusterMap map_cluster(const Scheduler& scheduler, const MapScope& scope);
// Throws NotFound.
v1::NodeDetail describe_node(const Scheduler& scheduler, const std::string& name);
v1::Usage sum_up(const LedgerCopy& ledger, const v1::GetUsageRequest& request);

// Describes the gang of each pod, or the pod itself if it has no gang, in the order of `pods`.
void describe_workloads(Scheduler& scheduler, std::span<const Pod* const> pods, Time now,
                        google::protobuf::RepeatedPtrField<v1::Workload>& out);

}  // namespace weft
