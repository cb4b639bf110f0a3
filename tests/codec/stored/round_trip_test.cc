#include <gtest/gtest.h>

#include "codec/stored/ledger.h"
#include "codec/stored/memory.h"

namespace weft {
namespace {

TEST(StoredMemory, KeepsTheTerms) {
  const Memory memory{.terms = {{"a", {"q", "center", false, 90min, Time(5h)}},
                                {"b", {.bound_at = Time(1h), .scavenger = true}}}};
  const JsonDocument saved(encode_memory(memory));
  EXPECT_EQ(decode_memory(saved.root()).terms, memory.terms);
}

TEST(StoredLedger, KeepsBypassingHours) {
  const LedgerFormat format("ns", "weft");
  LedgerCopy saved;
  saved.pages[{}] = {{.key = {"q"}, .bypassing_gpu_hours = 2.5}};
  LedgerCopy read;
  for (const auto& [name, text] : format.encode(saved)) {
    const JsonDocument config_map(text);
    format.decode(config_map.root(), read);
  }
  EXPECT_EQ(read.pages.at({}).at(0).bypassing_gpu_hours, 2.5);
}

}  // namespace
}  // namespace weft
