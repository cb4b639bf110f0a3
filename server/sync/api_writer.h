// Writes the scheduler's effects to the API server, off the loop's thread. Thread-safe.
#pragma once

#include <functional>
#include <string>

#include "base/worker_pool.h"
#include "codec/k8s/extender.h"
#include "kube/client.h"
#include "placement/model/effects.h"
#include "server/api/metrics.h"
#include "server/sync/job_editor.h"
#include "server/sync/write_sender.h"

namespace weft {

class ApiWriter {
 public:
  // `jobs` is null if weft must not edit jobs.
  ApiWriter(kube::Client& client, Metrics& metrics, std::string scheduler_name, JobEditor* jobs);

  // `done` is called on one of the writer's threads.
  void write(PodWrite write, std::function<void(WriteResult)> done);

  // These writes are best effort. They have their own threads, so they never delay a write to a
  // pod.
  void publish(Event event);
  void patch_node(const std::string& name, std::string patch);

  // Binds a pod of another scheduler. Blocks, and returns the error or "".
  std::string bind_plainly(const BindArgs& args);

  // Waits up to `patience` for the pending writes to finish.
  void drain(Duration patience);

 private:
  WriteResult perform(const PodWrite& write, const std::stop_token& stop);
  void log_and_post(Event event, Time now);
  WriteResult read_pod_reply(const PodRef& pod, const kube::Reply& reply) const;

  kube::Client& client_;
  Metrics& metrics_;
  WriteSender sender_;
  JobEditor* const jobs_;
  const std::string scheduler_name_;
  const std::string instance_;
  WorkerPool pod_writers_{16};
  WorkerPool event_writers_{1};
  WorkerPool event_logger_{1};  // It hands each Event on to `event_writers_`.
  WorkerPool node_writers_{1};
};

}  // namespace weft
