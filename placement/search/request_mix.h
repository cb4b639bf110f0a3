// The distribution of the requests of the GPU pods seen so far. It follows the workload, but
// publishes changes only occasionally, so that results computed from it can stay cached.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "placement/cluster/node.h"
#include "placement/model/request.h"

namespace weft {

class RequestMix {
 public:
  struct Size {
    std::int64_t gpus = 0;
    std::int64_t percent = 0;  // This and `card_memory_gib` describe a share of one card.
    std::int64_t card_memory_gib = 0;
    std::int64_t cpu_milli = 0;
    std::int64_t memory_bytes = 0;

    auto operator<=>(const Size&) const = default;
  };
  // Which nodes a pod could land on, whatever its size. It leaves out rules that are seldom used.
  struct Constraints {
    GpuVendor vendor = GpuVendor::nvidia;
    std::vector<Requirement> labels;
    std::vector<Toleration> tolerations;

    bool are_met_by(const NodeSpec& node) const;
    auto operator<=>(const Constraints&) const = default;
  };
  // All that decides which pods of the published mix could land on a node.
  struct Pool {
    bool takes_unconstrained = false;
    std::vector<bool> meets;  // For each entry of `pods_by_constraints`.
    std::int64_t gpus = 0;
    std::int64_t cores = 0;
    std::int64_t memory_gib = 0;

    auto operator<=>(const Pool&) const = default;
  };
  struct Tally {
    std::map<Size, std::int64_t> pods;
    // The pods that require a node label to have one of certain values.
    std::map<Requirement, std::map<Size, std::int64_t>> pods_by_requirement;
    // The pods that are not listed here are unconstrained.
    std::map<Constraints, std::map<Size, std::int64_t>> pods_by_constraints;
  };
  struct Counts {
    Tally seen;
    Tally published;  // The snapshot that queries use.
    std::int64_t unpublished = 0;
  };
  struct Common {
    Size size;
    std::int64_t pods = 0;
  };

  const Counts& counts() const { return counts_; }
  void restore(Counts counts);
  void observe(const Request& request);

  // The request sizes, most common first.
  std::span<const Common> sizes() const { return sizes_; }
  // The same for the pods that could land on an empty node of that pool.
  std::vector<Common> list_sizes_in(const Pool& pool) const;
  Pool pool_of(const NodeSpec& node) const;

  // Increases each time the mix is published, which is seldom once many pods have been seen.
  std::uint64_t edition() const { return edition_; }

 private:
  void publish();
  void sort_sizes();

  Counts counts_;
  std::int64_t total_ = 0;
  std::vector<Common> sizes_;
  std::uint64_t edition_ = 0;
};

}  // namespace weft
