// Reports on pods with defaults, for tests of the history that need no scheduler.
#pragma once

#include <string>
#include <vector>

#include "placement/model/pod_report.h"

namespace weft {

// Each call adds a report on one pod, a second after the last unless `after` says otherwise.
class MakeReports {
 public:
  MakeReports(const std::string& name, Time created, const std::string& ns = "default")
      : at_(created), pod_{.ref = {ns + '-' + name, ns, name}, .created = created, .queue = "q"} {
    pod_.gpus = 1;
    pod_.request.resources.gpus = 1;
    pod_.terms.queue = "q";
  }

  MakeReports& in_gang(const std::string& gang, int minimum) {
    pod_.membership.gang = gang;
    pod_.membership.minimum = minimum;
    return *this;
  }
  MakeReports& of_job(const std::string& name, const std::string& uid) {
    pod_.membership.owner = Ownership{.ref = {"batch/v1", "Job", name, uid}};
    pod_.membership.owners = {"job/" + name};
    return *this;
  }
  MakeReports& with_uid(const std::string& uid) { return pod_.ref.uid = uid, *this; }
  MakeReports& in_queue(const std::string& queue) { return pod_.queue = queue, *this; }
  MakeReports& with_gpus(int gpus) { return pod_.gpus = gpus, *this; }
  MakeReports& after(Duration pause) { return at_ += pause - 1s, *this; }

  MakeReports& waits(Reason reason, const std::string& text = "") {
    return add(PodReport::Waits{{reason, text}});
  }
  MakeReports& bound(const std::string& node = "n1") {
    return add(PodReport::Bound{.node = node, .model = "H100", .locality = "single"});
  }
  MakeReports& evicted_for(const std::string& preemptor) {
    return add(PodReport::Evicted{"Reclaimed", "Evicted.", {"other", preemptor, "theirs"}});
  }
  MakeReports& leaves() { return add(PodReport::Leaving()); }
  MakeReports& loses_its_owner() {
    pod_.membership.awaits = "Job";
    pod_.membership.minimum = 0;
    return waits(Reason::gang_incomplete);
  }
  MakeReports& ends(PodReport::Ended how = PodReport::Ended::succeeded) { return add(how); }

  const std::vector<PodReport>& all() const { return reports_; }

 private:
  MakeReports& add(PodReport::News news) {
    return reports_.push_back({at_ += 1s, pod_, std::move(news)}), *this;
  }

  Time at_;
  PodReport::Subject pod_;
  std::vector<PodReport> reports_;
};

}  // namespace weft
