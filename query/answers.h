// One function for each question, each in a file of its own.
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

// The gangs and lone pods that these pods are in, in their order.
void describe_workloads(Scheduler& scheduler, std::span<const Pod* const> pods, Time now,
                        google::protobuf::RepeatedPtrField<v1::Workload>& out);

}  // namespace weft
