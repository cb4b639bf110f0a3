// Converts between the auditor's objects and weft's. A random history is drawn in the auditor's
// terms, played in weft's, and read back from the model of the API server.
#pragma once

#include "tests/audit/snapshot.h"
#include "tests/support/model_api.h"

namespace weft {

// The pods of a job are named JOB-ANYTHING.
inline std::string job_of(const std::string& uid) { return uid.substr(0, uid.find('-')); }

NodeSpec to_spec(const std::string& name, const audit::Node& node);
QueueSpec to_spec(const std::string& name, const audit::Queue& queue);
// The pod is bound if `pod` names a node.
PodSpec to_spec(const audit::Pod& pod, bool in_gang);

audit::Node show(const NodeSpec& node);
audit::Pod show(const PodSpec& pod);
audit::Record show(const PreemptionRecord& record);
std::vector<int> show(GpuSet gpus);
// `queues` must outlive the result.
audit::Snapshot take_snapshot(const ModelApi& api, const audit::Queues& queues);

}  // namespace weft
