#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "history/history.h"

namespace weft {

inline constexpr Time kStart{std::chrono::days(20'000)};

// In order of submission.
inline std::vector<Record> records_of(const History& history) {
  std::vector<std::pair<Time, std::string>> ids;
  ids.reserve(history.entries().size());
  for (const auto& [id, entry] : history.entries()) ids.emplace_back(entry.submitted, id);
  std::ranges::sort(ids);
  std::vector<Record> records;
  records.reserve(ids.size());
  for (const auto& [submitted, id] : ids) records.push_back(history.entries().at(id).read());
  return records;
}

// "train: NoRoom, 2 on n1 n2, 2 Reclaimed for other/big; Evicted, ended", for each record.
inline std::string summarize(const History& history) {
  std::vector<std::string> lines;
  for (const Record& record : records_of(history)) {
    std::vector<std::string> steps;
    for (const v1::Step& step : record.steps()) {
      const v1::WorkloadName& preemptor = step.evicted_for();
      if (step.kind() == v1::Step::WAITED) {
        steps.push_back(step.reason());
      } else if (step.kind() == v1::Step::STARTED) {
        steps.push_back(fmt::format("{} on {}", step.pods(), fmt::join(step.nodes(), " ")));
      } else if (preemptor.name().empty()) {
        steps.push_back(fmt::format("{} {}", step.pods(), step.reason()));
      } else {
        steps.push_back(fmt::format("{} {} for {}/{}", step.pods(), step.reason(),
                                    preemptor.namespace_(), preemptor.name()));
      }
    }
    lines.push_back(fmt::format("{}: {}; {}{}", record.name(), fmt::join(steps, ", "),
                                name_state(record.state()), record.has_ended() ? ", ended" : ""));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace weft
