// Creates and deletes ProvisioningRequests and CapacityBuffers until those that are wanted exist.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "placement/model/effects.h"

namespace weft {

class CapacityRequests {
 public:
  void set_served(CapacityApi api, bool is_served);
  bool is_served(CapacityApi api) const { return served_.contains(api); }
  void observe(ObservedCapacityRequest request, Time now);
  void forget(const std::string& uid);

  // Whether the autoscaler has given the request up, or has ignored it for too long. It is then
  // made anew after a while.
  bool has_failed(const CapacityRequest& request, Time now) const;

  // `wanted` is keyed by path.
  std::vector<CapacityWrite> review(const std::map<std::string, CapacityRequest>& wanted, Time now);
  // When a review could next differ although the same requests are wanted.
  Time next_review(Time now) const;

 private:
  struct Record {
    std::optional<ObservedCapacityRequest> observed;
    Time fails_at;
    Time resend_at;
  };

  std::set<CapacityApi> served_;
  std::map<std::string, Record> records_;  // By path.
};

}  // namespace weft
