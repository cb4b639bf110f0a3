// Decides where pods go. Its answers depend on the cluster and the mix of requests alone; what it
// remembers between calls only makes them faster.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "placement/fit.h"
#include "placement/ranking.h"
#include "placement/reasons.h"

namespace weft {

// One pod to place. It borrows what it points to.
struct Ask {
  const Request* request = nullptr;
  std::span<const NodeId> rejected;             // Never these nodes.
  std::optional<std::span<const NodeId>> only;  // If given, one of these.
};

class Planner {
 public:
  explicit Planner(Cluster& cluster) : cluster_(cluster) {}

  void observe(const Request& request) { mix_.observe(request.resources); }

  // Claims room for all of `gang`, in its order, or changes nothing. A lone pod is a gang of one.
  [[nodiscard]] std::optional<std::vector<Claim>> place(std::span<const Ask> gang);

  Refusal explain(const Ask& ask);

  // From 10 for the best of `nodes` down to 1 for the worst, and 0 where the request does not fit.
  std::vector<int> score(const Request& request,
                         std::span<const std::optional<NodeId>> nodes) const;

 private:
  struct Memo {
    Ranking ranking;
    std::optional<Refusal> refusal;
    Stamp refusal_stamp = 0;
    std::uint64_t last_use = 0;
  };

  std::optional<Fit> best_fit(const Ask& ask);
  Memo& memo(const Request& request);

  Cluster& cluster_;
  RequestMix mix_;
  std::map<Request, Memo> memos_;
  std::uint64_t uses_ = 0;
};

}  // namespace weft
