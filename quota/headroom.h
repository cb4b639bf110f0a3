// How much more a workload may be charged, under the limits and guarantees that apply to it.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "quota/guarantee.h"

namespace weft {

class Headroom {
 public:
  struct Bound {
    Dimension dimension = kGpu;
    std::int64_t most = 0;
    std::int64_t used = 0;
    QueueId queue = kNoQueue;
    bool is_guarantee = false;
    // The bound does not apply to work whose GPUs are all of these models.
    Dimensions except_models = 0;
    // If this is set, the bound applies only to work that does not fit in that allotment.
    std::optional<Allotment> only_beyond;

    std::int64_t left() const { return most - used; }
    bool depends_on_models() const { return except_models != 0 || only_beyond; }
    bool applies_to(const Amounts& work) const {
      if (only_beyond) {
        return work[only_beyond->dimension] > std::max<std::int64_t>(only_beyond->left(), 0);
      }
      return (except_models == 0 ? work[dimension] : work.gpus_except(except_models)) > 0;
    }
  };

  void add(const Bound& bound) { bounds_.push_back(bound); }
  void add_gpu_guarantee(QueueId queue, const GuaranteeUse& guarantee);
  std::span<const Bound> bounds() const { return bounds_; }

  // These return the bound that is exceeded the most, among those of the first such dimension. A
  // demand names no GPU model yet, so it is taken to get the models that suit it best.
  std::optional<Bound> find_excess(const Amounts& demand) const { return find(demand, false); }
  std::optional<Bound> find_breach(const Amounts& placed) const { return find(placed, true); }
  // Whether the demand would be admitted if nothing else were charged.
  bool could_ever_admit(const Amounts& demand) const;
  // The GPU parts left for GPUs that match all of `models`.
  std::int64_t gpus_left(Dimensions models) const;
  void spend(const Amounts& amounts);
  // The same, but only under the bounds of those queues.
  void spend(const Amounts& amounts, std::span<const QueueId> queues);

 private:
  std::optional<Bound> find(const Amounts& work, bool are_models_known) const;

  std::vector<Bound> bounds_;
};

}  // namespace weft
