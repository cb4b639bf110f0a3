// How a subcommand declares itself to `main`. Only main.cc includes CLI11, which is slow to
// compile.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace weft::cli {

enum class Exit : std::uint8_t { done = 0, no = 1, failure = 2 };

struct Option {
  std::string names;  // "-o,--output", or "FILE" for a positional one.
  std::variant<std::string*, bool*, std::vector<std::string>*> value;
  std::string help;
  std::string placeholder;
  std::vector<std::string> choices;
  bool required = false;
};

struct Subcommand {
  std::string name;
  std::string summary;
  std::string examples;
  std::vector<Option> options;  // Their values point into storage that `run` owns.
  std::function<Exit()> run;    // May throw, which is reported as a failure.
};

// Writes to standard output and flushes it. Throws if that fails.
void print(std::string_view text);

// Writes one message to standard error, prefixed with "weft: ".
void complain(const std::string& text);

Subcommand serve_command();
Subcommand agent_command();
Subcommand scheduler_config_command();
Subcommand make_secrets_command();
Subcommand ungate_command();
Subcommand topology_command();
Subcommand check_command();
Subcommand explain_command();
Subcommand jobs_command();
Subcommand history_command();
Subcommand plan_command();
Subcommand expedite_command();
Subcommand queues_command();
Subcommand top_command();
Subcommand ui_command();
Subcommand usage_command();
Subcommand decisions_command();
Subcommand snapshot_command();
Subcommand simulate_command();
Subcommand completion_command();
Subcommand demo_command();

}  // namespace weft::cli
