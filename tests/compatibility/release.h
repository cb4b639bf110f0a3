// The recorded releases. Each sub-folder holds the fixtures of one release, and every test in this
// folder runs once for each of them. docs/contributing.md describes the files.
//
// A test describes today's program as lines of text, and compares them with the lines that were
// recorded from the release. New lines are allowed. A recorded line that is missing is a failure.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "tests/compatibility/lines.h"

namespace weft::compatibility {

// The parameter is the name of the release's folder.
class Release : public testing::TestWithParam<std::string> {
 protected:
  static std::filesystem::path path_of(std::string_view file);
  static std::string text_of(std::string_view file);
  static JsonValue json_of(std::string_view file);

  // Whether $WEFT_RECORD names this release.
  static bool is_recording();
  // Compares with the lines in `file`. While recording, it writes the file instead.
  static void expect_recorded(std::string_view file, const Lines& today);
  // Fails once for each of `released` that `today` lacks. `origin` starts the message.
  static void expect_kept(std::string_view origin, const Lines& released, const Lines& today);
};

}  // namespace weft::compatibility
