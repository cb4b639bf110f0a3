#include <gtest/gtest.h>

#include "codec/stored/ledger.h"
#include "codec/stored/memory.h"
#include "tests/support/builders.h"

namespace weft {
namespace {

TEST(StoredMemory, KeepsTheTerms) {
  const Memory memory{.terms = {{"a", {"q", "center", false, 90min, Time(5h)}},
                                {"b", {.bound_at = Time(1h), .scavenger = true}}}};
  const JsonDocument saved(encode_memory(memory));
  EXPECT_EQ(decode_memory(saved.root()).terms, memory.terms);
}

TEST(StoredMemory, KeepsMovesRuntimesAndWhereRequestsCouldLand) {
  RequestMix mix;
  mix.observe(MakePod("p", 2).select("pool", "a").tolerate("dedicated").request);
  Memory memory{.mix = mix.counts(),
                .recovery = {.moves = {{{"old", {"owner", Time(1h)}}}, {{"new", Time(2h)}}}}};
  memory.runtimes.add({"ml", "job/train", 8, 2}, 90min);
  const JsonDocument saved(encode_memory(memory));
  const Memory read = decode_memory(saved.root());
  EXPECT_EQ(read.mix->published.pods_by_constraints.size(), 1U);
  EXPECT_EQ(read.mix->published.pods_by_constraints, memory.mix->published.pods_by_constraints);
  EXPECT_EQ(read.recovery.moves.pending.at("old").controller, "owner");
  EXPECT_EQ(read.recovery.moves.replacements, memory.recovery.moves.replacements);
  EXPECT_EQ(read.runtimes.means(), memory.runtimes.means());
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
