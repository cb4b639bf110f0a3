#include "tests/faults/workload.h"

#include "tests/support/builders.h"

namespace weft {

void Workload::submit(const std::string& queue, int priority) {
  Job job{.priority = priority, .queue = queue, .has_controller = pick(random_, 0, 2) > 0};
  const int kind = pick(random_, 0, 9);
  if (kind < 2) {
    job.percent = 25 * pick(random_, 1, 3);
  } else if (kind < 5) {
    job.percent = audit::kCard * pick(random_, 1, kGpusOnANode);
  } else {
    job.pods = pick(random_, 2, 4);
    job.minimum = job.pods > 2 && kind == 9 ? job.pods - 1 : job.pods;
    job.percent = audit::kCard * pick(random_, 1, kLargestJob / job.pods);
    job.in_one_rack = pick(random_, 0, 2) == 0;
  }
  if (pick(random_, 0, 3) == 0) {
    job.runtime = 10s * pick(random_, 1, 9);
    job.has_controller = false;  // Or it would come back for ever.
  }
  job.members.resize(static_cast<std::size_t>(job.pods));
  jobs_["j" + std::to_string(++jobs_made_)] = std::move(job);
}

void Workload::end(const std::string& name, bool is_deleted) {
  const Job job = jobs_.extract(name).mapped();
  if (job.has_controller) world_.retire_controller(name);
  for (const std::string& uid : job.members) {
    if (!world_.pods().contains(uid) || world_.pod(uid).terminating) continue;
    if (is_deleted || world_.pod(uid).node.empty()) {
      world_.terminate(uid);
    } else {
      world_.finish(uid);
    }
  }
}

void Workload::reconcile(const std::function<bool()>& gets_to_it) {
  for (auto& [name, job] : jobs_) {
    for (std::size_t rank = 0; rank < job.members.size(); ++rank) {
      const std::string& uid = job.members[rank];
      const bool is_missing = uid.empty() || (job.has_controller && !world_.pods().contains(uid));
      if (is_missing && gets_to_it()) create(name, job, rank);
    }
  }
}

void Workload::create(const std::string& name, Job& job, std::size_t rank) {
  job.members[rank] = name + '-' + std::to_string(rank) + '.' + std::to_string(++pods_made_);
  MakePod pod(job.members[rank], job.percent / audit::kCard);
  pod.with_priority(job.priority).in_queue(job.queue);
  pod.grace = kGrace;
  pod.terms.runtime = job.runtime;
  if (job.percent < audit::kCard) pod.asks(kGpuPercent, job.percent);
  if (job.pods > 1) pod.in_gang(name, job.minimum, static_cast<int>(rank));
  if (job.in_one_rack) pod.within("rack");
  if (job.has_controller) pod.membership.controller = pod.membership.made_by = name;
  world_.add(pod);
}

audit::Pod Workload::show(const PodSpec& pod) {
  const Resources& asked = pod.request.resources;
  const auto share = asked.others.find(std::string(kGpuPercent));
  audit::Pod shown{.uid = pod.ref.uid,
                   .job = job_of(pod.ref.uid),
                   .minimum = std::max(pod.membership.minimum, 1),
                   .queue = pod.membership.queue.name,
                   .priority = pod.priority,
                   .asks = static_cast<int>(share == asked.others.end() ? asked.gpus * audit::kCard
                                                                        : share->second),
                   .node = pod.node,
                   .nominated_node = pod.nominated_node,
                   .start_id = pod.start_id,
                   .terminating = pod.terminating,
                   .finished = pod.finished};
  for (const GpuIndex card : pod.gpus) shown.cards.push_back(static_cast<int>(card));
  if (!pod.node.empty() && pod.terms.runtime) {
    shown.deadline = (pod.terms.bound_at + *pod.terms.runtime).time_since_epoch();
  }
  if (pod.preemption_record) shown.record = show(*pod.preemption_record);
  return shown;
}

audit::Record Workload::show(const PreemptionRecord& record) {
  audit::Record shown{.victims = {record.victims.begin(), record.victims.end()}};
  for (const auto& [node, parts] : record.parts_by_node) {
    shown.capacity[node] = static_cast<int>(parts * audit::kCard / kWholeGpu);
  }
  return shown;
}

}  // namespace weft
