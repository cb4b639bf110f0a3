#include "tests/compatibility/release.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"

namespace weft::compatibility {
namespace {

std::filesystem::path releases_directory() { return source_directory() / "tests/compatibility"; }

std::vector<std::string> list_releases() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(releases_directory())) {
    if (entry.is_directory()) names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string name_of_test(const testing::TestParamInfo<std::string>& release) {
  std::string name = release.param;
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

// For a line "NAME = VALUE", the line that gives NAME its value today.
std::string describe_replacement(const std::string& missing, const Lines& today) {
  const std::size_t cut = missing.find(" = ");
  if (cut == std::string::npos) return "";
  const std::string name = missing.substr(0, cut + 3);
  const auto found = today.lower_bound(name);
  return found != today.end() && found->starts_with(name) ? "\nToday it is:\n  " + *found : "";
}

}  // namespace

std::filesystem::path Release::path_of(std::string_view file) {
  return releases_directory() / GetParam() / file;
}

std::string Release::text_of(std::string_view file) { return read_file(path_of(file)); }

JsonValue Release::json_of(std::string_view file) { return JsonValue::parse(text_of(file)); }

bool Release::is_recording() { return environment("WEFT_RECORD") == GetParam(); }

void Release::expect_recorded(std::string_view file, const Lines& today) {
  if (is_recording()) {
    write_file(path_of(file), join(std::vector(today.begin(), today.end()), "\n") + '\n');
    return;
  }
  const std::string text = text_of(file);
  Lines released;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) released.emplace(line);
  }
  expect_kept(file, released, today);
}

void Release::expect_kept(std::string_view origin, const Lines& released, const Lines& today) {
  EXPECT_FALSE(released.empty()) << origin << " has nothing to check";
  for (const std::string& line : released) {
    if (today.contains(line)) continue;
    ADD_FAILURE() << GetParam() << '/' << origin << ": this was released, and is now missing:\n  "
                  << line << describe_replacement(line, today);
  }
}

INSTANTIATE_TEST_SUITE_P(Compatibility, Release, testing::ValuesIn(list_releases()), name_of_test);

}  // namespace weft::compatibility
