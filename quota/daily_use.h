// The GPU-hours of each queue on each of the last days, which is what budgets are measured by.
#pragma once

#include <map>
#include <string>

#include "base/time.h"

namespace weft {

using HoursByQueue = std::map<std::string, double, std::less<>>;  // By the queue's name.
using DailyUse = std::map<std::chrono::sys_days, HoursByQueue>;   // By the day in UTC.

// No budget's period is longer than this.
inline constexpr std::chrono::days kDaysOfUseKept{32};

}  // namespace weft
