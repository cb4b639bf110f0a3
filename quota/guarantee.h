// Compares a queue's use of GPUs with its guarantee, model by model.
//
// Each model that the guarantee names is judged by itself. All other models are judged together,
// against what the named ones leave of the guarantee of `gpu`.
#pragma once

#include <algorithm>
#include <span>

#include "quota/queue_tree.h"

namespace weft {

// The GPU parts that a queue is guaranteed of some models, and how many of those models it uses.
struct Allotment {
  Dimension dimension = kGpu;  // kGpu stands for the models that the guarantee does not name.
  std::int64_t guaranteed = 0;
  std::int64_t used = 0;

  std::int64_t left() const { return guaranteed - used; }
  std::int64_t covered() const { return std::min(guaranteed, used); }
};

// The arguments must outlive it.
class GuaranteeUse {
 public:
  GuaranteeUse(const Bounds& guarantee, const Amounts& flexible, const Amounts& use);
  GuaranteeUse(const Queue& queue, const Amounts& use)
      : GuaranteeUse(queue.guarantee, queue.flexible, use) {}

  Dimensions named_models() const { return named_; }
  // One for each named model, and then one for the others.
  std::vector<Allotment> allotments() const;
  // The allotment that a GPU counts in, if its product label matches `models`.
  Allotment allotment_for(Dimensions models) const;
  // The sum of the allotments of some kinds of GPU. Borrowed GPUs are left out of its use.
  Allotment sum_for(std::span<const Dimensions> kinds) const;
  std::int64_t borrowed() const;
  // What is stated for one dimension, and the use in it. Beyond that, a model's allotment comes out
  // of the guarantee of `gpu`.
  Allotment stated(Dimension dimension) const {
    return {dimension, guarantee_[dimension].value_or(0), use_[dimension]};
  }

 private:
  Allotment of_model(Dimension model) const;
  Allotment of_others() const;

  const Bounds& guarantee_;
  const Amounts& flexible_;
  const Amounts& use_;
  Dimensions named_ = 0;
};

}  // namespace weft
