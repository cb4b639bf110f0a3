// The functions that answer queries. QueryService calls one for each method.
#pragma once

#include <proto/weft.pb.h>

#include <span>
#include <vector>

#include "codec/offline/manifests.h"
#include "quota/ledger.h"

namespace weft {

class Scheduler;

v1::ExplainResponse explain(Scheduler& scheduler, const v1::ExplainRequest& request, Time now);
v1::PlanResponse try_out(StateSnapshot state, Manifests manifests);
v1::ListQueuesResponse list_queues(const Scheduler& scheduler);
v1::ClusterMap map_cluster(const Scheduler& scheduler);
v1::Usage sum_up(const LedgerCopy& ledger, const v1::GetUsageRequest& request);

// Describes the gang of each pod, or the pod itself if it has no gang, in the order of `pods`.
void describe_workloads(Scheduler& scheduler, std::span<const Pod* const> pods, Time now,
                        google::protobuf::RepeatedPtrField<v1::Workload>& out);

}  // namespace weft
