#include "base/json_writer.h"
#include "base/signals.h"
#include "cli/query_relay.h"

namespace weft::cli {
namespace {

struct UiFlags : AskingFlags {
  std::string listen = "127.0.0.1:8890";
};

Exit run(const UiFlags& flags) {
  const ListenAddress address =
      in_context("--listen", [&] { return ListenAddress::parse(flags.listen); });
  const Interruption interruption;
  QueryRelay relay(flags);
  const ConsoleServer console =
      in_context("--listen", [&] { return ConsoleServer(address, relay.queries()); });
  print(flags.output == "json"
            ? to_text({{"url", console.url()}}) + '\n'
            : fmt::format("The console is at {}\nPress Ctrl-C to stop it.\n", console.url()));
  interruption.wait();
  return Exit::done;
}

}  // namespace

Subcommand ui_command() {
  const auto flags = std::make_shared<UiFlags>();
  return {
      .name = "ui",
      .summary = "Serve a read-only web console on loopback: the cluster, queues, jobs and what-if",
      .examples =
          "  weft ui\n"
          "  weft ui --snapshot cluster.json --listen 127.0.0.1:0    # on any free port",
      .options = flags->with(
          {{"--listen", &flags->listen, "The console's address; loopback only", "ADDR:PORT"}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
