// Today's chart accepts the released values, and each of them still has an effect.
#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "tests/compatibility/release.h"
#include "tests/support/paths.h"

namespace weft::compatibility {
namespace {

// The manifests. If Helm refuses the values, the test fails with its message.
std::string render_chart(const std::vector<std::string>& flags) {
  Command command{
      {"helm", "template", "weft", source_directory() / "helm/weft", "--kube-version", "1.34.3"},
      {{"KUBECONFIG", "/dev/null"}}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  const CommandResult result = run_command(command, 2min);
  EXPECT_EQ(result.status, 0) << "The chart refuses " << join(flags, " ") << ":\n" << result.errors;
  return result.output;
}

std::string to_set_flag(const std::string& path, const JsonValue& value) {
  return fmt::format("--set-json={}={}", path, to_text(value));
}

TEST_P(Release, ChartAcceptsTheValuesFileAndTheSettings) {
  render_chart({"--values", path_of("helm-defaults.yaml")});

  std::string values = "settings:\n";
  const std::string settings = text_of("stored/settings.yaml");
  for (const std::string_view line : split(settings, '\n')) values += fmt::format("  {}\n", line);
  const TempDirectory folder;
  write_file(folder / "values.yaml", values);
  render_chart({"--values", folder / "values.yaml"});
}

// With the values that a group is `given`, each of its `changes` must alter the manifests.
TEST_P(Release, HelmValuesHaveAnEffect) {
  for (const JsonValue& group : json_of("helm-values.json")) {
    std::vector<std::string> given;
    for (const auto& [path, value] : group.at("given").items()) {
      given.push_back(to_set_flag(path, value));
    }
    const std::string before = render_chart(given);
    ASSERT_TRUE(before == render_chart(given))
        << "The manifests differ on every run with " << join(given, " ");
    for (const JsonValue& change : group.at("changes")) {
      std::vector<std::string> flags = given;
      flags.push_back(to_set_flag(change.at(0), change.at(1)));
      EXPECT_TRUE(render_chart(flags) != before)
          << GetParam() << "/helm-values.json: " << flags.back() << " no longer has an effect";
    }
  }
}

}  // namespace
}  // namespace weft::compatibility
