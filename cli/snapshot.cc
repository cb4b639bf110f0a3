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
      .summary = "Save all that decisions depend on, to ask about offline",
      .examples = "  weft snapshot > cluster.json\n  weft plan -f job.yaml --snapshot cluster.json",
      .options = flags->with({{"FILE", &flags->file, "Where to write it"}}, {"json"}),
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
