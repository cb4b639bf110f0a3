// Small scenarios, written as the files that a user would give.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "codec/settings/settings_files.h"
#include "codec/stored/snapshot.h"
#include "demo/manifest.h"
#include "sim/inputs.h"
#include "sim/summary.h"
#include "tests/support/checks.h"

namespace weft::sim {

// Headers, to which a case adds its rows.
inline std::string itp(std::string_view rows) {
  return "job_id,submission_time,duration,num_gpu\n" + std::string(rows);
}
inline std::string openb(std::string_view rows) {
  return "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n" + std::string(rows);
}

// `objects` are by collection.
inline std::string snapshot_with(const std::map<std::string_view, std::vector<Manifest>>& objects) {
  const ListObjects list = [&](std::string_view collection, const auto& each) {
    if (!objects.contains(collection)) return true;
    for (const Manifest& object : objects.at(collection)) {
      const JsonDocument document(object.json());
      each(document.root());
    }
    return true;
  };
  return encode_snapshot(list, {"weft-system", "weft"}, Time(9999h), {});
}

struct Files {
  std::string nodes = "sn,gpu\nn1,8\n";
  std::string jobs = itp("a,0,10,1");
  std::string settings;
  std::optional<Mode> mode;

  Scenario read() const {
    Inputs inputs{{"nodes", nodes}, {"jobs", jobs}, std::nullopt, mode};
    if (!settings.empty()) {
      SettingsFiles files;
      files.add("settings", settings);
      inputs.settings = files.check().settings.value();
    }
    return read_scenario(inputs);
  }

  // "a n1 0;1 0-10" for each run, and then "b NoRoom" for each job that was not placed.
  std::string run(Policy policy = Policy::weft) const {
    const Scenario scenario = read();
    const Outcome outcome = simulate(scenario, policy);
    const std::vector<TableRow> rows = list_placements(scenario, outcome);
    std::string text;
    for (const TableRow& row : std::span(rows).subspan(1)) {
      const std::string gpus = row[2] == "0;1;2;3;4;5;6;7" ? "all" : row[2];
      text += fmt::format("{} {} {} {}-{}, ", row[0], row[1], gpus, row[3], row[4]);
    }
    for (const auto& [job, why] : outcome.unplaced) {
      text += fmt::format("{} {}, ", scenario.jobs[job].name, why.substr(0, why.find(':')));
    }
    return text.substr(0, text.size() - 2);
  }

  Summary summary(Policy policy = Policy::weft) const {
    const Scenario scenario = read();
    return summarize(scenario, policy, simulate(scenario, policy));
  }
};

}  // namespace weft::sim
