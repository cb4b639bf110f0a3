// libFuzzer's entry. $WEFT_FUZZ_TARGET names the target.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/targets.h"

namespace {

const weft::fuzz::Target& chosen_target() {
  const char* name = std::getenv("WEFT_FUZZ_TARGET");
  const auto all = weft::fuzz::targets();
  const auto found = std::ranges::find(all, name != nullptr ? name : "", &weft::fuzz::Target::name);
  if (found != all.end()) return *found;
  fmt::print(stderr, "WEFT_FUZZ_TARGET must name a folder of tests/fuzz/inputs\n");
  std::exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const weft::fuzz::Target& target = chosen_target();
  target.accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
