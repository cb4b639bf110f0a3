// The Prometheus metrics. Label values come from fixed sets, the settings and node labels. Only the
// gauges of workload_gauges.h, whose number is capped, take them from pods. Thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "placement/explain/cluster_stats.h"
#include "placement/model/effects.h"
#include "placement/model/pod_report.h"
#include "server/api/gauge_set.h"

namespace weft {

class Metrics {
 public:
  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  void record_call(std::string_view verb, std::string_view result, double seconds);
  void record_probe(double seconds);
  void record_write(std::string_view kind, std::string_view result);
  void record_watch_failure(std::string_view collection);
  void record_round(double seconds, bool planned);
  void record_decision(std::string_view result, std::string_view reason);
  void record_binding(const Decision& decision);
  void record_pod(const PodReport& report);
  void record_question(std::string_view method, std::string_view code);
  void record_forwarding(bool done);
  void set_settings_valid(bool valid);

  struct Replica {
    bool is_leader = false;
    bool is_ready = false;
    std::shared_ptr<const ClusterStats> stats;  // Set only on the leader.
    MetricFamilies workloads;                   // Likewise.
    std::optional<Time> certificate_expires_at;
  };

  // Returns all metrics in Prometheus' text format.
  std::string scrape(Replica replica);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace weft
