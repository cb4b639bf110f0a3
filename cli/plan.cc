#include "base/files.h"
#include "base/text.h"
#include "cli/asking.h"
#include "cli/input_files.h"
#include "cli/workloads.h"
#include "codec/offline/manifests.h"

namespace weft::cli {
namespace {

struct PlanFlags : AskingFlags {
  std::vector<std::string> files;
};

Exit run(const PlanFlags& flags) {
  v1::PlanRequest request;
  request.set_default_namespace(flags.own_namespace());
  for (const std::string& file : flags.files) {
    const std::string text = read_text_file(file, Manifests::kMaxBytes);
    // Parse each file before the files are joined, so that an error can name its file.
    in_context(name_of_input(file), [&] { check_manifest_fields(text); });
    request.mutable_manifests()->append(request.manifests().empty() ? text : "\n---\n" + text);
  }
  if (request.manifests().size() > Manifests::kMaxBytes) {
    throw BadInput("together, the files are over the limit of 4 MiB");
  }

  const auto response = ask<v1::PlanResponse>(flags, "Plan", request);
  if (flags.output == "json") {
    print(to_json(response));
  } else {
    for (const std::string& note : response.notes()) complain("note: " + note);
    print(show_workloads(response.workloads(), Mood::would));
  }
  return response.starts() ? Exit::done : Exit::no;
}

}  // namespace

Subcommand plan_command() {
  const auto flags = std::make_shared<PlanFlags>();
  return {
      .name = "plan",
      .summary = "Say whether manifests would start now, where, and what they would evict",
      .examples =
          "  weft plan -f job.yaml                     # exits with 1 if it would wait\n"
          "  helm template llm ./chart | weft plan -f - --direct",
      .options = flags->with({{"-f,--filename",
                               &flags->files,
                               "Manifests of pods or workloads; - is standard input",
                               "FILE",
                               {},
                               true}}),
      .run = [flags] { return run(*flags); },
  };
}

}  // namespace weft::cli
