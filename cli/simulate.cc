#include <algorithm>
#include <filesystem>

#include "base/errors.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/input_files.h"
#include "cli/progress_bar.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"
#include "sim/breakdown_tables.h"
#include "sim/digest.h"
#include "sim/inputs.h"
#include "sim/report.h"

namespace weft::cli {
namespace {

constexpr std::string_view kFcfsInFull = "first-come-first-served";

struct SimulateFlags {
  std::string nodes;
  std::string jobs;
  std::vector<std::string> settings;
  std::vector<std::string> compare;
  std::vector<std::string> add_nodes;
  std::string mode;
  std::string policy = "weft";
  std::string placements;
  std::string report;
  std::string output = "text";
};

// Checks the paths before the simulation starts, since it may run for a long time.
void check_paths(const SimulateFlags& flags) {
  namespace fs = std::filesystem;
  std::vector<std::string> inputs = flags.settings;
  inputs.insert(inputs.end(), flags.compare.begin(), flags.compare.end());
  inputs.push_back(flags.nodes);
  if (flags.jobs != flags.nodes) inputs.push_back(flags.jobs);  // A snapshot may be both.
  if (std::ranges::count(inputs, "-") > 1) throw BadInput("only one file can be standard input");
  if (!flags.report.empty() && flags.report == flags.placements) {
    throw BadInput("--report and --placements name the same file");
  }
  for (const std::string& output : {flags.placements, flags.report}) {
    if (output.empty() || output == "-") continue;
    std::error_code missing;
    const auto is_it = [&](const auto& input) { return fs::equivalent(input, output, missing); };
    if (std::ranges::any_of(inputs, is_it)) {
      throw BadInput("{}: it is an input too", printable(output));
    }
    if (!fs::is_directory(fs::absolute(output).parent_path())) {
      throw BadInput("{}: its folder does not exist", printable(output));
    }
  }
}

std::optional<Settings> read_settings_files(const std::vector<std::string>& paths) {
  if (paths.empty()) return std::nullopt;
  const SettingsFiles::Report report = check_settings_files(paths);
  for (const std::string& warning : report.warnings) complain("warning: " + warning);
  if (!report.settings) throw BadInput("{}", join(report.errors, "\n"));
  return report.settings;
}

std::string describe_change(const SimulateFlags& flags, const sim::Scenario& changed) {
  std::vector<std::string> sentences = changed.additions;
  if (!flags.compare.empty()) {
    std::vector<std::string> names;
    std::ranges::transform(flags.compare, std::back_inserter(names), name_of_input);
    sentences.insert(sentences.begin(), "Took the settings from " + join(names, ", ") + '.');
  }
  return join(sentences, " ");
}

// `--compare` replaces all the settings, which is easy to overlook with a file that has only
// queues.
void note_dropped_settings(const Settings& before, sim::Scenario& changed) {
  const Settings& after = changed.settings;
  for (const auto& [key, is_dropped] :
       {std::pair("levels", !before.levels.empty() && after.levels.empty()),
        {"profiles", !before.profiles.empty() && after.profiles.empty()},
        {"nodeSelector", !before.node_selector.empty() && after.node_selector.empty()},
        {"power", !before.power.empty() && after.power.empty()}}) {
    if (!is_dropped) continue;
    changed.notes.push_back(fmt::format(
        "The settings have no {}, since those of --compare replace all the others.", key));
  }
}

struct SimulatedCases {
  sim::Scenario given;
  std::optional<sim::Comparison> comparison;  // Its summaries are yet to be filled in.
};

SimulatedCases read_inputs(const SimulateFlags& flags) {
  std::vector<sim::AddedNodes> added_nodes;
  added_nodes.reserve(flags.add_nodes.size());
  for (const std::string& each : flags.add_nodes) {
    added_nodes.push_back(in_context("--add-nodes", [&] { return sim::AddedNodes::parse(each); }));
  }
  const std::string nodes = read_text_file(flags.nodes, sim::Inputs::kMaxBytes);
  const bool is_one_file = flags.jobs == flags.nodes;
  const std::string jobs = is_one_file ? "" : read_text_file(flags.jobs, sim::Inputs::kMaxBytes);
  sim::Inputs inputs{{name_of_input(flags.nodes), nodes},
                     {name_of_input(flags.jobs), is_one_file ? nodes : jobs},
                     read_settings_files(flags.settings)};
  if (!flags.mode.empty()) inputs.mode = flags.mode == "fill" ? sim::Mode::fill : sim::Mode::replay;
  SimulatedCases cases{sim::read_scenario(inputs)};
  if (flags.compare.empty() && added_nodes.empty()) return cases;

  if (!flags.compare.empty()) inputs.settings = read_settings_files(flags.compare);
  inputs.added_nodes = std::move(added_nodes);
  sim::Scenario changed = sim::read_scenario(inputs);
  note_dropped_settings(cases.given.settings, changed);
  cases.comparison = {describe_change(flags, changed), std::move(changed)};
  return cases;
}

// Returns the chosen policy, followed by all the others if a report was requested.
std::vector<sim::Policy> list_policies(const SimulateFlags& flags) {
  std::vector<sim::Policy> policies;
  for (std::size_t i = 0; i < sim::kPolicyNames.size(); ++i) {
    const auto policy = static_cast<sim::Policy>(i);
    if (name_of(policy) == (flags.policy == kFcfsInFull ? "fcfs" : flags.policy)) {
      policies.insert(policies.begin(), policy);
    } else if (!flags.report.empty()) {
      policies.push_back(policy);
    }
  }
  return policies;
}

sim::Outcome run_policy(const sim::Scenario& scenario, sim::Policy policy) {
  ProgressBar bar(std::string(name_of(policy)), scenario.jobs.size());
  return sim::simulate(scenario, policy, [&](std::size_t jobs) { bar.show(jobs); });
}

void run_changed_case(const sim::Summary& before, sim::Comparison& comparison) {
  const sim::Scenario& changed = comparison.changed;
  comparison.cases = {before,
                      summarize(changed, before.policy, run_policy(changed, before.policy))};
  comparison.cases.front().case_name = "before";
  comparison.cases.back().case_name = "after";
}

void write_output(const std::string& path, std::string_view content) {
  path == "-" ? print(content) : write_file(path, content);
}

void print_notes(const SimulatedCases& cases) {
  for (const std::string& note : cases.given.notes) complain("note: " + note);
  if (!cases.comparison) return;
  for (const std::string& note : cases.comparison->changed.notes) {
    if (std::ranges::count(cases.given.notes, note) == 0) {
      complain("note: after the change: " + note);
    }
  }
}

std::string show_unplaced(const sim::Summary& summary) {
  constexpr std::size_t kMostNamed = 5;
  if (summary.unplaced.empty()) return "";
  std::vector<TableRow> rows;
  for (const auto& [job, why] : summary.unplaced) {
    if (rows.size() < kMostNamed) rows.push_back({job, why});
  }
  const std::size_t others = summary.unplaced.size() - rows.size();
  return fmt::format(
      "\nNot placed{}:\n{}{}",
      summary.case_name.empty() ? "" : ' ' + summary.case_name + " the change",
      format_table(rows, 2),
      others == 0 ? "" : fmt::format("  and {} more; -o json lists them all\n", others));
}

std::string show(const sim::Scenario& scenario, std::span<const sim::Summary> summaries,
                 const std::optional<sim::Comparison>& comparison) {
  std::string text = describe_scenario(scenario, summaries.front()) + '\n';
  if (!comparison || summaries.size() > 1) {
    text += '\n' + format_table(compare(scenario, summaries));
  }
  std::span<const sim::Summary> cases = summaries.first(1);
  if (comparison) {
    cases = comparison->cases;
    text += fmt::format("\nThe change: {}\n\n{}", comparison->change,
                        format_table(compare(scenario, cases)));
  }
  for (const auto& rows :
       {tabulate_queues(scenario.mode, cases), tabulate_models(scenario.mode, cases)}) {
    if (rows.size() > 1) text += '\n' + format_table(rows);
  }
  for (const sim::Summary& each : cases) text += show_unplaced(each);
  return text;
}

Exit run(const SimulateFlags& flags) {
  check_paths(flags);
  SimulatedCases cases = read_inputs(flags);
  const sim::Scenario& scenario = cases.given;
  std::optional<sim::Comparison>& comparison = cases.comparison;
  print_notes(cases);
  std::vector<sim::Summary> summaries;
  for (const sim::Policy policy : list_policies(flags)) {
    const sim::Outcome outcome = run_policy(scenario, policy);
    if (summaries.empty() && !flags.placements.empty()) {
      write_output(flags.placements, format_csv(list_placements(scenario, outcome)));
    }
    summaries.push_back(summarize(scenario, policy, outcome));
  }
  if (comparison) run_changed_case(summaries.front(), *comparison);
  if (!flags.report.empty()) {
    const auto base = [](const std::string& path) {
      return name_of_input(std::filesystem::path(path).filename());
    };
    write_output(flags.report,
                 write_report(scenario, summaries, base(flags.jobs) + " on " + base(flags.nodes),
                              comparison));
  }
  if (flags.placements != "-" && flags.report != "-") {
    print(flags.output == "json" ? printable_json(encode_summaries(scenario, summaries, comparison))
                                 : show(scenario, summaries, comparison));
  }
  return Exit::done;
}

}  // namespace

Subcommand simulate_command() {
  const auto flags = std::make_shared<SimulateFlags>();
  std::vector<std::string> policies(sim::kPolicyNames.begin(), sim::kPolicyNames.end());
  policies.emplace_back(kFcfsInFull);
  return {
      .name = "simulate",
      .summary = "Run a trace or manifests through the planner, in simulated time",
      .examples =
          "  weft simulate --nodes nodes.csv --jobs trace.csv --report report.html\n"
          "  weft simulate --nodes nodes.csv --jobs pods.csv --mode fill --placements out.csv\n"
          "  weft snapshot | weft simulate --nodes - --jobs jobs.yaml --settings quotas.yaml\n"
          "  weft history -o trace | weft simulate --nodes snapshot.json --jobs - --add-nodes "
          "8xH100",
      .options =
          {{.names = "--nodes",
            .value = &flags->nodes,
            .help = "openb CSV, Node manifests, or a snapshot; - is standard input",
            .placeholder = "FILE",
            .required = true},
           {.names = "--jobs",
            .value = &flags->jobs,
            .help = "openb or ITP CSV, a trace of the history, manifests, or a snapshot; - is "
                    "standard input",
            .placeholder = "FILE",
            .required = true},
           {"--settings", &flags->settings,
            "Settings files, with queues, topology levels and so on", "FILE"},
           {"--compare", &flags->compare,
            "Run again with these settings instead, and show both cases", "FILE"},
           {"--add-nodes", &flags->add_nodes,
            "Run again with N more nodes of a GPU model, such as 8xH100, and show both cases",
            "NxMODEL"},
           {"--mode",
            &flags->mode,
            "fill: jobs come in file order, never leave, and are dropped if they do not "
            "fit. replay: jobs arrive and end at their own times. Default: replay, but fill "
            "for CSV with no times",
            "",
            {"fill", "replay"}},
           {"--policy", &flags->policy, "The scheduling policy: weft's own, or a baseline", "",
            policies},
           {"--placements", &flags->placements,
            "Write CSV job,node,gpus,start,end: a row for each pod placed", "FILE"},
           {"--report", &flags->report, "Run every policy, and write one HTML page of plots",
            "FILE"},
           {"-o,--output", &flags->output, "Output format", "", {"text", "json"}}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
