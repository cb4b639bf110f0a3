#include "base/files.h"
#include "cli/asking.h"

namespace weft::cli {

Subcommand snapshot_command() {
  struct Flags : AskingFlags {
    std::string file = "-";
  };
  const auto flags = std::make_shared<Flags>();
  flags->output = "json";
  return {
      .name = "snapshot",
      .summary = "Save the state that decisions depend on, for offline queries",
      .examples = "  weft snapshot > cluster.json\n  weft plan -f job.yaml --snapshot cluster.json",
      .options = flags->with({{"FILE", &flags->file, "The file to write; - is standard output"}},
                             {"json"}),
      .run =
          [flags] {
            std::string text;
            Answerer::open(*flags)->ask("TakeSnapshot", "", [&](std::string_view part) {
              text += parse<v1::SnapshotPart>(part).text();
            });
            flags->file == "-" ? print(text) : write_file(flags->file, text);
            return Exit::done;
          },
  };
}

}  // namespace weft::cli
