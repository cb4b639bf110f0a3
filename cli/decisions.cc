#include "base/text.h"
#include "cli/asking.h"
#include "cli/terminal.h"
#include "cli/workloads.h"

namespace weft::cli {
namespace {

std::string show_decision(const v1::Decision& decision) {
  Colour colour = decision.result() == "bound" ? Colour::green : Colour::yellow;
  if (decision.result() == "evicted") colour = Colour::red;
  const std::string what = decision.node().empty() ? decision.reason()
                                                   : fmt::format("{} GPUs {}", decision.node(),
                                                                 show_indices(decision.gpus()));
  return fmt::format(
      "{}   {}   {}\n", format_seconds(time_of(decision.time())),
      paint(fmt::format("{:7}", decision.result()), colour),
      printable(fmt::format("{}   {}: {}", show_name(decision.pod()), what, decision.message())));
}

Exit run(const AskingFlags& flags) {
  if (flags.direct || !flags.snapshot.empty()) {
    throw BadInput("only the service has decisions to follow");
  }
  ask(flags, "WatchDecisions", v1::WatchDecisionsRequest(), [&](std::string_view answer) {
    const auto news = parse<v1::Decisions>(answer);
    if (news.follows_a_gap()) complain("warning: some decisions may be missing here");
    for (const v1::Decision& each : news.decisions()) {
      print(flags.output == "json" ? to_json(each, /*on_one_line=*/true) : show_decision(each));
    }
  });
  return Exit::done;
}

}  // namespace

Subcommand decisions_command() {
  const auto flags = std::make_shared<AskingFlags>();
  return {
      .name = "decisions",
      .summary = "Follow the pods that are bound, kept waiting and evicted, until interrupted",
      .examples =
          "  weft decisions -n vision\n  weft decisions -o json | jq 'select(.result == "
          "\"evicted\")'",
      .options = flags->with({}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
