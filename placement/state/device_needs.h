// Turns claims' specs into the DeviceNeeds of a request: it adds their classes, decides which of
// them weft can allocate, and counts their GPUs by the devices that the cluster has.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "dra/catalog.h"
#include "placement/model/request.h"

namespace weft {

class DeviceNeedsBuilder {
 public:
  explicit DeviceNeedsBuilder(const dra::Catalog& catalog) : catalog_(catalog) {}

  // Without the classes, weft knows the vendors' by their names, and allocates nothing.
  void set_classes_known(bool are_known) { are_classes_known_ = are_known; }
  bool are_classes_known() const { return are_classes_known_; }
  // Call this when the catalog's classes or kinds of device have changed.
  void forget_devices() { surveys_.clear(); }

  struct Result {
    std::string missing_class;
    bool has_channel = false;  // It takes a ComputeDomain's channel.
  };
  // Adds the claims to a request that has none yet, with GPU parts that the pod is charged anyway.
  Result add_claims(Request& request, std::vector<dra::ClaimSpec> claims, std::int64_t other_parts);

 private:
  // The kinds of device that a request could get.
  struct Survey {
    bool has_any = false;
    bool has_only_whole_gpus = true;
    bool has_only_amd = true;
    bool has_channel = false;
    std::int64_t least_parts = 0;  // For one device.
    std::int64_t most_parts = 0;
    std::int64_t most_remote_parts = 0;
    bool has_remote = false;
    std::string unknown_field;
  };

  // Returns false if the request's class does not exist.
  bool add_class(dra::DeviceRequest& request, dra::ClaimSpec& claim) const;
  const Survey& survey(const dra::DeviceRequest& request);
  void count_request(std::vector<dra::DeviceRequest>& alternatives, dra::ClaimSpec& claim,
                     DeviceNeeds& needs, GpuVendor& vendor, Result& result);
  DeviceRequests share(DeviceNeeds needs);

  const dra::Catalog& catalog_;
  bool are_classes_known_ = true;
  std::map<dra::DeviceRequest, Survey> surveys_;
  std::map<DeviceNeeds, std::pair<std::weak_ptr<const DeviceNeeds>, std::uint64_t>> numbers_;
  std::uint64_t last_number_ = 0;
  std::size_t sweep_at_ = 0;
};

}  // namespace weft
