// A model of the API server's DRA objects, and of what kube-scheduler and the claim controller do
// to ResourceClaims.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "tests/support/model_watch.h"

namespace weft {

class ModelClaims {
 public:
  enum class Writer : std::uint8_t { weft, kube_scheduler, other };

  explicit ModelClaims(const Time& now) : now_(now) {}

  void add(DraObject object);
  void remove(const std::string& uid);
  void edit(const std::string& name, const std::function<void(ResourceClaim&)>& change,
            Writer writer = Writer::other);
  ClaimResult apply(const ClaimWrite& write);
  // What a failed write reads.
  std::optional<ResourceClaim> read(const std::string& name) const;

  // Claims are known by their names.
  const std::map<std::string, ResourceClaim>& all() const { return claims_; }
  // "n1:gpu-0,gpu-1", or "" if the claim is not allocated.
  std::string describe(const std::string& name) const;
  int changes() const { return changes_; }
  ModelWatch& watch() { return watch_; }
  const ModelWatch& watch() const { return watch_; }

  // kube-scheduler's plugin. Its own allocator takes the last free devices, and ignores
  // constraints.
  bool fits(const PodSpec& pod, const std::string& node) const;
  void pre_bind(const PodSpec& pod, const std::string& node);
  void unreserve(const PodSpec& pod);
  void post_filter(const PodSpec& pod);

  // The controller's part, for a pod that has ended. A claim that came from a template is deleted.
  void note_end(const PodSpec& pod);
  void run_controller(const std::function<bool()>& gets_to_it);
  bool is_controller_idle() const { return ended_.empty(); }

  // Called after each change of a claim; with null once it is gone.
  std::function<void(const std::string& name, const ResourceClaim*, Writer)> observer =
      [](auto&, auto*, auto) {};

 private:
  using Choice = std::map<std::string, std::vector<dra::DeviceResult>>;  // By claim.

  void publish(ResourceClaim& claim, Writer writer);
  std::optional<Choice> choose(const PodSpec& pod, const std::string& node) const;

  const Time& now_;
  dra::Catalog catalog_;
  std::map<std::string, ResourceClaim> claims_;
  std::vector<PodSpec> ended_;  // The controller has yet to look at these.
  std::map<std::string, PodSpec> all_ended_;
  ModelWatch watch_;
  std::int64_t versions_ = 0;
  int changes_ = 0;
};

}  // namespace weft
