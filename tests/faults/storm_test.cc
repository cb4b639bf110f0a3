#include "tests/faults/storm.h"

#include <gtest/gtest.h>

#include <iostream>

#include "base/text.h"
#include "tests/support/seeds.h"

namespace weft {
namespace {

std::string log_of(unsigned seed) {
  Storm::Tally unused;
  Storm storm(seed, unused);
  storm.keep_log();
  storm.play();
  return storm.log();
}

void report(const Storm::Tally& tally) {
  const auto& [bindings, whole_gangs, victims, reclaimed, undone] = tally.audited;
  const std::map<std::string, std::int64_t> counts = {
      {"bindings", bindings},
      {"whole gangs", whole_gangs},
      {"victims", victims},
      {"reclaimed", reclaimed},
      {"undone", undone},
      {"placed beside a reservation", tally.reservations_examined},
      {"left waiting", tally.waits_examined},
      {"of the rarest fault", std::ranges::min(tally.faults)}};
  for (const auto& [what, count] : counts) {
    std::cout << count << ' ' << what << '\n';
    EXPECT_GT(count, 0) << "the seeds tried nothing " << what;
  }
}

TEST(Storms, BreakNoPromise) {
  Storm::Tally tally;
  const Seeds seeds(300);
  const bool prints_digests = !environment("WEFT_DIGEST").empty();
  int failures = 0;
  for (const unsigned seed : seeds) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Digest digest;
    Storm storm(seed, tally);
    if (prints_digests) storm.keep_digest(digest);
    const std::vector<std::string> findings = storm.play();
    if (prints_digests) std::cout << seed << ' ' << digest.text() << '\n';
    if (findings.empty()) continue;
    ADD_FAILURE() << join(findings, "\n") << "\nFor its history, run scripts/storm 1 " << seed;
    if (++failures == 20 && !prints_digests) return;
  }
  if (prints_digests) return;
  if (seeds.size() == 1) std::cout << log_of(seeds.front());
  if (seeds.size() >= 300) report(tally);
}

TEST(Storms, AreDecidedByTheirSeeds) {
  EXPECT_EQ(log_of(7), log_of(7));
  EXPECT_NE(log_of(7), log_of(8));
}

}  // namespace
}  // namespace weft
