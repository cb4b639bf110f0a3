// Keeps the node's UtilizationReport up to date, and answers weft's requests for a fresh one.
#pragma once

#include "agent/meter.h"
#include "agent/node_api.h"
#include "agent/report_schedule.h"

namespace weft {

class UtilizationPublisher {
 public:
  UtilizationPublisher(NodeApi& api, UtilizationMeter& meter, ReportSchedule schedule)
      : api_(api), meter_(meter), schedule_(std::move(schedule)) {}

  // Takes the node's annotation. The first time, the meter goes on from its totals.
  void observe_published(std::string_view text);
  // `request` is the text of the latest request. These two throw BadInput.
  void publish_if_due(std::string_view request, Time now);
  // Hands in the totals, and shows no pod as idle, since none is measured from now on.
  void publish_last(Time now);

 private:
  void publish(UtilizationReport report, Time now);

  NodeApi& api_;
  UtilizationMeter& meter_;
  ReportSchedule schedule_;
  bool has_observed_ = false;
  std::string request_;
  Time requested_at_;  // By weft's clock.
  Time request_seen_at_;
};

}  // namespace weft
