#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <system_error>

#include "base/overloaded.h"
#include "base/text.h"
#include "cli/completion.h"
#include "cli/subcommand.h"

namespace weft::cli {
namespace {

void declare(CLI::App& app, const Option& option) {
  const auto add_text = [&](std::string* text) {
    CLI::Option* added = app.add_option(option.names, *text, option.help)->capture_default_str();
    added->type_name(option.placeholder)->required(option.required);
    if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  };
  const auto add_flag = [&](bool* flag) { app.add_flag(option.names, *flag, option.help); };
  const auto add_list = [&](std::vector<std::string>* list) {
    app.add_option(option.names, *list, option.help)
        ->type_name(option.placeholder)
        ->required(option.required);
  };
  std::visit(Overloaded{add_text, add_flag, add_list}, option.value);
}

Exit run(int argc, char** argv) {
  const std::vector commands = {explain_command(),
                                jobs_command(),
                                history_command(),
                                plan_command(),
                                expedite_command(),
                                queues_command(),
                                top_command(),
                                ui_command(),
                                usage_command(),
                                decisions_command(),
                                snapshot_command(),
                                simulate_command(),
                                check_command(),
                                topology_command(),
                                serve_command(),
                                agent_command(),
                                scheduler_config_command(),
                                make_secrets_command(),
                                ungate_command(),
                                demo_command(),
                                completion_command()};
  if (argc > 1 && std::string_view(argv[1]) == "__complete") {
    print(complete(commands, std::vector<std::string>(argv + 2, argv + argc)));
    return Exit::done;
  }
  CLI::App app("weft places Kubernetes pods on the best-wired GPUs.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return printable(error.what()) + "\nRun with --help for more information.\n";
  });
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  std::vector<std::string_view> names;
  for (const Subcommand& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    parser->footer("Examples:\n" + command.examples);
    for (const Option& option : command.options) declare(*parser, option);
    names.push_back(command.name);
  }
  if (argc > 1 && argv[1][0] != '-' && std::ranges::count(names, argv[1]) == 0) {
    throw std::runtime_error(
        fmt::format("unknown command {}; {}", quote(argv[1]), suggest(argv[1], names)));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::failure;
  }
  for (const Subcommand& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return Exit::failure;
}

}  // namespace

void complain(const std::string& text) {
  std::string shown;
  // Continuation lines are indented, so that untrusted text cannot look like a separate message.
  for (const std::string_view line : split(text, '\n')) {
    shown += (shown.empty() ? "weft: " : "      ") + printable(line) + '\n';
  }
  std::fputs(shown.c_str(), stderr);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

}  // namespace weft::cli

// jemalloc reads this. All threads share one arena, so that the loop can reuse what the watches
// free after a list. Each thread keeps only small blocks for itself, and unused pages are returned
// within a second, even while the program is idle.
const char* malloc_conf = "narenas:1,tcache_max:4096,dirty_decay_ms:1000,background_thread:true";

int main(int argc, char** argv) {
  try {
    return static_cast<int>(weft::cli::run(argc, argv));
  } catch (const std::exception& error) {
    weft::cli::complain(error.what());
    return static_cast<int>(weft::cli::Exit::failure);
  }
}
