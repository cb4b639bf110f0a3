// The columns that either form of trace may have.
#pragma once

#include <optional>
#include <string>

#include "sim/csv.h"
#include "sim/models.h"

namespace weft::sim {

inline constexpr std::int64_t kGpusPerMember = 8;
inline constexpr std::int64_t kMaxGpusPerJob = kGpusPerMember * kMaxGangSize;

class CommonColumns {
 public:
  CommonColumns(Csv& csv, Scenario& scenario);

  bool states_runtimes() const { return max_runtime_.has_value(); }

  // Adds what the current row says to `pod`.
  void read(const std::string& name, PodSpec& pod);

  // Counts `copies` of the current row's pod against the limits of a trace.
  void count(const PodSpec& pod, std::size_t copies);

 private:
  Csv& csv_;
  Csv::Column models_, queue_, namespace_, priority_, max_runtime_, expected_runtime_, user_;
  std::optional<ModelMatcher> matcher_;
  std::size_t pods_ = 0;
};

}  // namespace weft::sim
