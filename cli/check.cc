#include <memory>

#include "base/json_writer.h"
#include "base/text.h"
#include "cli/input_files.h"
#include "cli/subcommand.h"
#include "cli/terminal.h"

namespace weft::cli {
namespace {

struct CheckFlags {
  std::vector<std::string> files;
  std::string output = "text";
};

Exit run(const CheckFlags& flags) {
  const auto [errors, warnings, settings] = check_settings_files(flags.files);
  std::vector<std::string> queues;
  for (const Queue& queue : settings ? settings->queues->queues() : std::span<const Queue>()) {
    if (queue.key == queue.spec.name && queue.spec.origin.line > 0) queues.push_back(queue.key);
  }
  if (flags.output == "json") {
    print(printable_json(to_text({{"valid", errors.empty()},
                                  {"errors", errors},
                                  {"warnings", warnings},
                                  {"queues", queues}},
                                 2)) +
          '\n');
  } else {
    for (const std::string& warning : warnings) complain("warning: " + warning);
    for (const std::string& error : errors) complain(error);
    if (errors.empty()) {
      print("The settings are valid, with " + count_of(std::ssize(queues), "queue") + ".\n");
    }
  }
  return errors.empty() ? Exit::done : Exit::no;
}

}  // namespace

Subcommand check_command() {
  const auto flags = std::make_shared<CheckFlags>();
  return {
      .name = "check",
      .summary = "Validate settings offline, as the service would",
      .examples =
          "  weft check platform.yaml teams/*.yaml\n"
          "  kubectl get configmaps -n weft-system -l weft.scheduler/config -o yaml | weft check - "
          "mine.yaml",
      .options = {{.names = "FILE",
                   .value = &flags->files,
                   .help = "Bare settings or ConfigMaps, checked together; - is standard input",
                   .required = true},
                  {"-o,--output", &flags->output, "Output format", "", {"text", "json"}}},
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
