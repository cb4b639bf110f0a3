#include "cli/asking.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

struct ExplainFlags : AskingFlags {
  std::vector<std::string> words;
};

Exit run(const ExplainFlags& flags) {
  if (flags.words.size() > 2) throw BadInput("give one POD, or one KIND/NAME");
  v1::ExplainRequest request;
  request.set_namespace_(flags.own_namespace());
  request.set_name(flags.words.size() == 1 ? flags.words[0]
                                           : flags.words[0] + '/' + flags.words[1]);
  const auto response = ask<v1::ExplainResponse>(flags, "Explain", request);
  print(flags.output == "json" ? to_json(response)
                               : show_workloads(response.workloads(), Mood::is));
  return Exit::done;
}

}  // namespace

Subcommand explain_command() {
  const auto flags = std::make_shared<ExplainFlags>();
  return {
      .name = "explain",
      .summary = "Say why a pod or a job waits, or why it was placed where it is",
      .examples =
          "  weft explain train-0 -n vision\n"
          "  weft explain jobset/llm                   # or job/, deployment/, podgroup/, gang/, "
          "...\n"
          "  weft explain train-0 --snapshot cluster.json",
      .options = flags->with({{.names = "POD",
                               .value = &flags->words,
                               .help = "A pod's name, or KIND/NAME",
                               .required = true}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
