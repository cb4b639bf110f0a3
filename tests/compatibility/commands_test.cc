// The commands, their flags, their exit statuses and the fields of `-o json`.
#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/text.h"
#include "tests/compatibility/release.h"
#include "tests/support/paths.h"

namespace weft::compatibility {
namespace {

// `arguments` go through a shell, which starts in `folder`. No cluster is within reach.
CommandResult run_weft(const std::string& arguments, const std::string& folder = "/") {
  return run_command(
      {{"sh", "-c", R"(cd "$FOLDER" && exec "$PROGRAM" )" + arguments},
       {{"FOLDER", folder}, {"PROGRAM", weft_program()}, {"KUBECONFIG", "/dev/null"}}},
      2min);
}

// The rows under a heading of --help, without their descriptions.
std::vector<std::string> rows_under(std::string_view help, std::string_view heading) {
  constexpr std::size_t kDescriptionColumn = 36;
  std::vector<std::string> rows;
  bool is_inside = false;
  for (const std::string_view line : split(help, '\n')) {
    if (!line.starts_with(' ')) is_inside = line == heading;
    if (!is_inside || !line.starts_with("  ") || line.starts_with("   ")) continue;
    // A row that reaches the description's column has its description on the next line.
    const bool is_long = line.size() >= kDescriptionColumn && line[kDescriptionColumn - 1] != ' ';
    rows.emplace_back(trim(is_long ? line : line.substr(0, kDescriptionColumn)));
  }
  return rows;
}

// `syntax` is what follows an option's name, as in ":{text,json}=text" or "FILE ... REQUIRED".
Lines describe_option(const std::string& name, std::string_view syntax) {
  Lines lines = {name};
  if (!syntax.ends_with("REQUIRED")) lines.insert(name + " is optional");
  if (syntax.find(" ...") != std::string_view::npos) lines.insert(name + " takes several values");
  if (const std::size_t open = syntax.find('{'); open != std::string_view::npos) {
    for (const auto choice : split(syntax.substr(open + 1, syntax.find('}') - open - 1), ',')) {
      lines.insert(fmt::format("{} accepts {}", name, choice));
    }
  }
  if (const std::size_t equals = syntax.find('='); equals != std::string_view::npos) {
    lines.insert(fmt::format("{} default = {}", name, syntax.substr(equals + 1)));
  }
  return lines;
}

Lines describe_command(const std::string& command, std::string_view help) {
  Lines lines = {command};
  std::vector<std::string> required;
  const auto add = [&](const std::string& name, std::string_view syntax) {
    lines.merge(describe_option(command + ' ' + name, syntax));
    if (syntax.ends_with("REQUIRED")) required.push_back(name);
  };
  int position = 0;
  for (const std::string& row : rows_under(help, "Positionals:")) {
    add(fmt::format("argument {}", ++position), row);
  }
  for (const std::string& row : rows_under(help, "Options:")) {
    const std::vector<std::string_view> names = split(split(row, ' ').front(), ',');
    const std::string flag(names.back());
    const std::size_t space = row.find(' ');
    add(flag, space == std::string::npos ? "" : row.substr(space));
    if (space == std::string::npos) {
      lines.insert(fmt::format("{} {} takes no value", command, flag));
    }
    for (const std::string_view name : std::span(names).first(names.size() - 1)) {
      lines.insert(fmt::format("{} {} = {}", command, name, flag));
    }
  }
  // A new required flag would break every caller, so the command's own line states them all.
  std::ranges::sort(required);
  lines.insert(fmt::format("{} requires = [{}]", command, join(required, ", ")));
  return lines;
}

TEST_P(Release, CommandsAndFlagsAreOffered) {
  const std::string help = run_weft("--help").output;
  Lines today = describe_command("weft", help);
  for (const std::string& command : rows_under(help, "Subcommands:")) {
    today.merge(describe_command("weft " + command, run_weft(command + " --help").output));
  }
  expect_recorded("commands.txt", today);
}

// The lines of `values` whose last field has one of these names.
Lines only_fields(const Lines& values, const JsonValue& names) {
  Lines kept;
  for (const std::string& line : values) {
    const std::string_view path = std::string_view(line).substr(0, line.find(" = "));
    const std::string field(split(path.substr(path.rfind('.') + 1), '[').front());
    if (std::ranges::count(names, JsonValue(field)) > 0) kept.insert(line);
  }
  return kept;
}

// Each case `run`s a command in the release's folder. The types of all fields are compared, and the
// `values` of those that it names, which must be neither sentences nor the choice of a heuristic.
TEST_P(Release, JsonOutputKeepsItsFields) {
  const JsonValue cases = json_of("output.json");
  Lines today;
  for (const auto& [name, each] : cases.items()) {
    const CommandResult result = run_weft(each.at("run"), path_of(""));
    today.insert(fmt::format("{}: exit status = {}", name, result.status));
    if (!JsonValue::accept(result.output)) {
      ADD_FAILURE() << "weft " << each.at("run") << " printed no JSON:\n" << result.errors;
      continue;
    }
    const JsonValue output = JsonValue::parse(result.output);
    today.merge(fields_of(output, name + ": type of $"));
    today.merge(only_fields(values_of(output, name + ": value of $"),
                            each.value("values", JsonValue::array())));
  }
  expect_recorded("output.txt", today);
}

}  // namespace
}  // namespace weft::compatibility
