// The seeds, and the inputs with which the fuzzer once found a fault.
#include <gtest/gtest.h>

#include <filesystem>

#include "base/files.h"
#include "tests/fuzz/targets.h"
#include "tests/support/paths.h"

namespace weft::fuzz {
namespace {

TEST(FuzzInputs, AreAcceptedOrRefusedAsTheirNamesSay) {
  for (const Target& target : targets()) {
    int accepted = 0;
    for (const auto& file : std::filesystem::directory_iterator(
             source_directory() / "tests/fuzz/inputs" / target.name)) {
      SCOPED_TRACE(file.path());
      const bool is_good = file.path().filename().string().starts_with("good-");
      EXPECT_EQ(target.accepts(read_file(file.path())), is_good);
      accepted += is_good ? 1 : 0;
    }
    EXPECT_GT(accepted, 0) << target.name;
  }
}

}  // namespace
}  // namespace weft::fuzz
